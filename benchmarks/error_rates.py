"""How often the decision code gives a false verdict, on settings whose truth is known."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from statistics import stdev

import numpy as np
from numpy.random import Generator

from benchmarks.measuring import Figures
from benchmarks.searched import search_then_confirm
from benchmarks.simulated import CLIPS, Runs, Sharing, equal_settings, mixed_sources, recordings
from study.statistics.decision import Comparison, Pair, Protocol, decide
from study.statistics.history import Analysis, placed

STUDIES = 2000
TEST_SETS = {
    "clips": recordings(CLIPS),
    "40_recordings": recordings(40),
    "4_recordings": recordings(4),
    "mixed": mixed_sources,
}
SEED_PLANS = {"5": (5,), "10": (10,), "30": (30,), "sequential": (10, 20, 30)}
MARGIN_IN_SDS = 4
"""Where a false `equivalent` is likeliest: less is out of reach, and more is found `better`."""

AGAINST_CONTROL = [(name, "control") for name in "abc"]
GROWING_SEEDS = (5, 10, 20, 30)

Scores = dict[str, dict[int, float]]


def on_test_set(sharing: Sharing, rng: Generator) -> Figures:
    """One comparison, which has all of alpha to itself. Every study draws a new test set."""
    pilot = [equal_settings("ab", 30, sharing, rng) for _ in range(100)]
    margins = {
        plan: MARGIN_IN_SDS * stdev(_compared(runs, sizes[-1:]).difference or 0 for runs in pilot)
        for plan, sizes in SEED_PLANS.items()
    }
    errors: Counter[str] = Counter()
    for _ in range(STUDIES):
        runs = equal_settings("ab", 30, sharing, rng)
        for plan, sizes in SEED_PLANS.items():
            errors[plan] += _compared(runs, sizes).is_decided
            at_margin = _compared(runs, sizes, margins[plan])
            errors[f"equivalent_{plan}"] += at_margin.verdict == "equivalent"
        errors["30_seeds_only"] += _compared(replace(runs, covers="seeds"), (30,)).is_decided
    return {row: count / STUDIES for row, count in errors.items()}


def _compared(runs: Runs, sizes: tuple[int, ...], margin: float | None = None) -> Comparison:
    """With a `margin`, a is made better in truth by just that much."""
    scores = runs.scores | {"a": {s: x + (margin or 0) for s, x in runs.scores["a"].items()}}
    protocol = Protocol(metric="", sizes=sizes, covers=runs.covers, margin=margin)
    return decide(scores, [("a", "b")], protocol, lambda *run: runs.left_out[run]).comparisons[0]


class Analyst:
    """Tests the runs of four equal settings again and again. Only the seeds vary."""

    def __init__(self, rng: Generator) -> None:
        names = "a", "b", "c", "control"
        self.scores: Scores = {name: dict(enumerate(rng.normal(0.3, 0.015, 30))) for name in names}
        self.history: list[Analysis] = []

    def test(self, pairs: Sequence[Pair], *sizes: int) -> list[Comparison]:
        self.history.append(Analysis("", "", "paired", sizes, 0.05, "seeds", None, tuple(pairs)))
        place = placed(self.history[-1], self.history)
        protocol = Protocol(metric="", sizes=sizes, **asdict(place))
        return decide(self.scores, pairs, protocol).comparisons

    def errs(self, pairs: Sequence[Pair], *sizes: int) -> bool:
        return any(comparison.is_decided for comparison in self.test(pairs, *sizes))


def family(rng: Generator) -> bool:
    return Analyst(rng).errs(AGAINST_CONTROL, 10)


def sequential_family(rng: Generator) -> bool:
    return Analyst(rng).errs(AGAINST_CONTROL, 10, 20, 30)


def narrowed_to_the_best_pair(rng: Generator) -> bool:
    analyst = Analyst(rng)
    first = analyst.test(list(itertools.combinations(analyst.scores, 2)), 10)
    best = min(first, key=lambda comparison: comparison.p_covered or 0)
    return analyst.errs([(best.a, best.b)], 10)


def _each_size(rng: Generator) -> list[bool]:
    analyst = Analyst(rng)
    return [analyst.errs(AGAINST_CONTROL, size) for size in GROWING_SEEDS]


def added_seeds(rng: Generator) -> bool:
    """A false verdict at any of the sizes that follow the first."""
    return any(_each_size(rng)[1:])


def first_or_added_seeds(rng: Generator) -> bool:
    """The planned analysis spends all of alpha, so this rate has to exceed it."""
    return any(_each_size(rng))


def rate(errs: Callable[[Generator], bool]) -> float:
    rng = np.random.default_rng(0)
    return sum(errs(rng) for _ in range(STUDIES)) / STUDIES


def error_rates() -> Figures:
    figures = {
        f"{name}_{row}": share
        for name, sharing in TEST_SETS.items()
        for row, share in on_test_set(sharing, np.random.default_rng(0)).items()
    }
    cases = family, sequential_family, narrowed_to_the_best_pair, added_seeds, first_or_added_seeds
    figures |= {case.__name__: rate(case) for case in cases}
    return figures | {"search_then_confirm": search_then_confirm()}
