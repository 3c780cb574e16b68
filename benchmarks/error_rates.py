"""How often the decision code errs on equal settings, and what sequential seeds save."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.random import Generator

from study.statistics.decision import Decision, Protocol, decide, look_sizes

SD = 0.015
EQUAL = {"a": 0.3, "b": 0.3, "c": 0.3, "control": 0.3}
GROWING_SEEDS = (5, 10, 20, 30)
TABLE_1 = {
    "mean_teacher": 0.300,
    "pt_weak_only": 0.112,
    "gl_1": 0.340,
    "gl_0.999": 0.360,
    "gl_0.998": 0.360,
    "gl_0.997": 0.363,
    "gl_0.999_same_shape": 0.335,
    "control": 0.247,
}
"""The event F1 of the Guided Learning paper. The control is PS on weak labels."""

Scores = dict[str, dict[int, float]]


def _scores(means: Mapping[str, float], rng: Generator) -> Scores:
    return {name: dict(enumerate(rng.normal(mean, SD, 30))) for name, mean in means.items()}


def _decided(scores: Scores, seeds: int, batch: int | None = None, attempts: int = 1) -> Decision:
    protocol = Protocol(metric="", test="paired", sizes=look_sizes(seeds, batch), attempts=attempts)
    return decide(scores, [(name, "control") for name in scores if name != "control"], protocol)


def _errs(decision: Decision) -> bool:
    return any(comparison.is_decided for comparison in decision.comparisons)


def fixed_seeds(rng: Generator) -> bool:
    return _errs(_decided(_scores(EQUAL, rng), 10))


def sequential_seeds(rng: Generator) -> bool:
    return _errs(_decided(_scores(EQUAL, rng), 30, batch=10))


def _each_size(rng: Generator) -> list[bool]:
    scores = _scores(EQUAL, rng)
    return [_errs(_decided(scores, n, attempts=k)) for k, n in enumerate(GROWING_SEEDS, start=1)]


def added_seeds(rng: Generator) -> bool:
    """A false verdict at any of the sizes that follow the first."""
    return any(_each_size(rng)[1:])


def first_or_added_seeds(rng: Generator) -> bool:
    """The first size spends all of alpha, so this rate has to exceed it."""
    return any(_each_size(rng))


def search_then_confirm(rng: Generator) -> bool:
    """The best two of 30 on one seed each, then fresh seeds."""
    finalists = np.argsort(-rng.normal(0.3, SD, 30))[:2]
    means = {f"trial_{number}": 0.3 for number in finalists} | {"control": 0.3}
    return _errs(_decided(_scores(means, rng), 5))


def rate(errs: Callable[[Generator], bool], studies: int) -> float:
    rng = np.random.default_rng(0)
    return sum(errs(rng) for _ in range(studies)) / studies


def table_1(studies: int) -> dict[str, float]:
    rng, agreements, runs = np.random.default_rng(0), 0, 0
    for _ in range(studies):
        scores = _scores(TABLE_1, rng)
        full, sequential = _decided(scores, 30), _decided(scores, 30, batch=10)
        verdicts = [[c.verdict for c in decision.comparisons] for decision in (full, sequential)]
        agreements += verdicts[0] == verdicts[1]
        runs += sum(sequential.seeds.values())
    return {"same_verdicts": agreements / studies, "share_of_runs": runs / studies / (8 * 30)}


def error_rates() -> dict[str, float]:
    cases = fixed_seeds, sequential_seeds, search_then_confirm, added_seeds, first_or_added_seeds
    return {case.__name__: rate(case, 4000) for case in cases} | table_1(500)
