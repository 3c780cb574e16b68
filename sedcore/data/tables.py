"""The one reader of users' tables: labels, detections, frame scores and results."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from sedcore.errors import InputError
from sedcore.files import read_text

SEPARATORS = "\t;,|"
HEADER_WITHIN_LINES = 30
LONGEST_HEADER = 100_000
GROUPED = re.compile(r"[-−]?[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3})*(?!\1)[.,]\d+")
NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}

Columns = Mapping[str, Sequence[str]]
"""Each wanted column, with the other names that it goes by."""
Layout = Columns | Callable[[list[str]], dict[str, int] | None]
"""Or a function that is given a line's cells, and finds the wanted columns if it is the header."""


class NoHeaderError(InputError):
    """The file is not the kind of table that was asked for."""


class Heading(NamedTuple):
    """How the rows of a table are to be read."""

    first_row: int
    """Counted in lines, from 0."""
    separator: str
    header: list[str]
    columns: dict[str, int]


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    columns: dict[str, int]
    """The position of each wanted column."""
    records: list[tuple[int, list[str]]]
    has_decimal_points: bool
    has_header: bool = True

    def __iter__(self) -> Iterator["Row"]:
        return (Row(self, line, cells) for line, cells in self.records)

    def find(self, wanted: str, aliases: Sequence[str] = (), hint: str = "") -> int | None:
        """The position of a column that the table may lack."""
        positions = _positions(self.header, wanted, aliases)
        return _only(str(self.path), self.header, wanted, positions, hint) if positions else None


