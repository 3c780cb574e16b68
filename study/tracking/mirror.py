"""Copies the ledger to MLflow in the background, so that MLflow never holds up or loses a run."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Self

from study.execution.watcher import Watcher
from study.ledger.results import Results
from study.ledger.run import Run
from study.ledger.store import Ledger
from study.terminal import say
from study.tracking.database import Database
from study.tracking.entries import Entries
from study.tracking.entry import Batch, Entry, lacks_nothing
from study.tracking.progress import Progress
from study.tracking.store import NO_OUTSIDE_CONTACT, set_defaults, users_uri
from study.tracking.view import opening_view
from study.tracking.writer import GRACE_SECONDS, Writer, WriterProcess

if TYPE_CHECKING:
    from study.planning.lookup import PlannedRun
    from study.planning.plan import Plan
    from trainables.messages import Report

PAUSE_SECONDS = 1.0
PAUSE_AFTER_AN_ERROR_SECONDS = 60.0


class Mirror(Watcher):
    def __init__(self, ledger: Ledger, study: str) -> None:
        self._ledger, self._study = ledger, study
        self._progress = Progress(ledger)
        self._process: WriterProcess | None = None
        self._feeder = Thread(target=self._feed, daemon=True)
        self._stopping = Event()
        self._is_ready = False

    def __enter__(self) -> Self:
        set_defaults(NO_OUTSIDE_CONTACT)  # Tune imports MLflow too, and it reads these on import
        if self._study not in self._ledger.studies():  # so there will be something to write
            self._start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        if self._process:
            self._feeder.join(GRACE_SECONDS if self._is_ready else 0)
            if self._feeder.is_alive():
                self._process.kill()
                self._feeder.join()
            self._process.close()

    def planned(self, plan: "Plan") -> None:
        self._progress.planned(plan)
        if plan.work:
            self._start()

    def run_began(self, planned: "PlannedRun") -> None:
        self._progress.began(planned)

    def run_reported(self, planned: "PlannedRun", report: "Report") -> None:
        self._progress.reported(planned, report)

    def run_ended(self, planned: "PlannedRun", run: Run | None) -> None:
        if run is not None:
            self._progress.ended(run)

    def complete(self, results: Results, files: Sequence[Path], answer: str = "") -> str | None:
        """Adds whatever MLflow lacks, and waits. Returns what went wrong, if anything did."""
        of_study = Entries(results.manifest, results.ledger)
        entries = [*of_study.of_runs(results.runs), report := of_study.report(files, answer)]
        batch = Batch(
            opening_view(results.manifest), entries, is_whole=True, answer=report.description
        )
        if self._process:
            self._stopping.set()
            self._feeder.join()
            # It knows MLflow as it left it, so it would not see what was deleted since.
            if self._write(self._process, batch) is None and (users_uri() or self._has(entries)):
                return None
            self._process.close()
            self._process = None
        elif self._has(entries):
            return None
        if report_only := self._has(entries[:-1]):  # MLflow is slow to list thousands of runs
            batch = replace(batch, entries=[report], is_whole=False)
        with closing(Writer(self._ledger.out, self._study, report_only=report_only)) as writer:
            return self._write(writer, batch)

    def is_complete(self, results: Results) -> bool:
        """Whether the folder's own database has all these runs, and a report."""
        return self._has(Entries(results.manifest, results.ledger).of_runs(results.runs))

    def _has(self, entries: Sequence[Entry]) -> bool:
        try:
            runs = [] if users_uri() else Database(self._ledger.out).runs(self._study)
            return lacks_nothing(runs, entries)
        except (sqlite3.Error, OSError):  # writing will meet it again, and say what it is
            return False

    def _start(self) -> None:
        if self._process is None and not self._stopping.is_set():
            self._process = WriterProcess(self._ledger.out, self._study)
            self._feeder.start()

    def _feed(self) -> None:
        assert self._process is not None
        pause = PAUSE_AFTER_AN_ERROR_SECONDS if self._write(self._process, None) else 0.0
        self._is_ready = True
        while not self._stopping.wait(pause):
            pause = PAUSE_SECONDS
            if (batch := self._progress.news()) and self._write(self._process, batch):
                self._progress.forget()
                pause = PAUSE_AFTER_AN_ERROR_SECONDS

    @staticmethod
    def _write(writer: Writer | WriterProcess, batch: Batch | None) -> str | None:
        error, notices = writer.write(batch)
        for notice in notices:
            say(notice)
        return error
