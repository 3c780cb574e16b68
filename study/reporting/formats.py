"""Tables as Markdown, LaTeX and CSV. In each, users' text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from sedcore.data.tables import as_text_cell
from study.reporting.table import Table

LATEX_ROWS_PER_TABLE = 40
LATEX_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*-"},  # a row must not begin with an option, nor -- join
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "×": r"$\times$",
}


def markdown(title: str, tables: Sequence[Table]) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = [f"# {_markdown_text(title)}"]
    for table in tables:
        rule = [":--" if i in table.text_columns else "--:" for i in range(len(table.header))]
        header, *body = ([_markdown_text(c) for c in row] for row in [table.header, *table.body])
        blocks += [f"## {_markdown_text(table.title)}", "\n".join(map(line, [header, rule, *body]))]
        blocks += [_markdown_text(table.caption)] if table.caption else []
    return "\n\n".join(blocks) + "\n"


def _markdown_text(text: str) -> str:
    # An underscore within a word, and a bracket that opens no link, are plain as they stand.
    special = r"[\\`*|<>&$~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])|^#"
    return re.sub(special, r"\\\g<0>", " ".join(text.splitlines()))


def latex(title: str, tables: Sequence[Table]) -> str:
    """A document that compiles, whose tables paste into any other with booktabs and graphicx."""
    preamble = [
        r"\documentclass{article}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
        rf"\section*{{{_latex_text(title)}}}",
    ]
    floats = [
        _latex_table(table, table.body[start : start + LATEX_ROWS_PER_TABLE])
        for table in tables
        for start in range(0, len(table.body), LATEX_ROWS_PER_TABLE)
    ]
    # LaTeX gives up when too many floats wait.
    pages = ["\n\n".join(floats[start : start + 8]) for start in range(0, len(floats), 8)]
    return "\n".join([*preamble, "", "\n\n\\clearpage\n".join(pages), "", r"\end{document}", ""])


def _latex_table(table: Table, body: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"    {' & '.join(map(_latex_text, cells))} \\\\"

    columns = "".join("l" if i in table.text_columns else "r" for i in range(len(table.header)))
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"  \centering",
            rf"  \caption[]{{{_latex_text(f'{table.title}. {table.caption}'.strip())}}}",
            r"  \smallskip",
            r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"  \begin{{tabular}}{{{columns}}}",
            r"    \toprule",
            line(table.header),
            r"    \midrule",
            *map(line, body),
            r"    \bottomrule",
            r"  \end{tabular}}",
            r"\end{table}",
        ]
    )


def _latex_text(text: str) -> str:
    return "".join(map(_latex_sign, text))


def _latex_sign(sign: str) -> str:
    """pdflatex stops at a letter that its fonts lack, so such a one is named by its code point."""
    if sign in LATEX_SIGNS:
        return LATEX_SIGNS[sign]
    if sign.isspace():
        return " "
    if " " <= sign <= "~" or ("À" <= sign <= "ÿ" and sign not in "ÐÞðþ"):
        return sign
    if "α" <= sign <= "ω" and sign not in "οςλ":
        return f"$\\{unicodedata.name(sign).split()[-1].lower()}$"
    return r"$\lambda$" if sign == "λ" else f"{{[}}U+{ord(sign):04X}{{]}}"


def csv_text(records: Sequence[dict[str, Any]], columns: Sequence[str] = ()) -> str:
    columns = list(dict.fromkeys([*columns, *(column for row in records for column in row)]))
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    rows: list[Sequence[Any]] = [[record.get(column) for column in columns] for record in records]
    for row in [columns, *rows]:
        writer.writerow(as_text_cell(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()


DOCUMENTS: dict[str, Callable[[str, Sequence[Table]], str]] = {"md": markdown, "tex": latex}
"""By file suffix. A new format is a function and an entry here."""
