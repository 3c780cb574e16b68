"""Writes batches to MLflow: in this process, or while a study trains in one of its own."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock

from sedcore.garbage import collect_rarely
from study.tracking.entry import Batch
from study.tracking.experiment import Experiment
from study.tracking.store import connect

if TYPE_CHECKING:
    from study.tracking.runs import Runs

GRACE_SECONDS = 5.0


class Reply(NamedTuple):
    error: str | None
    notices: list[str]


class Writer:
    """An experiment has one at a time. The next waits, also for that of a killed study."""

    def __init__(self, out: Path, study: str, *, report_only: bool = False) -> None:
        self._out, self._study, self._report_only = out, study, report_only
        self._turn = FileLock(out / "ledger" / "studies" / study / ".mlflow.lock")
        self._opened: tuple[Experiment, Runs] | None = None

    def write(self, batch: Batch | None) -> Reply:
        """Without a batch, it only gets ready."""
        notices: list[str] = []
        try:
            if batch is None:
                connect(self._out, notices.append)
                return Reply(None, notices)
            if self._opened is None:
                client = connect(self._out, notices.append)
                from study.tracking.runs import Runs

                self._turn.acquire()
                experiment = Experiment(client, self._out, self._study)
                self._opened = experiment, Runs(experiment, report_only=self._report_only)
            experiment, runs = self._opened
            experiment.describe(batch.view, batch.answer)
            runs.write(batch)
        except Exception as error:  # a server, a driver or a disk; none may stop the study
            self._opened = None
            first_line = str(error).strip().partition("\n")[0][:300]
            return Reply(f"{type(error).__name__}: {first_line}", notices)
        return Reply(None, notices)

    def close(self) -> None:
        if self._opened:
            with suppress(Exception):  # the next writer ends them too
                self._opened[1].end_trainings()
        self._turn.release(force=True)


class WriterProcess:
    """MLflow's import and its queries would otherwise share the driver's interpreter lock."""

    def __init__(self, out: Path, study: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, out, study],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the driver, whose end ends this one
        )

    def write(self, batch: Batch | None) -> Reply:
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump(batch, self._process.stdin)
            self._process.stdin.flush()
            return Reply(*pickle.load(self._process.stdout))
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return Reply("the process that writes to it has ended", [])

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(subprocess.TimeoutExpired, OSError):
            self._process.communicate(timeout=GRACE_SECONDS)
        self._process.kill()
        self._process.wait()


def _serve(writer: Writer) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    collect_rarely()
    with suppress(EOFError, OSError, pickle.UnpicklingError):  # the driver has ended
        while True:
            pickle.dump(tuple(writer.write(pickle.load(sys.stdin.buffer))), replies)
            replies.flush()
    writer.close()
    os._exit(0)  # the driver is waiting, and there is nothing to tear down


if __name__ == "__main__":
    _serve(Writer(Path(sys.argv[1]), sys.argv[2]))
