"""Event, segment and tagging F1, by sed_eval's rules.

sed_eval's metric classes compare every pair of a file's events, once for each class, and copy
them as they go. Here its collar tests, its matching and its F-measure see only the pairs that can
match. The tests hold the results equal to those of its classes.
"""

import math
import warnings
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sedcore.data.labels import Event, Seconds

COLLAR: Seconds = 0.2
OFFSET_COLLAR_SHARE = 0.2
SEGMENT: Seconds = 1.0

Clips = Iterable[Sequence[Event]]


@cache
def _sed_eval() -> Any:
    with warnings.catch_warnings(action="ignore"):  # it imports pkg_resources
        import sed_eval
    return sed_eval


@dataclass(frozen=True)
class F1:
    """Counts for each class. A class without reference counts in the micro average alone."""

    hits: Counter[str] = field(default_factory=Counter)
    references: Counter[str] = field(default_factory=Counter)
    detections: Counter[str] = field(default_factory=Counter)

    @property
    def per_class(self) -> dict[str, float]:
        return {
            label: _f1(self.hits[label], self.references[label], self.detections[label])
            for label in sorted(self.references)
        }

    @property
    def macro(self) -> float:
        scores = self.per_class.values()
        return sum(scores) / len(scores) if scores else 0.0

    @property
    def micro(self) -> float:
        return _f1(self.hits.total(), self.references.total(), self.detections.total())


def _f1(hits: int, references: int, detections: int) -> float:
    return _sed_eval().metric.f_measure(hits / detections, hits / references) if hits else 0.0


def event_f1(references: Clips, detections: Clips) -> F1:
    counts = F1()
    for reference, detected in zip(references, detections, strict=True):
        counts.references.update(event.label for event in reference)
        counts.detections.update(event.label for event in detected)
        counts.hits.update(event.label for event in _matched(sorted(reference), detected))
    return counts


def _matched(reference: list[Event], detected: Sequence[Event]) -> list[Event]:
    """The reference events of a largest one-to-one matching."""
    rules = _sed_eval().sound_event.EventBasedMetrics
    onsets = [event.onset for event in reference]
    fits = defaultdict(list)
    for index, event in enumerate(detected):
        first = bisect_left(onsets, event.onset - 2 * COLLAR)
        for candidate in range(first, bisect_right(onsets, event.onset + 2 * COLLAR)):
            if reference[candidate].label != event.label:
                continue
            pair = reference[candidate]._asdict(), event._asdict()
            if rules.validate_onset(*pair, COLLAR) and rules.validate_offset(
                *pair, COLLAR, OFFSET_COLLAR_SHARE
            ):
                fits[index].append(candidate)
    return [reference[candidate] for candidate in _sed_eval().util.bipartite_match(fits)]


def segment_f1(references: Clips, detections: Clips) -> F1:
    def segments(events: Sequence[Event]) -> set[tuple[str, int]]:
        return {
            (label, segment)
            for onset, offset, label in events
            for segment in range(math.floor(onset / SEGMENT), math.ceil(offset / SEGMENT))
        }

    return _overlap_f1(map(segments, references), map(segments, detections))


def tagging_f1(references: Iterable[Set[str]], detections: Iterable[Set[str]]) -> F1:
    def whole_clip(tags: Set[str]) -> set[tuple[str, int]]:
        return {(label, 0) for label in tags}

    return _overlap_f1(map(whole_clip, references), map(whole_clip, detections))


def _overlap_f1(
    references: Iterable[set[tuple[str, int]]], detections: Iterable[set[tuple[str, int]]]
) -> F1:
    counts = F1()
    for reference, detected in zip(references, detections, strict=True):
        counts.references.update(label for label, _ in reference)
        counts.detections.update(label for label, _ in detected)
        counts.hits.update(label for label, _ in reference & detected)
    return counts
