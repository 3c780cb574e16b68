"""Which column of a label table plays which role, and what the lesser roles do to a row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from sedcore.data.label_formats import EVENT, FORMATS
from sedcore.data.names import clip_name
from sedcore.data.tables import (
    HEADER_WITHIN_LINES,
    SEPARATORS,
    Columns,
    Heading,
    Row,
    Table,
    cells_of,
    no_column,
    plain,
    read_table,
)
from sedcore.errors import InputError, counted, nearest

Chosen = Mapping[str, str]
"""The user's name for the column of each role. An empty name means that no column plays it."""

OPTIONAL_ROLES = ("confidence", "presence", "recording", "split", "file_offset")
ROLES = ("filename", *EVENT, *OPTIONAL_ROLES)
ROLE_SPELLINGS = {"file": "filename", "event_label": "label", "event_labels": "label"}
HINT = (
    "Name the column with --column ROLE=NAME, or in corpus.yaml with 'columns: {ROLE: NAME}'. "
    f"The roles are {', '.join(ROLES)}."
)
LEAST_CONFIDENCE = 0.5
PRESENT = {"present", "true", "yes", "y", "1", "1.0", "pos", "positive"}
ABSENT = {"notpresent", "absent", "false", "no", "n", "0", "0.0", "neg", "negative"}
CLIP_HEADING = re.compile(
    "(audio|clip|file|rec|sample|sound|track|video|wav|yt)(file|id|name|path)*"
)
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def parse_columns(assignments: Iterable[str]) -> dict[str, str]:
    """From the values of --column."""
    pairs = [assignment.partition("=") for assignment in assignments]
    for role, equals, _ in pairs:
        if not equals:
            raise InputError(f"--column takes ROLE=NAME, such as label=Species, got '{role}'.")
    return checked_columns({role: name for role, _, name in pairs}, "--column")


def checked_columns(names: Mapping[str, object], place: str) -> dict[str, str]:
    chosen = {}
    for spelling, name in names.items():
        role = ROLE_SPELLINGS.get(spelling, spelling)
        if role not in ROLES:
            raise InputError(f"{place}: unknown role '{role}'. {nearest(str(role), ROLES)}")
        chosen[role] = "" if name is None else str(name).strip()
        if not chosen[role] and role in EVENT:
            raise InputError(f"{place}: {role} needs the name of a column.")
    return chosen


def read_event_table(path: Path, chosen: Chosen) -> Table:
    """With the columns onset, offset and label, and whichever other roles it has."""
    times = [
        {role: known.headings[role] for role in ("onset", "offset")}
        for known in FORMATS
        if "onset" in known.headings
    ]
    any_times = {role: [name for layout in times for name in layout[role]] for role in times[0]}
    table = read_table(path, *times, any_times, chosen=chosen, hint=HINT, headerless=_by_shape)
    table = _with_roles(table, chosen, ROLES)
    if not table.records:  # Raven leaves out the column of labels where there are none
        return table
    if "label" not in table.columns:
        raise no_column(path, table.header, ["label"], HINT)
    if "filename" not in table.columns and chosen.get("filename") != "" and _names_clips(table):
        raise no_column(path, table.header, ["filename"], HINT)
    for known in FORMATS:
        table = known.tidy(table)
    return table


def _names_clips(table: Table) -> bool:
    """Whether a column that has no role seems to tell several clips apart."""
    for position, heading in enumerate(table.header):
        values = {row.cells[position] for row in table} - {""}
        if position in table.columns.values() or len(values) < 2:
            continue
        if CLIP_HEADING.fullmatch(plain(heading)) or all(clip_name(v) != v for v in values):
            return True
    return False


def read_clip_table(path: Path, chosen: Chosen, others: Columns) -> Table:
    """With the column filename and the `others`, and whichever optional roles it has."""
    layouts = [
        {"filename": known.headings["filename"], **others}
        for known in FORMATS
        if "filename" in known.headings
    ]
    named = {**chosen, "event_labels": chosen["label"]} if "label" in chosen else chosen
    return _with_roles(read_table(path, *layouts, chosen=named, hint=HINT), chosen, OPTIONAL_ROLES)


