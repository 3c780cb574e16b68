"""A report, before it has a format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from study.reporting.table import Table

ORDER = (
    *("verdicts", "scores", "settings", "needs"),
    *("differences", "seeds", "thresholds", "curves"),
    *("classes", "best-seeds", "validation-scores", "validation-classes"),
    *("search", "tests", "validation-tests"),
)
"""Of tables and pictures, by name: the answer, its evidence, and then how it was reached."""


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    png: bytes

    @property
    def file_name(self) -> str:
        return f"{self.name}.png"


@dataclass(frozen=True, kw_only=True)
class Document:
    title: str
    description: str = ""
    answer: Sequence[str]
    """Sentences."""
    cautions: Sequence[str] = ()
    model: str = ""
    """Which model is offered, in words."""
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()

    @property
    def parts(self) -> list[Table | Picture]:
        return sorted([*self.tables, *self.pictures], key=lambda part: ORDER.index(part.name))