@dataclass(frozen=True, slots=True)
class Row:
    table: Table
    line: int
    cells: list[str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.table.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        return self.cells[self.table.columns[column]]

    def is_blank(self, column: str) -> bool:
        return self.text(column).lower() in NO_VALUE

    def name(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.error(f"the {column} is empty. Fill it in, or delete the row.")
        return from_text_cell(text)

    def number(self, column: str) -> float:
        return self.number_at(self.table.columns[column])

    def number_at(self, position: int) -> float:
        return self.number_in(self.cells[position], self.table.header[position])

    def number_in(self, text: str, column: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = self._local_number(text, column)
        if not math.isfinite(value):
            raise self.error(f"{column} must be a plain number such as 1.25, got '{text}'.")
        return value

    def _local_number(self, text: str, column: str) -> float:
        """With a decimal comma, thousands separators or a typeset minus. Else NaN."""
        if self.table.has_decimal_points and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.error(
                f"{column} '{text}' may hold a decimal comma or a thousands separator. "
                "Write it with a decimal point, like the rest of the file."
            )
        try:
            return float(_ungrouped(text).replace(",", ".").replace("−", "-"))
        except ValueError:
            return math.nan


def _ungrouped(number: str) -> str:
    """Drops thousands separators where they can be nothing else, as in 1,234.5 and 1.234,5."""
    grouped = GROUPED.fullmatch(number)
    return number.replace(grouped[1], "") if grouped else number


def read_table(
    path: Path,
    *layouts: Layout,
    chosen: Mapping[str, str] | None = None,
    hint: str = "",
    headerless: Callable[[list[str]], Heading | None] | None = None,
) -> Table:
    """Finds a header with the columns of one of the `layouts`, and reads the rows below it.

    `chosen` has the user's own names for wanted columns, and `hint` says how to give them.
    `headerless` may know a file without a header by the shape of its lines.
    """
    lines = io.StringIO(unicodedata.normalize("NFC", read_text(path))).readlines()
    try:
        heading, has_header = _find_header(path, lines, layouts, chosen or {}, hint), True
    except NoHeaderError:
        if not (headerless and (by_shape := headerless(lines))):
            raise
        heading, has_header = by_shape, False
    records = list(_records(path, lines, heading))
    has_points = any(re.fullmatch(r"\d+\.\d+", cell) for _, cells in records for cell in cells)
    return Table(path, heading.header, heading.columns, records, has_points, has_header)


def cells_of(line: str, separator: str) -> list[str]:
    rows = csv.reader([line[:LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
    return _trimmed(next(rows, []))


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _records(path: Path, lines: list[str], heading: Heading) -> Iterator[tuple[int, list[str]]]:
    start, separator, header, _ = heading
    width = len(header)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    last = start
    try:
        for raw in reader:
            first, last = last + 1, start + reader.line_num
            if first < last and _are_whole_rows(lines[first - 1], lines[last - 1], heading):
                raise InputError(
                    f'{path}, line {first}: a quote (") opens here and closes on line {last}, '
                    "which would make one row of them. Delete both quotes."
                )
            cells = [cell.strip() for cell in raw]
            if any(cells[width:]):
                raise InputError(
                    f"{path}, line {last}: more cells than the table's "
                    f"{width} columns. Put quotes around values that contain {separator!r}."
                )
            if any(cells) and cells[:width] != header and cells != ["```"]:
                yield last, (cells + [""] * width)[:width]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start + reader.line_num}: {error}. Check the quotes up to there."
        ) from None


def _are_whole_rows(line: str, other: str, heading: Heading) -> bool:
    """Unlike the lines of a row that has a line break in a cell. Ditto marks do this."""
    cells, other_cells = (text.count(heading.separator) + 1 for text in (line, other))
    return cells == other_cells >= len(heading.header)


def _find_header(
    path: Path, lines: list[str], layouts: Sequence[Layout], chosen: Mapping[str, str], hint: str
) -> Heading:
    near_misses = []
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        headers = {separator: cells_of(line, separator) for separator in SEPARATORS}
        for layout, (separator, header) in product(layouts, headers.items()):
            if callable(layout):
                if (columns := layout(header)) is not None:
                    return _heading(lines, index, separator, columns)
                continue
            found = {
                wanted: (wanted in chosen and _positions(header, chosen[wanted], ()))
                or _positions(header, wanted, aliases)
                for wanted, aliases in layout.items()
            }
            if missing := [wanted for wanted, positions in found.items() if not positions]:
                near_misses.append((len(layout) - len(missing), header, missing))
                continue
            place = f"{path}, line {index + 1}"
            columns = {name: _only(place, header, name, at, hint) for name, at in found.items()}
            return _heading(lines, index, separator, columns)
    hits, header, missing = max(near_misses, key=lambda miss: miss[0], default=(0, [], []))
    if hits:
        raise no_column(path, header, missing, hint)
    named = dict.fromkeys(", ".join(layout) for layout in layouts if not callable(layout))
    needed = f" with the columns ({') or ('.join(named)})" if named else ""
    first = next((line.strip()[:80] for line in lines if line.strip()), None)
    seen = f"Its first line is {first!r}. {hint}".rstrip() if first else "It is empty."
    raise NoHeaderError(
        f"{path} needs a header{needed}, separated by tabs, commas or semicolons. {seen}"
    )


def _heading(lines: list[str], index: int, separator: str, columns: dict[str, int]) -> Heading:
    rows = csv.reader(lines[index:], delimiter=separator, skipinitialspace=True)
    header = _trimmed(next(rows))  # read again, since a cell may hold a line break
    return Heading(index + rows.line_num, separator, header, columns)


def no_column(
    path: Path, header: Sequence[str], missing: Sequence[str], hint: str
) -> NoHeaderError:
    return NoHeaderError(
        f"{path} needs a header with a column for {' and '.join(map(repr, missing))}. "
        f"It has: {', '.join(filter(None, header))[:300]}. {hint}".rstrip()
    )


def _positions(header: Sequence[str], wanted: str, aliases: Sequence[str]) -> list[int]:
    names = [plain(cell) for cell in header]
    exact = [position for position, name in enumerate(names) if name == plain(wanted)]
    return exact or [position for position, name in enumerate(names) if name in aliases]


def _only(place: str, header: Sequence[str], wanted: str, positions: list[int], hint: str) -> int:
    if len(positions) > 1:
        raise InputError(
            f"{place}: several columns could be '{wanted}': "
            f"{', '.join(header[position] for position in positions)}. "
            + (hint or "Give that name to one of them.")
        )
    return positions[0]


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """'Event Label' is 'eventlabel', and 'Onset (s)' is 'onset'."""
    return re.sub(
        r"[(\[](s|sec|seconds)[)\]]|[\W_]", "", unicodedata.normalize("NFKC", name).lower()
    )


def as_text_cell(text: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return f"'{text}" if re.match(r"'*[=+\-@\t\r]", text) else text


def from_text_cell(cell: str) -> str:
    return cell[1:] if re.match(r"'+[=+\-@\t\r]", cell) else cell