def _with_roles(table: Table, chosen: Chosen, roles: Iterable[str]) -> Table:
    columns = dict(table.columns)
    for role in roles:
        if role not in columns and (position := _column_of(table, role, chosen)) is not None:
            columns[role] = position
    return replace(table, columns={r: at for r, at in columns.items() if chosen.get(r) != ""})


def _column_of(table: Table, role: str, chosen: Chosen) -> int | None:
    if chosen.get(role) == "":
        return None
    if role in chosen and (position := table.find(chosen[role])) is not None:
        return position
    present = set(map(plain, table.header))
    for known in FORMATS:
        if present.intersection(names := known.headings.get(role, ())):
            return table.find("event_label" if role == "label" else role, names, HINT)
    return None


def _by_shape(lines: list[str]) -> Heading | None:
    """Knows a file without a header by where its numbers stand. An empty one has no events."""
    if not any(line.strip() for line in lines):
        return _positional(0, "\t", EVENT)
    for separator in SEPARATORS:
        rows = [cells_of(line, separator) for line in lines]
        first = next((index for index, cells in enumerate(rows) if not _is_title(cells)), 0)
        shapes = [_shape(cells) for cells in rows[first:] if cells and not _is_bare_clip(cells)]
        if first >= HEADER_WITHIN_LINES or not shapes or "n" not in shapes[0]:
            continue  # a line without a number is a header, though not a known one
        for shape, known in product(shapes[:HEADER_WITHIN_LINES], FORMATS):
            for pattern, roles in known.shapes.items():
                if re.fullmatch(pattern, shape):
                    return _positional(first, separator, roles)
    return None


def _positional(first_row: int, separator: str, roles: Sequence[str]) -> Heading:
    columns = {role: position for position, role in enumerate(roles) if role in ROLES}
    return Heading(first_row, separator, list(roles), columns)


def _shape(cells: list[str]) -> str:
    return "".join("n" if NUMBER.fullmatch(cell) else "t" for cell in cells)


def _is_bare_clip(cells: list[str]) -> bool:
    """A clip without events: its name, and perhaps its scene."""
    return len(cells) <= 2 and clip_name(cells[0]) != cells[0]


def _is_title(cells: list[str]) -> bool:
    if not any(cells):
        return True
    starts_with_number = NUMBER.fullmatch(cells[0].partition(" ")[0])
    is_remark = len(cells) == 1 or cells[0].startswith("#") or cells[0].endswith(":")
    return is_remark and not starts_with_number and not _is_bare_clip(cells)


def is_absent(row: Row) -> bool:
    """Whether the row says that its class does not sound."""
    if "presence" not in row.table.columns:
        return False
    word = re.sub("[ _-]", "", row.text("presence").lower())
    if word not in PRESENT | ABSENT:
        raise row.error(
            f"'{row.text('presence')}' says neither present nor absent. Write one of those, "
            f"or {_ignoring('presence')}."
        )
    return word in ABSENT


def is_doubtful(row: Row, least: float = LEAST_CONFIDENCE) -> bool:
    if not least or "confidence" not in row.table.columns or row.is_blank("confidence"):
        return False
    text = row.text("confidence")
    if not NUMBER.fullmatch(text) or not 0 <= row.number("confidence") <= 1:
        raise row.error(
            f"the confidence '{text}' is no number from 0 to 1. Rescale the column, "
            f"or {_ignoring('confidence')}. For detections alone, evaluate has --threshold 0."
        )
    return row.number("confidence") < least


def doubtful_note(path: Path, rows: int, least: float = LEAST_CONFIDENCE) -> list[str]:
    note = f"{path}: {counted(rows, 'row')} with a confidence under {least:g} left out."
    return [note] if rows else []


def _ignoring(role: str) -> str:
    return f"keep every row with --column {role}= (in corpus.yaml, 'columns: {{{role}: null}}')"
