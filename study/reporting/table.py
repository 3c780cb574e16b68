"""The one model of a table, from which every format is written."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Table:
    """All text is plain: each format does its own escaping."""

    title: str
    header: list[str]
    body: list[list[str]]
    text_columns: frozenset[int] = frozenset({0})
    """Set flush left. The others hold numbers."""
    caption: str = ""
    csv_name: str | None = None
    records: list[dict[str, Any]] = field(default_factory=list)
    """The same facts at full precision, for the CSV file."""
    is_detail: bool = False
    """Left out of the terminal unless asked for."""
