"""The one reader of users' tables: labels, detections, frame scores and results."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sedcore.errors import InputError
from sedcore.files import read_text

SEPARATORS = "\t;,|"
HEADER_WITHIN_LINES = 30
NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}

Columns = Mapping[str, Sequence[str]]
"""Each wanted column, with the other names that it goes by."""


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    columns: dict[str, int]
    """The position of each wanted column."""
    records: list[tuple[int, list[str]]]
    has_decimal_points: bool

    def __iter__(self) -> Iterator["Row"]:
        return (Row(self, line, cells) for line, cells in self.records)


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
        text, column = self.cells[position], self.table.header[position]
        if self.table.has_decimal_points and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.error(
                f"{column} '{text}' may hold a decimal comma or a thousands separator. "
                "Write it with a decimal point, like the rest of the file."
            )
        try:
            value = float(text.replace(",", ".").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} must be a plain number such as 1.25, got '{text}'.")
        return value


def read_table(path: Path, *layouts: Columns) -> Table:
    """Finds a header with the columns of one of the `layouts`, and reads the rows below it."""
    lines = io.StringIO(unicodedata.normalize("NFC", read_text(path))).readlines()
    start, separator, columns = _find_header(path, lines, layouts)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    records = []
    try:
        header = [cell.strip() for cell in next(reader)]
        width = max(position for position, cell in enumerate(header) if cell) + 1
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells[width:]):
                raise InputError(
                    f"{path}, line {start + reader.line_num}: more cells than the header's "
                    f"{width}. Put quotes around values that contain {separator!r}."
                )
            if any(cells) and cells != header:
                records.append((start + reader.line_num, (cells + [""] * width)[:width]))
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start + reader.line_num}: {error}. Check the quotes up to there."
        ) from None
    has_points = any(re.fullmatch(r"\d+\.\d+", cell) for _, cells in records for cell in cells)
    return Table(path, header[:width], columns, records, has_points)


def _find_header(
    path: Path, lines: list[str], layouts: Sequence[Columns]
) -> tuple[int, str, dict[str, int]]:
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for layout in layouts:
            for separator in SEPARATORS:
                cells = next(csv.reader([line[:10_000]], delimiter=separator), [])
                names = [_plain(cell) for cell in cells]
                found = {wanted: _positions(names, wanted, layout[wanted]) for wanted in layout}
                if not all(found.values()):
                    continue
                for wanted, positions in found.items():
                    if len(positions) > 1:
                        raise InputError(
                            f"{path}, line {index + 1}: several columns could be "
                            f"'{wanted}'. Give that name to one of them."
                        )
                return index, separator, {wanted: at[0] for wanted, at in found.items()}
    needed = " or ".join(f"({', '.join(layout)})" for layout in layouts)
    first = next((line.strip()[:80] for line in lines if line.strip()), None)
    seen = f"Its first line is {first!r}." if first else "It is empty."
    raise InputError(
        f"{path} needs a header with the columns {needed}, "
        f"separated by tabs, commas or semicolons. {seen}"
    )


def _positions(names: list[str], wanted: str, aliases: Sequence[str]) -> list[int]:
    exact = [position for position, name in enumerate(names) if name == _plain(wanted)]
    return exact or [position for position, name in enumerate(names) if name in aliases]


def _plain(name: str) -> str:
    """'Event Label' is 'eventlabel', and 'Onset (s)' is 'onset'."""
    return re.sub(r"[(\[](s|sec|seconds)[)\]]|[\W_]", "", name.lower())


def as_text_cell(text: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return f"'{text}" if re.match(r"'*[=+\-@\t\r]", text) else text


def from_text_cell(cell: str) -> str:
    return cell[1:] if re.match(r"'+[=+\-@\t\r]", cell) else cell
