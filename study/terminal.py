"""What the user sees: data on stdout, progress and messages on stderr."""

import shlex
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar
from rich.text import Text

from study.execution.progress import Progress
from study.reporting.console import print_prose, print_table
from study.reporting.document import Document
from study.reporting.table import Table
from study.reporting.wording import duration

T = TypeVar("T")
LOG_EVERY_SECONDS = 15
SECONDS_BEFORE_AN_ESTIMATE = 5


def _console(*, stderr: bool) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:  # a file or a pipe has no edge to wrap at
        console.width = 10_000
    return console


def say(message: str, style: str | None = None) -> None:
    _console(stderr=True).print(message, style=style, soft_wrap=True)


def print_tables(tables: Sequence[Table]) -> None:
    console = _console(stderr=False)
    for table in tables:
        print_table(console, table)


def print_document(document: Document) -> None:
    console = _console(stderr=False)
    for sentence in document.answer:
        print_prose(console, sentence, "bold")
    for caution in document.cautions:
        print_prose(console, caution, "yellow")
    print_tables([part for part in document.parts if isinstance(part, Table)])


def print_rows(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Plain aligned columns, which take no time to lay out however many rows there are."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def command(*words: object, out: Path | None = None) -> str:
    """A line to paste into a shell."""
    option = [] if out in (None, Path("results")) else ["--out", out]
    return shlex.join(map(str, ["sed-study", *words, *option]))


class TerminalWatcher(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._console = _console(stderr=True)
        self._bar: Bar | None = None
        self._start: tuple[float, float] | None = None
        self._logged = time.monotonic()

    def fact(self, label: str, text: str) -> None:
        self._console.print(Text.assemble((f"{label:<10}", "bold"), text), soft_wrap=True)

    def warn(self, message: str) -> None:
        self._console.print(message, style="yellow", soft_wrap=True)

    def track(self, items: Iterable[T], total: int, description: str) -> Iterable[T]:
        if not self._console.is_terminal:
            self._console.print(f"{description} ({total:,})")
            yield from items
            return
        columns = TextColumn(description), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        with Bar(*columns, console=self._console, transient=True, redirect_stdout=False) as bar:
            yield from bar.track(items, total)

    def tick(self) -> None:
        now, work = time.monotonic(), self.work
        if self._start is None and self.has_begun:  # the workers' start-up does not recur
            self._start = now, work
        started, work_then = self._start or (now, work)
        text = f"{self.done}/{self.total} runs"
        if work > work_then and now - started > SECONDS_BEFORE_AN_ESTIMATE:
            left = (now - started) * (self.total - work) / (work - work_then)
            text += f", about {duration(left)} left"
        if not self._console.is_terminal:
            if now - self._logged >= LOG_EVERY_SECONDS:
                self._logged = now
                self.fact("Training", text)
            return
        if self._bar is None:
            columns = TextColumn("[bold]Training "), BarColumn(), TextColumn("{task.description}")
            self._bar = Bar(*columns, console=self._console, transient=True, refresh_per_second=2)
            self._bar.add_task(text)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=text, completed=work, total=self.total)

    def training_ended(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
