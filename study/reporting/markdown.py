"""A report as Markdown. Users' text stays text."""

import re
from collections.abc import Sequence

from study.reporting.document import Document, Picture
from study.reporting.table import Table
from study.reporting.wording import sentences

ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "$": "&#36;"}
"""MLflow's Markdown would show a backslash before these."""


def markdown(document: Document) -> str:
    blocks = [f"# {_text(document.title)}", _text(document.description)]
    blocks += [markdown_answer(document), _text(document.model)]
    for part in document.parts:
        blocks.append(f"## {_text(part.title)}")
        if isinstance(part, Picture):
            blocks += [f"![{part.name}]({part.file_name})", _text(part.caption)]
        else:
            blocks += [
                _table(part),
                _items(part.notes),
                _text(sentences(part.caption, part.legend)),
            ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def markdown_answer(document: Document) -> str:
    return f"{_text(' '.join(document.answer))}\n\n{_items(document.cautions)}".strip()


def _table(table: Table) -> str:
    rule = [":--" if i in table.text_columns else "--:" for i in range(len(table.header))]
    body = [[_text(cell) for cell in row] for row in table.body]
    for row, column in table.bold:
        body[row][column] = f"**{body[row][column]}**"
    return "\n".join(f"| {' | '.join(row)} |" for row in [[*map(_text, table.header)], rule, *body])


def _items(texts: Sequence[str]) -> str:
    return "\n".join(f"- {_text(text)}" for text in texts)


def _text(text: str) -> str:
    """Only what would be markup is escaped, since MLflow also shows a description as it is."""
    special = (
        r"[\\`*|$~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])"
        r"|^ *[#>]|<(?=[A-Za-z/!?])|&(?=#?\w+;)"
    )
    return re.sub(special, _escaped, " ".join(text.splitlines()))


def _escaped(match: re.Match[str]) -> str:
    sign = match[0].lstrip()
    return ENTITIES.get(sign, f"\\{sign}")
