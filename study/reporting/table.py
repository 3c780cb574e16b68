"""The one model of a table, from which every format is written."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Table:
    """All text is plain: each format does its own escaping."""

    title: str
    header: list[str]
    body: list[list[str]]
    name: str = ""
    """Of its LaTeX file and label."""
    text_columns: frozenset[int] = frozenset({0})
    """Set flush left. The others hold numbers."""
    verdict_columns: frozenset[int] = frozenset()
    key_columns: int = 1
    """How many of the first columns say what a row is about."""
    bold: frozenset[tuple[int, int]] = frozenset()
    """Cells, by row and column."""
    notes: tuple[str, ...] = ()
    """What a reader must not miss about these very rows."""
    caption: str = ""
    """How to read it."""
    legend: str = ""
    """What bold means, for the formats that can show it."""
    paper_caption: str = ""
    """Follows the title in someone's paper, in place of the notes, caption and legend."""
    is_detail: bool = False
    """Left out of the terminal unless asked for."""
