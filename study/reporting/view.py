"""Which settings a report shows, and how it writes their names and scores. It changes no number."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sedcore.errors import InputError, nearest
from study.reporting.wording import NOTHING, number
from study.statistics.comparison import Comparison
from study.statistics.samples import Sample

ENSEMBLE_ROW = "teacher"
USUAL_DECIMALS = 3


@dataclass(frozen=True, kw_only=True)
class View:
    rows: tuple[str, ...] = ()
    """The settings to show, in this order. Empty: all, the best first."""
    percent: bool = False
    decimals: int = USUAL_DECIMALS
    higher_is_better: bool = True
    control: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    trials: Mapping[str, str] = field(default_factory=dict)
    """The values of each finalist, whose name says nothing."""

    def shows(self, setting: str) -> bool:
        return not self.rows or setting in self.rows

    def comparisons(self, family: Iterable[Comparison]) -> list[Comparison]:
        return [c for c in family if self.shows(c.a) and self.shows(c.b)]

    def merit(self, score: float | None) -> float:
        """Higher is better, and any score is better than none."""
        return -math.inf if score is None else score if self.higher_is_better else -score

    def ranked(self, samples: Mapping[str, Sample]) -> list[str]:
        return sorted(filter(self.shows, samples), key=lambda name: -self.merit(samples[name].mean))

    def in_order(self, samples: Mapping[str, Sample]) -> list[str]:
        return [name for name in self.rows if name in samples] or self.ranked(samples)

    def label(self, setting: str) -> str:
        return self.labels.get(setting, setting)

    def quoted(self, setting: str) -> str:
        """For a sentence, in which a label of several words would be lost."""
        label = self.label(setting)
        return f"“{label}”" if " " in label or "," in label else label

    def marked(self, setting: str) -> str:
        return self.label(setting) + self.mark(setting)

    def mark(self, setting: str) -> str:
        return " (control)" * (setting == self.control and self.label(setting).lower() != "control")

    def pair(self, comparison: Comparison) -> str:
        return f"{self.quoted(comparison.a)} against {self.quoted(comparison.b)}"

    @property
    def scale(self) -> int:
        return 100 if self.percent else 1

    def titled(self, title: str) -> str:
        return title + ", in %" * self.percent

    def score(self, value: float | None, sign: str = "") -> str:
        form = f"{sign}.{self.decimals - 2 * self.percent}f"
        return NOTHING if value is None else number(value * self.scale, form)

    def difference(self, value: float | None) -> str:
        return self.score(value, "+")

    def interval(self, ends: tuple[float, float] | None, sign: str = "") -> str:
        return f"[{', '.join(self.score(end, sign) for end in ends)}]" if ends else NOTHING

    def mean_and_sd(self, sample: Sample) -> str:
        spread = "" if sample.sd is None else f" ± {self.score(sample.sd)}"
        return self.score(sample.mean) + spread

    def margin(self, margin: float) -> str:
        points = margin * self.scale
        unit = " percentage point" + "s" * (round(points, 6) != 1)
        return f"{points:g}{unit * self.percent}"


def decimals_for(scores: Iterable[float | None]) -> int:
    """Enough for three digits of a user's own metric, which may be tiny."""
    largest = max((abs(x) for x in scores if x and math.isfinite(x)), default=1)
    return max(USUAL_DECIMALS, 2 - math.floor(math.log10(largest)))


def chosen_rows(
    asked: Iterable[str], names: Sequence[str], labels: Mapping[str, str]
) -> tuple[str, ...]:
    """Each of `asked` holds names or labels with commas between. A name may hold commas too."""
    known = {labels[name]: name for name in names if name in labels} | {n: n for n in names}
    rows = []
    for text in asked:
        pieces = text.split(",")
        while pieces:
            heads = {",".join(pieces[:end]).strip(): end for end in range(len(pieces), 0, -1)}
            head = next((head for head in heads if head in known), pieces[0].strip())
            if head in known:
                rows.append(known[head])
            elif head:
                raise InputError(f"--rows: there is no setting '{head}'. {nearest(head, known)}")
            del pieces[: heads[head]]
    return tuple(dict.fromkeys(rows))


def finished(sample: Sample) -> str:
    return str(sample.n) if sample.n == sample.planned else f"{sample.n} of {sample.planned}"
