"""Two-sided t-tests over seeds, and the cases in which no test is honest."""

import math
from typing import NamedTuple

import numpy as np

from search_spaces.schema import Test
from study.statistics import student
from study.statistics.samples import Sample, t_interval

NO_VARIANCE = 1e-9
"""Relative to the scores: a spread this small is rounding error."""


class TTest(NamedTuple):
    difference: float
    standard_error: float
    df: float

    @property
    def t(self) -> float:
        return self.difference / self.standard_error

    @property
    def p(self) -> float:
        return 2 * student.below(-abs(self.t), self.df)

    @property
    def interval(self) -> tuple[float, float]:
        return t_interval(self.difference, self.standard_error, self.df)

    def p_within(self, margin: float) -> float:
        """The larger p of the two one-sided tests against ±margin."""
        return student.below((abs(self.difference) - margin) / self.standard_error, self.df)


class NotTestableError(ValueError):
    """Says why."""


def t_test(a: Sample, b: Sample, test: Test) -> TTest:
    unit = "fold" if a.are_folds else "seed"
    if test == "paired" and not share_seeds(a, b):
        raise NotTestableError(f"a paired test needs the same {unit}s in both settings")
    if a.mean is None or b.mean is None or a.sd is None or b.sd is None:
        raise NotTestableError(f"a test needs at least 2 {unit}s of each setting")
    difference = a.mean - b.mean
    tolerance = NO_VARIANCE * max(abs(a.mean), abs(b.mean), a.sd, b.sd)
    if test == "paired":
        sd = float(np.std([score - b.scores[seed] for seed, score in a.scores.items()], ddof=1))
        if (error := sd * math.sqrt(a.weight)) <= tolerance:
            raise NotTestableError(f"the difference is the same for every {unit}")
        return TTest(difference, error, a.n - 1.0)
    if max(a.sd, b.sd) <= tolerance:
        raise NotTestableError(f"the scores do not vary between {unit}s")
    if test == "student":
        df = a.n + b.n - 2.0
        pooled = ((a.n - 1) * a.sd**2 + (b.n - 1) * b.sd**2) / df
        return TTest(difference, math.sqrt(pooled * (a.weight + b.weight)), df)
    of_a, of_b = a.sd**2 * a.weight, b.sd**2 * b.weight
    share = of_a / (of_a + of_b)
    df = 1 / (share**2 / (a.n - 1) + (1 - share) ** 2 / (b.n - 1))
    return TTest(difference, math.sqrt(of_a + of_b), df)


def share_seeds(a: Sample, b: Sample) -> bool:
    return bool(a.scores) and a.scores.keys() == b.scores.keys()


def cohens_d(a: Sample, b: Sample) -> float | None:
    """The difference over the root mean square of the two sds."""
    if a.mean is None or b.mean is None or not (spread := math.hypot(a.sd or 0, b.sd or 0)):
        return None
    return (a.mean - b.mean) * math.sqrt(2) / spread
