"""Fits a decoder to the validation set.

All classes start from shared values. A few hundred clips are too few to trust each class's own
best values, so a class takes them only where cross-validation says that they carry over.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sedcore.scoring.counts import Integers, f1_of
from sedcore.scoring.decoding import THRESHOLD, Decoder, reaches
from sedcore.scoring.f1 import matched, tally
from sedcore.scoring.outputs import Outputs
from sedcore.scoring.spans import Spans, median_filtered, spans_of

FILTER_SCALES = (0.0, 0.5, 1.0, 2.0)
THRESHOLDS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
TAG_THRESHOLDS = (0.0, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
GRID = len(FILTER_SCALES), len(THRESHOLDS), len(TAG_THRESHOLDS)
FOLDS = 10
STEP_COST = 0.002
"""The macro F1 that each step on the grid, away from the published values, has to gain."""

Floats = NDArray[np.float64]


class Trials(NamedTuple):
    """The counts of every candidate on the grid, as (folds, classes, candidates)."""

    hits: Integers
    events: Integers
    """References plus detections."""


def tune(published: Decoder, outputs: Outputs, truth: Spans) -> Decoder:
    """Chooses each class's filter, frame threshold and tag threshold for event F1."""
    scales, thresholds, tag_thresholds = np.unravel_index(
        _choose(_try_all(published, outputs, truth)), GRID
    )
    windows = zip(published.median_windows, scales, strict=True)
    return replace(
        published,
        median_windows=tuple(_scaled(window, FILTER_SCALES[at]) for window, at in windows),
        thresholds=tuple(THRESHOLDS[at] for at in thresholds),
        tag_thresholds=tuple(TAG_THRESHOLDS[at] for at in tag_thresholds),
    )


def _scaled(window: int, scale: float) -> int:
    return 2 * int(window * scale / 2) + 1


def _try_all(published: Decoder, outputs: Outputs, truth: Spans) -> Trials:
    shape = FOLDS, len(published.classes), *GRID
    hits, events = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for column, window in enumerate(published.median_windows):
        of_class = truth.where(truth.track == column)
        sizes = [_scaled(window, scale) for scale in FILTER_SCALES]
        for size in set(sizes):
            at = np.s_[:, column, np.equal(sizes, size)]
            counts = _try_thresholds(outputs, of_class, column, size)
            hits[at], events[at] = (side[:, None] for side in counts)
    return Trials(hits.reshape(*shape[:2], -1), events.reshape(*shape[:2], -1))


def _try_thresholds(outputs: Outputs, truth: Spans, column: int, window: int) -> Trials:
    """(folds, thresholds, tag thresholds) for one class. Each frame threshold gets a track."""
    active = reaches(outputs.frames[:, [column]], THRESHOLDS)
    found, middles = spans_of(outputs, median_filtered(outputs, active, window))
    tracks, copies = np.divmod(np.arange(len(THRESHOLDS) * len(truth.clip)), len(truth.clip) or 1)
    hit = matched(truth.where(copies)._replace(track=tracks), found)
    # A tag threshold keeps or drops whole events, but for those that run across two windows.
    level = reaches(outputs.frame_tags[middles, column, None], TAG_THRESHOLDS).sum(axis=1) - 1
    places = found.clip % FOLDS, found.track, level
    hits, detections = (
        tally(chosen, (FOLDS, *GRID[1:]))[..., ::-1].cumsum(axis=-1)[..., ::-1]
        for chosen in (tuple(place[hit] for place in places), places)
    )
    return Trials(hits, detections + tally((truth.clip % FOLDS,), (FOLDS,))[:, None, None])


def _choose(trials: Trials) -> Integers:
    """Each class's candidate."""
    hits, events = (side.sum(axis=0) for side in trials)
    shared, own = _best(f1_of(hits, events))
    shared_by_fold, own_by_fold = _best(f1_of(hits - trials.hits, events - trials.events))
    supported = _held_out_f1(trials, own_by_fold) > _held_out_f1(trials, shared_by_fold)
    return np.where(supported, own, shared)


def _best(f1: Floats) -> tuple[Integers, Integers]:
    """From (..., classes, candidates): the best candidate for all classes, and for each.

    A class's own F1 and the macro average weigh the same, which keeps it off lucky outliers.
    """
    macro = f1.mean(axis=-2, keepdims=True) - STEP_COST * _steps_from_published()
    return macro.argmax(axis=-1), (f1 + macro).argmax(axis=-1)


def _held_out_f1(trials: Trials, chosen: Integers) -> Floats:
    """Each class's F1 where every fold is decoded with what the other folds chose."""
    return f1_of(*(np.take_along_axis(x, chosen[..., None], -1).sum(axis=(0, 2)) for x in trials))


def _steps_from_published() -> Integers:
    published = FILTER_SCALES.index(1), THRESHOLDS.index(THRESHOLD), TAG_THRESHOLDS.index(THRESHOLD)
    return np.asarray(abs(np.indices(GRID).reshape(3, -1).T - published).sum(axis=1))
