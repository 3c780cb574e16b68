"""The text formats that a report or `compare` can be written in."""

import csv
import io
from collections.abc import Callable, Sequence
from typing import Any

from sedcore.data.tables import as_text_cell
from study.reporting.document import Document
from study.reporting.latex import latex
from study.reporting.markdown import markdown

DOCUMENTS: dict[str, Callable[[Document], str]] = {"md": markdown, "tex": latex}
"""By file suffix. A new format is a function and an entry here."""


def csv_text(records: Sequence[dict[str, Any]], columns: Sequence[str] = ()) -> str:
    columns = list(dict.fromkeys([*columns, *(column for row in records for column in row)]))
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    rows: list[Sequence[Any]] = [[record.get(column) for column in columns] for record in records]
    for row in [columns, *rows]:
        writer.writerow(as_text_cell(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()
