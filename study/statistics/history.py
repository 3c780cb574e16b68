"""Whether an analysis is the first of its runs, and what it owes to those that came before."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from search_spaces.schema import Test
from sedcore.errors import counted
from sedcore.files import digest
from study.statistics.comparison import Standing
from study.statistics.crossed import Covers


@dataclass(frozen=True)
class Analysis:
    """A family of tests whose results have been shown."""

    study: str
    """Only for telling the user: under another name it is the same analysis."""
    metric: str
    test: Test | None
    sizes: tuple[int, ...]
    alpha: float
    covers: Covers
    margin: float | None
    pairs: tuple[tuple[str, str], ...]
    """Each setting is known by what was trained, and not by its name."""
    clips: str = ""
    """Stands for the test set's audio. A mended label leaves it the same test set."""

    @property
    def tests(self) -> set[str]:
        """Alpha and the margin are no part of a test: they only read its interval differently."""
        method = self.metric, self.test, self.sizes, self.covers, self.clips
        return {digest(sorted(pair), *method) for pair in self.pairs}

    @property
    def key(self) -> str:
        return digest(sorted(self.tests), self.alpha, self.margin and float(self.margin))

    def foreshadows(self, later: "Analysis") -> bool:
        """Whether it showed both sides of a later comparison. A shared control alone does not."""
        shown = {setting for pair in self.pairs for setting in pair}
        return any(shown.issuperset(pair) for pair in later.pairs)

    def __str__(self) -> str:
        batches = f"batches of {self.sizes[0]} up to " if len(self.sizes) > 1 else ""
        margin = f", margin {self.margin:g}" if self.margin else ""
        return (
            f"{counted(len(self.pairs), 'comparison')} of {self.metric} in the study {self.study} "
            f"({batches}{counted(self.sizes[-1], 'seed')}, {self.test or 'default'} test covering "
            f"{self.covers}, α = {self.alpha:g}{margin})"
        )


@dataclass(frozen=True)
class Place:
    """The fields of the same names in `Protocol`."""

    analysis: Standing = "planned"
    attempts: float = 1
    came_first: str = ""


def placed(analysis: Analysis, earlier: Sequence[Analysis]) -> Place:
    """`earlier` is in the order shown. Whatever followed this very analysis has no say."""
    key = analysis.key
    before = takewhile(lambda other: other.key != key, earlier)
    related = [other for other in before if other.foreshadows(analysis)]
    if not related:
        return Place()
    tests = analysis.tests.union(*(other.tests for other in related))
    revisions = len({other.key for other in related}) - 1
    since = f", then {counted(revisions, 'other revision')}" if revisions else ""
    return Place("revised", len(tests) / len(analysis.tests), f"{related[0]}{since}")
