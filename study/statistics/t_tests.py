"""Two-sided t-tests from SciPy, and the cases in which no test is honest."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

from study.statistics.samples import Sample

Test = Literal["paired", "welch", "student"]
NO_VARIANCE = 1e-9
"""Relative to the scores: a spread this small is rounding error."""


class TTest(NamedTuple):
    t: float
    df: float
    p: float
    standard_error: float
    effect_size: float
    """Cohen's d: the difference over the root mean square of the two sds."""


class NotTestableError(ValueError):
    """Says why."""


def t_test(a: Sample, b: Sample, test: Test) -> TTest:
    if a.mean is None or b.mean is None or a.sd is None or b.sd is None:
        raise NotTestableError("a test needs at least 2 seeds of each setting")
    tolerance = NO_VARIANCE * max(abs(a.mean), abs(b.mean), a.sd, b.sd)
    if test == "paired":
        x, y = np.array([(score, b.scores[seed]) for seed, score in a.scores.items()]).T
        error, df = float(np.std(x - y, ddof=1)) / math.sqrt(a.n), a.n - 1.0
        if error <= tolerance:
            raise NotTestableError("the difference is the same for every seed")
        result = stats.ttest_rel(x, y)
    else:
        if max(a.sd, b.sd) <= tolerance:
            raise NotTestableError("the scores do not vary between seeds")
        error, df = _unpaired_error(a.sd, a.n, b.sd, b.n, test)
        result = stats.ttest_ind_from_stats(
            a.mean, a.sd, a.n, b.mean, b.sd, b.n, equal_var=test == "student"
        )
    effect = (a.mean - b.mean) / math.sqrt((a.sd**2 + b.sd**2) / 2)
    return TTest(float(result.statistic), df, float(result.pvalue), error, effect)


def _unpaired_error(
    sd_a: float, n_a: int, sd_b: float, n_b: int, test: Test
) -> tuple[float, float]:
    """The difference's standard error and degrees of freedom, which SciPy does not return."""
    if test == "student":
        df = n_a + n_b - 2.0
        pooled = ((n_a - 1) * sd_a**2 + (n_b - 1) * sd_b**2) / df
        return math.sqrt(pooled * (1 / n_a + 1 / n_b)), df
    of_a, of_b = sd_a**2 / n_a, sd_b**2 / n_b
    return math.sqrt(of_a + of_b), (of_a + of_b) ** 2 / (of_a**2 / (n_a - 1) + of_b**2 / (n_b - 1))
