"""From scores to verdicts: Holm's correction, at one look or at several.

A study with fixed seeds is a sequential one with a single look, so both go through `look`.
The p-values cover variation between seeds, and nothing else.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from study.statistics.power import detectable_difference, seeds_needed
from study.statistics.samples import Sample, t_interval
from study.statistics.spending import nominal_levels
from study.statistics.t_tests import NotTestableError, Test, TTest, t_test

Pair = tuple[str, str]
Verdict = Literal["better", "worse", "inconclusive", "not testable", "incomplete", "descriptive"]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """What is fixed before any score is seen."""

    metric: str
    test: Test | None = None
    """None: paired where two settings share their seeds, else Welch."""
    alpha: float = 0.05
    sizes: tuple[int, ...] = (0,)
    """The number of seeds at each look."""
    attempts: int = 1
    """How many seed counts have had verdicts, this one included. Multiplies each p."""
    higher_is_better: bool = True

    def penalty(self, open_comparisons: int, look: int) -> float:
        """What a p is multiplied by before it is held against alpha."""
        divisor = open_comparisons * self.attempts
        level = self.alpha / divisor
        return divisor * (level / nominal_levels(level, self.sizes)[look])


@dataclass(frozen=True, kw_only=True)
class Comparison:
    a: str
    b: str
    metric: str
    test: Test
    sample_a: Sample
    sample_b: Sample
    verdict: Verdict
    result: TTest | None = None
    p_adjusted: float | None = None
    level: float | None = None
    """For an inconclusive one, the raw p that would have decided it."""
    note: str = ""

    @property
    def is_decided(self) -> bool:
        return self.verdict in ("better", "worse")

    def as_row(self) -> dict[str, Any]:
        a, b, result = self.sample_a, self.sample_b, self.result
        difference = None if a.mean is None or b.mean is None else a.mean - b.mean
        interval: tuple[float | None, float | None] = None, None
        detectable = needed = None
        if result and difference is not None:
            interval = t_interval(difference, result.standard_error, result.df)
        if result and self.level and self.verdict == "inconclusive":
            detectable = detectable_difference(result.standard_error, result.df, self.level)
            needed = seeds_needed(result, min(a.n, b.n), self.level)
        return {
            **{name: getattr(self, name) for name in ("a", "b", "metric", "test")},
            "n_a": a.n,
            "n_b": b.n,
            "difference": difference,
            "ci_low": interval[0],
            "ci_high": interval[1],
            **{name: getattr(result, name, None) for name in ("t", "df", "p")},
            "p_adjusted": self.p_adjusted,
            "verdict": self.verdict,
            "effect_size": getattr(result, "effect_size", None),
            "detectable_difference": detectable,
            "seeds_needed": needed,
            "planned_a": a.planned,
            "planned_b": b.planned,
            "note": self.note,
        }


def look(
    samples: Mapping[str, Sample], pairs: Sequence[Pair], protocol: Protocol, number: int = 0
) -> list[Comparison]:
    """Tests a family by Holm's step-down rule. An untestable member counts as p = 1."""
    family = [_tested(a, b, samples, protocol) for a, b in pairs]
    by_p = sorted((c.result.p, index) for index, c in enumerate(family) if c.result)
    adjusted, level = 0.0, None
    for rank, (p, index) in enumerate(by_p):
        penalty = protocol.penalty(len(family) - rank, number)
        adjusted = max(adjusted, min(1.0, p * penalty))
        comparison = replace(family[index], p_adjusted=adjusted)
        if adjusted <= protocol.alpha and comparison.result:
            is_better = (comparison.result.t > 0) == protocol.higher_is_better
            family[index] = replace(comparison, verdict="better" if is_better else "worse")
        else:
            level = level or protocol.alpha / penalty
            family[index] = replace(comparison, level=level)
    return family


def _tested(a: str, b: str, samples: Mapping[str, Sample], protocol: Protocol) -> Comparison:
    x, y = samples[a], samples[b]
    share_seeds = bool(x.scores) and x.scores.keys() == y.scores.keys()
    test = protocol.test or ("paired" if share_seeds else "welch")
    comparison = Comparison(
        a=a, b=b, metric=protocol.metric, test=test, sample_a=x, sample_b=y, verdict="inconclusive"
    )
    if short := [f"{n} {s.n}/{s.planned}" for n, s in ((a, x), (b, y)) if s.n < s.planned]:
        note = f"seeds finished/planned: {', '.join(short)}"
        return replace(comparison, verdict="incomplete", note=note)
    try:
        if test == "paired" and not share_seeds:
            raise NotTestableError("a paired test needs the same seeds in both settings")
        result = t_test(x, y, test)
    except NotTestableError as reason:
        return replace(comparison, verdict="not testable", note=str(reason))
    fell_back = protocol.test is None and test == "welch" and x.scores
    note = "the seeds differ, so Welch's test is used" if fell_back else ""
    return replace(comparison, result=result, note=note)


@dataclass(frozen=True)
class Decision:
    comparisons: list[Comparison]
    seeds: dict[str, int]
    """How many seeds each setting has to run, as far as the scores so far can tell."""


def decide(
    scores: Mapping[str, Mapping[int, float | None]], pairs: Sequence[Pair], protocol: Protocol
) -> Decision:
    """Replays the looks on seeds 0, 1, 2…, so asking again never adds one.

    None is the score of a seed that diverged. A seed that has yet to finish is absent.
    """
    compared = {name for pair in pairs for name in pair}
    seeds = {name: protocol.sizes[-1] for name in scores if name not in compared}
    latest: dict[Pair, Comparison] = {}
    undecided = list(pairs)
    for number, size in enumerate(protocol.sizes):
        # A comparison with a diverged seed can get no verdict. It stays in the family's count.
        alive = [p for p in undecided if p not in latest or latest[p].verdict != "incomplete"]
        running = {name for pair in alive for name in pair}
        seeds |= dict.fromkeys(running, size)
        samples = {
            name: Sample.of(_first(scores[name], seeds[name]))
            for name in {name for pair in undecided for name in pair}
        }
        latest |= zip(undecided, look(samples, undecided, protocol, number), strict=True)
        undecided = [pair for pair in undecided if not latest[pair].is_decided]
        if not alive or any(seed not in scores[name] for name in running for seed in range(size)):
            break
    return Decision([latest[pair] for pair in pairs], seeds)


def _first(scores: Mapping[int, float | None], count: int) -> dict[Hashable, float | None]:
    return {seed: scores.get(seed) for seed in range(count)}


def look_sizes(seeds: int, batch: int | None) -> tuple[int, ...]:
    return (*range(batch, seeds, batch), seeds) if batch else (seeds,)
