"""The counts of event, segment and tagging F1, by sed_eval's rules.

sed_eval's metric classes compare every pair of a file's events, once for each class. Here the
collars are tested on arrays, and its matching sees only the events that compete for a partner.
The tests hold the results equal to those of its classes.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set

import numpy as np

from sedcore.data.labels import Event, Seconds
from sedcore.data.windows import Indices
from sedcore.scoring.counts import Counts, Integers
from sedcore.scoring.spans import Spans

COLLAR: Seconds = 0.2
OFFSET_COLLAR_SHARE = 0.2
SEGMENT: Seconds = 1.0

Clips = Sequence[Sequence[Event]]
Cells = set[tuple[str, int]]
"""Of one clip: each class, with the number of each stretch of time in which it sounds."""


def event_f1(references: Clips, detections: Clips, classes: Sequence[str]) -> Counts:
    truth, found = (Spans.of_events(side, classes) for side in (references, detections))
    return span_counts(truth, found, len(references), classes)


def span_counts(truth: Spans, found: Spans, clips: int, classes: Sequence[str]) -> Counts:
    sides = found.where(matched(truth, found)), truth, found
    return Counts(tuple(classes), *(tally((s.clip, s.track), (clips, len(classes))) for s in sides))


def tally(places: tuple[Indices, ...], shape: tuple[int, ...]) -> Integers:
    """How often each place of an array occurs."""
    flat = np.ravel_multi_index(places, shape)
    return np.bincount(flat, minlength=math.prod(shape)).reshape(shape)


def matched(truth: Spans, found: Spans) -> Indices:
    """The detections in a largest one-to-one matching with the reference events."""
    reference, detection = _fitting_pairs(truth, found)
    alone = (np.bincount(reference)[reference] == 1) & (np.bincount(detection)[detection] == 1)
    if alone.all():
        return detection
    with warnings.catch_warnings(action="ignore"):  # it imports pkg_resources
        from sed_eval.util import bipartite_match

    rivals = defaultdict(list)
    for one, other in zip(detection[~alone].tolist(), reference[~alone].tolist(), strict=True):
        rivals[one].append(other)
    return np.append(detection[alone], list(bipartite_match(rivals).values()))


def _fitting_pairs(truth: Spans, found: Spans) -> tuple[Indices, Indices]:
    """Each reference event and detection of one clip and track that agree within the collars."""
    tracks = max(side.track.max(initial=0) for side in (truth, found)) + 1
    # Complex numbers sort by their real part first, so one search covers all clips and tracks.
    known, wanted = (side.clip * tracks + side.track + 1j * side.onset for side in (truth, found))
    order = np.argsort(known)
    first, end = (np.searchsorted(known[order], wanted + sign * 2j * COLLAR) for sign in (-1, 1))
    detection = np.repeat(np.arange(len(wanted)), end - first)
    reference = order[np.arange(len(detection)) + (end - np.cumsum(end - first))[detection]]
    true, near = truth.where(reference), found.where(detection)
    offset_collar = np.maximum(COLLAR, OFFSET_COLLAR_SHARE * (true.offset - true.onset))
    fits = (abs(true.onset - near.onset) <= COLLAR) & (
        abs(true.offset - near.offset) <= offset_collar
    )
    return reference[fits], detection[fits]


def segment_f1(references: Clips, detections: Clips, classes: Sequence[str]) -> Counts:
    def segments(events: Sequence[Event]) -> Cells:
        return {
            (label, segment)
            for onset, offset, label in events
            for segment in range(math.floor(onset / SEGMENT), math.ceil(offset / SEGMENT))
        }

    return _overlap(map(segments, references), map(segments, detections), classes)


def tagging_f1(
    references: Iterable[Set[str]], detections: Iterable[Set[str]], classes: Sequence[str]
) -> Counts:
    def whole_clip(tags: Set[str]) -> Cells:
        return {(label, 0) for label in tags}

    return _overlap(map(whole_clip, references), map(whole_clip, detections), classes)


def tags_of(clips: Clips) -> list[set[str]]:
    return [{event.label for event in events} for events in clips]


def _overlap(
    references: Iterable[Cells], detections: Iterable[Cells], classes: Sequence[str]
) -> Counts:
    column = {label: number for number, label in enumerate(classes)}
    clips = list(zip(references, detections, strict=True))
    counts = np.zeros((3, len(clips), len(classes)), np.int64)
    for clip, (reference, detected) in enumerate(clips):
        for side, cells in enumerate((reference & detected, reference, detected)):
            for label, _ in cells:
                counts[side, clip, column[label]] += 1
    return Counts(tuple(classes), *counts)
