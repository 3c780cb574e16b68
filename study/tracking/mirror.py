"""Copies the ledger to MLflow in the background, so that MLflow never holds up or loses a run."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Self

from study.execution.watcher import Watcher
from study.ledger.results import Results
from study.ledger.run import Run
from study.ledger.store import Ledger
from study.tracking.store import artifact_folder, connect, users_uri

if TYPE_CHECKING:
    from study.tracking.experiment import Experiment


class Mirror(Watcher):
    def __init__(self, ledger: Ledger, study: str) -> None:
        self._ledger, self._study = ledger, study
        self._writer = ThreadPoolExecutor(1)
        self._experiments: dict[str, Experiment] = {}
        self._error: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._writer.shutdown(cancel_futures=True)

    def run_ended(self, planned: object, run: Run | None) -> None:
        if run is not None:
            self.add(self._study, run)

    def add(self, study: str, run: Run) -> None:
        self._writer.submit(self._attempt, study, lambda experiment: experiment.add_seed(run))

    def complete(self, results: Results, files: Sequence[Path], answer: str = "") -> str | None:
        """Adds whatever MLflow lacks, and waits. Returns what went wrong, if anything did."""
        study = results.manifest.name
        self._writer.submit(self._forget_error)
        for run in results.runs:
            self.add(study, run)
        last = self._writer.submit(self._attempt, study, lambda e: e.add_summaries(results, files))
        last.result()
        return self._error

    def _forget_error(self) -> None:
        self._error = None

    def _attempt(self, study: str, write: Callable[["Experiment"], None]) -> None:
        if self._error:
            return
        try:
            write(self._experiment(study))
        except Exception as error:  # a server, a driver or a disk; none may stop the study
            self._error = (
                f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}"
            )
            self._experiments.clear()

    def _experiment(self, study: str) -> "Experiment":
        if study not in self._experiments:
            client = connect(self._ledger.out)
            from study.tracking.experiment import Experiment

            is_server = (users_uri() or "").startswith(("http", "databricks"))
            artifacts = None if is_server else artifact_folder(self._ledger.out)
            self._experiments[study] = Experiment(client, study, artifacts)
        return self._experiments[study]
