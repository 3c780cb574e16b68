"""What an inconclusive comparison could have shown, and what it would take."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence

from study.statistics import student
from study.statistics.t_tests import TTest

POWER = 0.8
MOST_SEEDS = 100_000
SEEDS_FOR_A_FORECAST = 4
"""The sd of fewer is so uncertain that a forecast of the seeds needed can be off a hundredfold."""


def detectable_difference(test: TTest, level: float) -> float:
    """The smallest true difference that a test at this `level` finds four times in five."""
    reach = student.quantile(POWER, test.df) - student.quantile(level / 2, test.df)
    return reach * test.standard_error


def would_decide(test: TTest, level: float, margin: float | None) -> bool:
    """Whether four studies in five would reach a verdict, were the observed difference true."""
    if detectable_difference(test, level) <= abs(test.difference):
        return True
    if margin is None:
        return False
    room = margin / test.standard_error + student.quantile(level, test.df)
    return student.below(room - test.t, test.df) - student.below(-room - test.t, test.df) >= POWER


def with_seeds(plain: TTest, seeds: int, more: int) -> TTest:
    """The plain test on `seeds`, as it is expected to be on `more`."""
    error = plain.standard_error * math.sqrt(seeds / more)
    return TTest(plain.difference, error, plain.df * (more - 1) / (seeds - 1))


def fewest_seeds(seeds: int, suffices: Callable[[int], bool]) -> int | None:
    """None if MOST_SEEDS would not do."""
    candidates: Sequence[int] = range(seeds + 1, MOST_SEEDS + 1)
    position = bisect_left(candidates, True, key=suffices)
    return candidates[position] if position < len(candidates) else None
