"""Where everything lies under `--out`. This imports little, so that `status` is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout

from sedcore.errors import InputError, nearest
from study.errors import StudyError
from study.ledger.names import RecordId

Kind = Literal["evaluations", "checkpoints", "head_starts", "ensembles"]
RESERVED_NAMES = {"ledger", "models", "mlartifacts", "mlflow.db", "program-runs"}
ARCHIVE_MARK = "@"
"""`gl_gamma@1` holds the results that `gl_gamma` had before it changed."""
GLANCE_SECONDS = 2.0
"""Longer than `is_running` holds a study's lock."""


def study_name(study: str | Path) -> str:
    """A study goes by its file's name."""
    path = Path(study)
    return path.stem if path.suffix.lower() in (".yaml", ".yml") else path.name


class Layout:
    def __init__(self, out: Path) -> None:
        if out.exists() and not out.is_dir():
            raise InputError(f"--out {out} is a file. Name a folder.")
        self.out = out
        self.folder = out / "ledger"

    def record_path(self, record: RecordId) -> Path:
        return self.folder / "runs" / f"{record}.parquet"

    def model_path(self, record: RecordId) -> Path:
        return self.out / "models" / f"{record}.safetensors"

    def outputs_path(self, record: RecordId) -> Path:
        return self.folder / "outputs" / f"{record}.zip"

    def program_folder(self, record: RecordId) -> Path:
        return self.out / "program-runs" / str(record)

    def piece_path(self, kind: Kind, key: object) -> Path:
        return self.folder / kind / f"{key}.zip"

    def study_path(self, study: str, name: str) -> Path:
        return self.folder / "studies" / study / name

    def studies(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob("studies/*/manifest.json"))

    def unknown(self, study: str) -> InputError:
        if self.is_running(study):
            return InputError(f"{study} is running, and has no results yet. Try `status`.")
        known = self.studies()
        hint = nearest(study, known) if known else "Run it first, or check --out."
        return InputError(f"{self.out} holds no study '{study}'. {hint}")

    # The system frees a lock however its holder ends.

    @contextmanager
    def locked(self, study: str) -> Iterator[None]:
        """Held while the study runs. Other studies may use the same folder meanwhile."""
        try:
            lock = self._lock(self.study_path(study, "running")).acquire(GLANCE_SECONDS)
        except Timeout:
            raise StudyError(
                f"{study} is already running in {self.out}. "
                f"`sed-study status {study}` shows how far it is."
            ) from None
        with lock:
            yield

    def is_running(self, study: str) -> bool:
        path = self.study_path(study, "running")
        try:
            if path.exists():
                with FileLock(path, timeout=0):
                    return False
        except Timeout:
            return True
        except OSError:  # another user's results, or a read-only copy
            return False
        return False

    def publishing(self, study: str) -> BaseFileLock:
        """Held while the study's folder of reports is written or moved."""
        return self._lock(self.study_path(study, "publishing"))

    def claim(self, work: str) -> BaseFileLock | None:
        """Held while a piece of work is done. None if another study is doing it."""
        lock = self._lock(self.folder / "claims" / work)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            return None
        return lock

    def _lock(self, path: Path) -> BaseFileLock:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to --out {self.out}: {error.strerror}.") from None
        return FileLock(path)
