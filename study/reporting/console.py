"""A report's words and tables on a terminal of any width."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from study.reporting.table import Table
from study.reporting.wording import sentences

VERDICT_STYLES = {"better": "bold green", "worse": "bold red", "equivalent": "bold cyan"}
PROSE_WIDTH = 100
GAP = 2
NARROWEST_HEADING = 10
NARROWEST_TEXT = 20


def print_prose(console: Console, text: str, style: str = "") -> None:
    """In a file or a pipe, a paragraph is one line."""
    width = min(console.width, PROSE_WIDTH) if console.is_terminal else console.width
    lines = Text(text).wrap(console, width)
    console.print("\n".join(line.plain.rstrip() for line in lines), style=style, soft_wrap=True)


def print_table(console: Console, table: Table) -> None:
    console.print(f"\n{table.title}", style="bold")
    widths = [max(map(cell_len, column)) for column in zip(table.header, *table.body, strict=True)]
    if _across(widths) > console.width:
        widths = _narrowed(table, console.width)
    for number, columns in enumerate(column_blocks(widths, table.key_columns, console.width)):
        lines = _block(console, table, {column: widths[column] for column in columns})
        console.print(Text("\n").join([Text()] * bool(number) + lines), soft_wrap=True)
    for note in table.notes:
        print_prose(console, note)
    shows_bold = console.color_system is not None
    if caption := sentences(table.caption, table.legend * shows_bold):
        print_prose(console, caption, "dim")


def column_blocks(widths: Sequence[int], keys: int, room: int) -> list[list[int]]:
    """Columns that do not fit go to a further block, which repeats the first `keys`."""
    blocks = [list(range(min(keys + 1, len(widths))))]
    for column in range(keys + 1, len(widths)):
        if _across([widths[other] for other in [*blocks[-1], column]]) > room:
            blocks.append(list(range(keys)))
        blocks[-1].append(column)
    return blocks


def _across(widths: Sequence[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)


def _narrowed(table: Table, room: int) -> list[int]:
    """Headings wrap, and so does text that would not fit beside the keys. Numbers never do."""
    widths: list[int] = []
    for column, (heading, *cells) in enumerate(zip(table.header, *table.body, strict=True)):
        least = min(cell_len(heading), NARROWEST_HEADING)
        width = max([least, *map(cell_len, heading.split()), *map(cell_len, cells)])
        if column < table.key_columns:
            width = min(width, max(NARROWEST_TEXT, room // (table.key_columns + 1)))
        elif column in table.text_columns:
            is_last = column == len(table.header) - 1
            taken = _across([*(widths if is_last else widths[: table.key_columns]), 0])
            width = min(width, max(NARROWEST_TEXT, room - taken))
        widths.append(width)
    return widths


def _block(console: Console, table: Table, widths: dict[int, int]) -> list[Text]:
    def cell(text: str, column: int, style: str) -> list[Text]:
        lines = [Text(text)]
        if cell_len(text) > widths[column] or "\n" in text:
            lines = list(lines[0].wrap(console, widths[column]))
        for line in lines:
            line.rstrip()
            line.stylize(style)
            line.align("left" if column in table.text_columns else "right", widths[column])
        return lines

    def row(cells: list[list[Text]], *, at_bottom: bool = False) -> list[Text]:
        height = max(map(len, cells))
        for lines, width in zip(cells, widths.values(), strict=True):
            at = 0 if at_bottom else len(lines)
            lines[at:at] = [Text(" " * width)] * (height - len(lines))
        joined = [Text(" " * GAP).join(pieces) for pieces in zip(*cells, strict=True)]
        for line in joined:
            line.rstrip()
        return joined

    def style(number: int, column: int) -> str:
        if column in table.verdict_columns:
            return VERDICT_STYLES.get(table.body[number][column], "")
        return "bold" if (number, column) in table.bold else ""

    lines = row([cell(table.header[column], column, "") for column in widths], at_bottom=True)
    lines.append(Text("─" * _across([*widths.values()])))
    for number, texts in enumerate(table.body):
        lines += row([cell(texts[column], column, style(number, column)) for column in widths])
    return lines
