"""From scores to verdicts: Holm's correction, at one look or at several.

A study with fixed seeds is a sequential one with a single look, so both go through `_judged`.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from search_spaces.schema import Test
from study.statistics.comparison import Comparison, Standing
from study.statistics.crossed import Covers, Floats, SharedError
from study.statistics.samples import Sample
from study.statistics.spending import nominal_levels
from study.statistics.t_tests import NotTestableError, share_seeds, t_test

__all__ = ["Comparison", "Decision", "LeftOut", "Pair", "Protocol", "decide", "look", "look_sizes"]

Pair = tuple[str, str]
LeftOut = Callable[[str, int], Floats | None]
"""The `left_out_scores` of a setting's seed, or None if it has no counts."""


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How a family of comparisons is tested."""

    metric: str
    test: Test | None = None
    """None: paired where two settings share their seeds, else Welch."""
    alpha: float = 0.05
    sizes: tuple[int, ...] = (0,)
    """The number of seeds at each look."""
    covers: Covers = "seeds"
    margin: float | None = None
    """Settings that are shown to differ by less are equivalent."""
    higher_is_better: bool = True
    analysis: Standing = "planned"
    attempts: float = 1
    """All tests made on these runs so far, this family's included, over the size of the family."""
    came_first: str = ""
    """For a revised analysis, the earlier ones in words."""

    def penalty(self, family: int, look: int, shown_to_differ: int) -> float:
        """What a p is multiplied by before it is held against alpha."""
        divisor = (family - shown_to_differ) * self.attempts
        if self.analysis == "revised":
            # A verdict frees only its own share of alpha: the earlier tests were of other claims.
            divisor = family * self.attempts - shown_to_differ
        level = self.alpha / divisor
        return divisor * (level / nominal_levels(level, self.sizes)[look])


@dataclass(frozen=True)
class Decision:
    comparisons: list[Comparison]
    seeds: dict[str, int]
    """How many seeds each setting has to run, as far as the scores so far can tell."""


def look(
    samples: Mapping[str, Sample], pairs: Sequence[Pair], protocol: Protocol
) -> list[Comparison]:
    """Tests a family once, on the scores alone."""
    family = [_tested(a, b, samples, protocol) for a, b in pairs]
    return _judged(family, protocol, partial(protocol.penalty, len(pairs), 0))


def decide(
    scores: Mapping[str, Mapping[int, float | None]],
    pairs: Sequence[Pair],
    protocol: Protocol,
    left_out: LeftOut | None = None,
) -> Decision:
    """Replays the looks on seeds 0, 1, 2…, so asking again never adds one.

    None is the score of a seed that diverged. A seed that has yet to finish is absent.
    """
    left_out = cache(left_out or (lambda setting, seed: None))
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
        family = [_tested(a, b, samples, protocol) for a, b in undecided]
        family = [_crossed(comparison, protocol.covers, left_out) for comparison in family]
        # An equivalent one stays in the count too: it may be equal, and has spent some alpha.
        differing = sum(c.verdict in ("better", "worse") for c in latest.values())
        judged = _judged(family, protocol, partial(protocol.penalty, len(pairs), number), differing)
        latest |= zip(undecided, judged, strict=True)
        undecided = [pair for pair in undecided if not latest[pair].is_decided]
        if not alive or any(seed not in scores[name] for name in running for seed in range(size)):
            break
    return Decision([latest[pair] for pair in pairs], seeds)


def look_sizes(seeds: int, batch: int | None) -> tuple[int, ...]:
    return (*range(batch, seeds, batch), seeds) if batch else (seeds,)


def _first(scores: Mapping[int, float | None], count: int) -> dict[Hashable, float | None]:
    return {seed: scores.get(seed) for seed in range(count)}


def _tested(a: str, b: str, samples: Mapping[str, Sample], protocol: Protocol) -> Comparison:
    x, y = samples[a], samples[b]
    test = protocol.test or ("paired" if share_seeds(x, y) else "welch")
    units = "folds" if x.are_folds else "seeds"
    comparison = partial(
        Comparison,
        a=a,
        b=b,
        metric=protocol.metric,
        test=test,
        sample_a=x,
        sample_b=y,
        covers="folds" if x.are_folds else "seeds",
        analysis=protocol.analysis,
        margin=protocol.margin,
    )
    if short := [f"{n} {s.n}/{s.planned}" for n, s in ((a, x), (b, y)) if s.n < s.planned]:
        note = f"{units} finished/planned: {', '.join(short)}"
        return comparison(verdict="incomplete", note=note)
    try:
        result = t_test(x, y, test)
    except NotTestableError as reason:
        return comparison(verdict="not testable", note=str(reason))
    fell_back = protocol.test is None and test == "welch" and x.scores
    note = f"the {units} differ, so Welch's test is used" if fell_back else ""
    return comparison(verdict="inconclusive", result=result, note=note)


def _crossed(comparison: Comparison, covers: Covers, left_out: LeftOut) -> Comparison:
    if not comparison.result:
        return replace(comparison, covers=covers)
    differences = []
    for seed in range(comparison.sample_a.n):
        a, b = left_out(comparison.a, seed), left_out(comparison.b, seed)
        if a is None or b is None or len(a) < 2:
            note = "without the counts of several test clips for each run, p covers seeds only"
            return comparison if covers == "seeds" else replace(comparison, note=note)
        differences.append(a - b)
    return replace(comparison, covers=covers, shared_error=SharedError.of(np.array(differences)))


def _judged(
    tested: Sequence[Comparison],
    protocol: Protocol,
    penalty: Callable[[int], float],
    differing: int = 0,
) -> list[Comparison]:
    """Holm's step-down rule, then equivalence for the rest. An untestable member counts as p = 1.

    `penalty` is given the number of comparisons that have been shown to differ.
    """
    family = list(tested)
    by_p = sorted((p, index) for index, c in enumerate(family) if (p := c.p_covered) is not None)
    adjusted, stopped_at = 0.0, None
    for rank, (p, index) in enumerate(by_p, start=differing):
        adjusted = max(adjusted, min(1.0, p * penalty(rank)))
        comparison = replace(family[index], p_adjusted=adjusted)
        if adjusted <= protocol.alpha:
            is_better = (comparison.tests[0].difference > 0) == protocol.higher_is_better
            family[index] = replace(comparison, verdict="better" if is_better else "worse")
        else:
            stopped_at = stopped_at or penalty(rank)
            family[index] = _within_margin(comparison, protocol.alpha, stopped_at)
    return family


def _within_margin(comparison: Comparison, alpha: float, penalty: float) -> Comparison:
    if comparison.margin is None:
        return replace(comparison, level=alpha / penalty)
    p = min(1.0, penalty * max(test.p_within(comparison.margin) for test in comparison.tests))
    verdict = "equivalent" if p <= alpha else comparison.verdict
    return replace(comparison, level=alpha / penalty, p_equivalent=p, verdict=verdict)
