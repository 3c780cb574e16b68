"""A report as LaTeX that pdflatex compiles. Users' text stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from study.reporting.document import Document
from study.reporting.table import Table
from study.reporting.wording import sentences

NARROWEST_HEADING = 13
ROWS_PER_FLOAT = 36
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
    floats = [one for of_name in _floats(document).values() for one in of_name]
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
    """Each is for the `\\input` of a paper that loads booktabs and graphicx."""
    return {
        f"table-{name}.tex": "\n\n".join(floats) + "\n"
        for name, floats in _floats(document).items()
    }


def _floats(document: Document) -> dict[str, list[str]]:
    """By the table's name. A float cannot break across pages, so a long table takes several."""
    study = re.sub(r"[^A-Za-z0-9_.]+", "-", document.title).strip("-")
    floats: dict[str, list[str]] = {}
    for table in (part for part in document.parts if isinstance(part, Table)):
        of_name = floats.setdefault(table.name, [])
        for start in range(0, len(table.body), ROWS_PER_FLOAT):
            label = f"tab:{study}-{table.name}" + f"-{len(of_name) + 1}" * bool(of_name)
            rows = range(start, min(start + ROWS_PER_FLOAT, len(table.body)))
            of_name.append(_float(table, rows, label))
    return floats


def _float(table: Table, rows: range, label: str) -> str:
    def cell(row: int, column: int) -> str:
        text = _text(table.body[row][column])
        return rf"\textbf{{{text}}}" if (row, column) in table.bold else text

    def line(cells: Sequence[str]) -> str:
        return f"    {' & '.join(cells)} \\\\"

    columns = range(len(table.header))
    alignment = "".join("l" if column in table.text_columns else "r" for column in columns)
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"  \centering",
            rf"  \caption[]{{{_text(sentences(f'{table.title}.', *table.notes, table.caption))}}}",
            rf"  \label{{{label}}}",
            r"  \smallskip",
            r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"  \begin{{tabular}}{{{alignment}}}",
            r"    \toprule",
            line([_heading(table, column, alignment[column]) for column in columns]),
            r"    \midrule",
            *(line([cell(row, column) for column in columns]) for row in rows),
            r"    \bottomrule",
            r"  \end{tabular}}",
            r"\end{table}",
        ]
    )


def _heading(table: Table, column: int, alignment: str) -> str:
    """On several lines where it is wider than its column, so that the table need not shrink."""
    width = max(NARROWEST_HEADING, *(len(row[column]) for row in table.body))
    lines = textwrap.wrap(table.header[column], width, break_long_words=False)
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
