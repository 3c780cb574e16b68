"""Seeds crossed with test clips: the test of Obuchowski, Rockette and Hillis.

Every seed is scored on the same clips, so what those clips happen to favour does not average out
over seeds. A jackknife over the test set's units (clips, or recordings) measures that part.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sedcore.scoring.counts import Counts, Integers, f1_of
from study.statistics.t_tests import TTest

Covers = Literal["seeds", "seeds and clips", "seeds and recordings"]
Floats = NDArray[np.float64]
Units = Sequence[Sequence[str]]
"""For each clip, the recordings or mixed sources that it shares with other clips."""


def covers_of(units: Units | None, are_recordings: bool = False) -> Covers:
    """What a crossed test on these clips covers."""
    is_shared = units and any(len(clips) > 1 for clips in _clips_by_unit(units))
    return "seeds and recordings" if is_shared or are_recordings else "seeds and clips"


def left_out_scores(counts: Counts, units: Units | None) -> Floats:
    """One run's macro F1 without each unit in turn."""
    sides = np.stack(counts.sides, axis=1)
    dropped = sides
    if units and any(units):
        clips, starts = _laid_out(tuple(map(tuple, units)))
        dropped = np.add.reduceat(sides[clips], starts)
    hits, references, detections = (sides.sum(axis=0) - dropped).swapaxes(0, 1)
    f1 = f1_of(hits, references + detections)
    scores: Floats = f1.sum(axis=1) / np.maximum(np.count_nonzero(references, axis=1), 1)
    return scores


@lru_cache(maxsize=2)  # every run of a study has the same units
def _laid_out(units: tuple[tuple[str, ...], ...]) -> tuple[Integers, Integers]:
    """The clips of one unit after another, and where each unit starts."""
    members = _clips_by_unit(units)
    return np.concatenate(members), np.cumsum([0, *map(len, members[:-1])])


def _clips_by_unit(units: Units) -> list[list[int]]:
    """A clip that shares nothing is a unit of its own.

    A recording that is in every clip cannot be left out, so it is no unit.
    """
    holders: dict[str, list[int]] = {}
    for clip, names in enumerate(units):
        for name in dict.fromkeys(names):
            holders.setdefault(name, []).append(clip)
    shared = [clips for clips in holders.values() if len(clips) < len(units)]
    alone = set(range(len(units))).difference(*shared)
    return shared + [[clip] for clip in sorted(alone)]


class SharedError(NamedTuple):
    """The part of a difference's error that all seeds have in common: the test set's."""

    variance: float
    units: int

    @classmethod
    def of(cls, differences: Floats) -> "SharedError":
        """The mean jackknife covariance between seeds, from left-out (seeds, units) differences."""
        seeds, units = differences.shape
        centred = differences - differences.mean(axis=1, keepdims=True)
        between_seeds = np.square(centred.sum(axis=0)).sum() - np.square(centred).sum()
        covariance = (units - 1) / units * between_seeds / (seeds * (seeds - 1))
        return cls(max(0.0, float(covariance)), units)

    def added_to(self, plain: TTest) -> TTest:
        """Hillis's degrees of freedom take this variance as known. From a handful of recordings
        it is not, so they are kept to those of the units."""
        variance = plain.standard_error**2 + self.variance
        df = plain.df * (variance / plain.standard_error**2) ** 2
        return TTest(plain.difference, math.sqrt(variance), min(df, self.units - 1))
