"""What an inconclusive comparison could have shown, and what it would take."""

import math
from bisect import bisect_left

from scipy.special import stdtrit

from study.statistics.t_tests import TTest

POWER = 0.8
MOST_SEEDS = 100_000


def detectable_difference(standard_error: float, df: float, level: float) -> float:
    """The smallest true difference that a test at this `level` finds four times in five."""
    return float(stdtrit(df, POWER) - stdtrit(df, level / 2)) * standard_error


def seeds_needed(result: TTest, seeds: int, level: float) -> int | None:
    """To find the observed difference four times in five; None if MOST_SEEDS would not do."""

    def suffices(n: int) -> bool:
        df = result.df * (n - 1) / (seeds - 1)
        return detectable_difference(math.sqrt(seeds / n), df, level) <= abs(result.t)

    candidates = range(seeds + 1, MOST_SEEDS + 1)
    position = bisect_left(candidates, True, key=suffices)
    return candidates[position] if position < len(candidates) else None
