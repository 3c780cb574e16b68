"""One setting against another: the tests, the verdict, and the row of comparisons.csv."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from search_spaces.schema import Test
from study.statistics.crossed import Covers, SharedError
from study.statistics.power import (
    SEEDS_FOR_A_FORECAST,
    detectable_difference,
    fewest_seeds,
    with_seeds,
    would_decide,
)
from study.statistics.samples import Sample
from study.statistics.t_tests import TTest, cohens_d

Verdict = Literal[
    "better", "worse", "equivalent", "inconclusive", "not testable", "incomplete", "descriptive"
]
Standing = Literal["planned", "revised"]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    a: str
    b: str
    metric: str
    test: Test
    sample_a: Sample
    sample_b: Sample
    verdict: Verdict
    covers: Covers | Literal["folds"] = "seeds"
    analysis: Standing = "planned"
    margin: float | None = None
    result: TTest | None = None
    """The plain test, over seeds alone."""
    shared_error: SharedError | None = None
    """Known where the runs have counts. `covers` says whether the verdict allows for it."""
    p_adjusted: float | None = None
    p_equivalent: float | None = None
    """With a margin, for one that is neither better nor worse. Corrected, like `p_adjusted`."""
    level: float | None = None
    """For one that is neither better nor worse, the uncorrected p that would have decided it."""
    note: str = ""

    @property
    def is_decided(self) -> bool:
        return self.verdict in ("better", "worse", "equivalent")

    @property
    def difference(self) -> float | None:
        a, b = self.sample_a.mean, self.sample_b.mean
        return None if a is None or b is None else a - b

    @property
    def tests(self) -> list[TTest]:
        """A verdict has to pass them all: the crossed test never claims more than the plain."""
        return self._beside(self.result) if self.result else []

    @property
    def p_covered(self) -> float | None:
        """The uncorrected p that the verdict rests on."""
        return max((test.p for test in self.tests), default=None)

    @property
    def p_crossed(self) -> float | None:
        if not (self.result and self.shared_error):
            return None
        return max(self.result.p, self.shared_error.added_to(self.result).p)

    @property
    def interval(self) -> tuple[float, float] | None:
        return min((test.interval for test in self.tests), default=None)

    @property
    def detectable_difference(self) -> float | None:
        if self.verdict != "inconclusive" or not self.level:
            return None
        return max(detectable_difference(test, self.level) for test in self.tests)

    @property
    def can_forecast(self) -> bool:
        """Whether `seeds_needed` is sure enough to be shown."""
        return min(self.sample_a.n, self.sample_b.n) >= SEEDS_FOR_A_FORECAST

    @cached_property
    def seeds_needed(self) -> int | None:
        """For a verdict at the observed difference. None where more seeds would not bring one."""
        plain, level, seeds = self.result, self.level, min(self.sample_a.n, self.sample_b.n)
        if not (plain and level) or self.verdict != "inconclusive" or self.covers == "folds":
            return None

        def suffices(more: int) -> bool:
            tests = self._beside(with_seeds(plain, seeds, more))
            return all(would_decide(test, level, self.margin) for test in tests)

        return fewest_seeds(seeds, suffices)

    @property
    def limited_by(self) -> Literal["seeds", "test set", "folds"] | None:
        """What an inconclusive comparison has too little of."""
        if self.verdict != "inconclusive":
            return None
        if self.covers == "folds":
            return "folds"
        is_shared = self.tests[-1].standard_error > self.tests[0].standard_error
        return "test set" if is_shared and self.seeds_needed is None else "seeds"

    def as_row(self) -> dict[str, Any]:
        a, b = self.sample_a, self.sample_b
        low, high = self.interval or (None, None)
        return {
            **self._named("a", "b", "metric", "test"),
            "n_a": a.n,
            "n_b": b.n,
            "difference": self.difference,
            "ci_low": low,
            "ci_high": high,
            **{name: getattr(self.result, name, None) for name in ("t", "df", "p")},
            **self._named("p_adjusted", "verdict"),
            "effect_size": self.result and cohens_d(a, b),
            **self._named("detectable_difference", "seeds_needed"),
            "planned_a": a.planned,
            "planned_b": b.planned,
            "note": self.note,
            **self._named("p_crossed", "covers", "analysis", "margin", "p_equivalent"),
            "limited_by": self.limited_by,
        }

    def _beside(self, plain: TTest) -> list[TTest]:
        if self.covers == "seeds" or not self.shared_error:
            return [plain]
        return [plain, self.shared_error.added_to(plain)]

    def _named(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}
