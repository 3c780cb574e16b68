"""A report as Markdown. Users' text stays text."""

import re
from collections.abc import Sequence

from study.reporting.document import Document, Picture
from study.reporting.table import Table


def markdown(document: Document) -> str:
    blocks = [f"# {_text(document.title)}", _text(document.description)]
    blocks += [markdown_answer(document), _text(document.model)]
    for part in document.parts:
        blocks.append(f"## {_text(part.title)}")
        if isinstance(part, Picture):
            blocks.append(f"![{part.name}]({part.file_name})")
        else:
            blocks += [_table(part), _items(part.notes)]
        blocks.append(_text(part.caption))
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
    # An underscore within a word, and a bracket that opens no link, are plain as they stand.
    special = r"[\\`*|<>&$~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|^#"
    return re.sub(special, r"\\\g<0>", " ".join(text.splitlines()))
