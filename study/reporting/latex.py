"""A report as LaTeX that pdflatex compiles. Users' text stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Sequence

from study.reporting.document import Document
from study.reporting.table import Table
from study.reporting.wording import sentences

NARROWEST_HEADING = 13
ROWS_PER_FLOAT = 36
COLUMN_LETTERS = 48
"""About as many fit across one column of a two-column paper."""
GAP_LETTERS = 2.5
FLOATS_IN_WAITING = 8
"""LaTeX gives up when too many wait for a page."""
SIGNS = {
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
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "→": r"$\rightarrow$",
    "µ": r"$\mu$",
    "λ": r"$\lambda$",
    "Δ": r"$\Delta$",
    "—": "---",
    "“": "``",
    "”": "''",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
}


def latex(document: Document) -> str:
    floats = [one for of_name in _floats(document, _in_full).values() for one in of_name]
    pages = [
        "\n\n".join(floats[start : start + FLOATS_IN_WAITING])
        for start in range(0, len(floats), FLOATS_IN_WAITING)
    ]
    lines = [
        r"\documentclass{article}",
        r"\usepackage{booktabs,graphicx}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\begin{document}",
        rf"\section*{{{_text(document.title)}}}",
        _text(sentences(*document.answer, *document.cautions)),
        "",
        "\n\n\\clearpage\n".join(pages),
        "",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"


def table_files(document: Document) -> dict[str, str]:
    """Each is for the `\\input` of a paper that loads booktabs and graphicx.

    The captions are short, and the report's own stands above them as a comment, for the author.
    """
    in_full = {table.name: _text(_in_full(table)) for table in document.tables}
    return {
        f"table-{name}.tex": "\n\n".join([_comment(in_full[name]), *floats]) + "\n"
        for name, floats in _floats(document, _for_a_paper).items()
    }


def _in_full(table: Table) -> str:
    return sentences(f"{table.title}.", *table.notes, table.caption, table.legend)


def _for_a_paper(table: Table) -> str:
    return sentences(f"{table.title}.", table.paper_caption)


def _comment(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="% ", subsequent_indent="% ")


def _floats(document: Document, caption: Callable[[Table], str]) -> dict[str, list[str]]:
    """By the table's name. A float cannot break across pages, so a long table takes several."""
    study = re.sub(r"[^A-Za-z0-9_.]+", "-", document.title).strip("-")
    floats: dict[str, list[str]] = {}
    for table in (part for part in document.parts if isinstance(part, Table)):
        of_name = floats.setdefault(table.name, [])
        for start in range(0, len(table.body), ROWS_PER_FLOAT):
            label = f"tab:{study}-{table.name}" + f"-{len(of_name) + 1}" * bool(of_name)
            rows = range(start, min(start + ROWS_PER_FLOAT, len(table.body)))
            of_name.append(_float(table, rows, label, caption(table)))
    return floats


def _float(table: Table, rows: range, label: str, caption: str) -> str:
    def cell(row: int, column: int) -> str:
        text = _text(table.body[row][column])
        return rf"\textbf{{{text}}}" if (row, column) in table.bold else text

    def line(cells: Sequence[str]) -> str:
        return f"    {' & '.join(cells)} \\\\"

    columns = range(len(table.header))
    alignment = "".join("l" if column in table.text_columns else "r" for column in columns)
    environment = "table*" if _is_wide(table) else "table"
    return "\n".join(
        [
            rf"\begin{{{environment}}}[htbp]",
            r"  \centering",
            rf"  \caption[]{{{_text(caption)}}}",
            rf"  \label{{{label}}}",
            r"  \smallskip\small",
            r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"  \begin{{tabular}}{{{alignment}}}",
            r"    \toprule",
            line([_heading(table, column, alignment[column]) for column in columns]),
            r"    \midrule",
            *(line([cell(row, column) for column in columns]) for row in rows),
            r"    \bottomrule",
            r"  \end{tabular}}",
            rf"\end{{{environment}}}",
        ]
    )


def _is_wide(table: Table) -> bool:
    widths = [
        max(map(len, [*_heading_lines(table, column), *(row[column] for row in table.body)]))
        for column in range(len(table.header))
    ]
    return sum(widths) + GAP_LETTERS * len(widths) > COLUMN_LETTERS


def _heading_lines(table: Table, column: int) -> list[str]:
    """Several where it is wider than its column, so that the table need not shrink."""
    width = max(NARROWEST_HEADING, *(len(row[column]) for row in table.body))
    return textwrap.wrap(table.header[column], width, break_long_words=False)


def _heading(table: Table, column: int, alignment: str) -> str:
    lines = _heading_lines(table, column)
    stacked = r"\\".join(map(_text, lines))
    if len(lines) < 2:
        return stacked
    return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"


def _text(text: str) -> str:
    return "".join(map(_sign, text))


def _sign(sign: str) -> str:
    """pdflatex stops at a letter that its fonts lack, so such a one is named by its code point."""
    if sign in SIGNS:
        return SIGNS[sign]
    if sign.isspace():
        return " "
    if " " <= sign <= "~" or ("À" <= sign <= "ÿ" and sign not in "ÐÞðþ"):
        return sign
    if "α" <= sign <= "ω" and sign not in "ος":
        return f"$\\{unicodedata.name(sign).split()[-1].lower()}$"
    return f"{{[}}U+{ord(sign):04X}{{]}}"
