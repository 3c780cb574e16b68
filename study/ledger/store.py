"""The ledger's files under `--out`. Each is written whole or not at all."""

import errno
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from sedcore.errors import InputError, nearest
from sedcore.files import read_text, write_whole
from study.errors import StudyError
from study.ledger.manifest import Manifest, Memory, Stored
from study.ledger.record import RunRecord, refuse_later_format

StoredT = TypeVar("StoredT", bound=Stored)
RESERVED_NAMES = {"ledger", "models", "mlartifacts", "mlflow.db"}
FULL_DISK_RETRY_SECONDS = 2.0


def study_name(study: str | Path) -> str:
    """A study goes by its file's name."""
    path = Path(study)
    return path.stem if path.suffix.lower() in (".yaml", ".yml") else path.name


class Ledger:
    def __init__(self, out: Path, warn: Callable[[str], None] = lambda message: None) -> None:
        if out.exists() and not out.is_dir():
            raise InputError(f"--out {out} is a file. Name a folder.")
        self.out = out
        self.folder = out / "ledger"
        self._warn = warn
        self._records: dict[str, RunRecord] = {}
        self._index()

    def _index(self) -> None:
        self._codes: dict[str, set[str]] = defaultdict(set)
        for path in (self.folder / "runs").glob("*.parquet"):
            key, _, code = path.stem.partition("-")
            self._codes[key].add(code)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One writer at a time. The system frees the lock however its holder ends."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.folder / "lock", timeout=0).acquire()
        except Timeout:
            raise StudyError(
                f"Another sed-study is writing to {self.out}. Wait for it, or use another --out."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write to --out {self.out}: {error.strerror}.") from None
        with lock:
            self._index()
            yield

    # Runs

    def codes(self, key: str) -> set[str]:
        """The versions of the training code under which this run is on record."""
        return self._codes.get(key, set())

    def get(self, record_id: str) -> RunRecord | None:
        key, _, code = record_id.partition("-")
        if record_id not in self._records and code in self.codes(key):
            self._records[record_id] = RunRecord.read(self._record_path(record_id))
        return self._records.get(record_id)

    def add(self, record: RunRecord, model: bytes | None) -> None:
        if model is not None:
            self.write(self.model_path(record.id), model)
        self.write(self._record_path(record.id), record.to_parquet())
        self._records[record.id] = record
        self._codes[record.key].add(record.code)
        if record.is_final:
            self._checkpoint_path(record.id).unlink(missing_ok=True)

    def model_path(self, record_id: str) -> Path:
        return self.out / "models" / f"{record_id}.safetensors"

    def checkpoint(self, record_id: str) -> bytes | None:
        path = self._checkpoint_path(record_id)
        return path.read_bytes() if path.exists() else None

    def save_checkpoint(self, record_id: str, checkpoint: bytes) -> None:
        with suppress(OSError):  # the run goes on, and its earlier checkpoint still stands
            write_whole(self._checkpoint_path(record_id), checkpoint)

    def _record_path(self, record_id: str) -> Path:
        return self.folder / "runs" / f"{record_id}.parquet"

    def _checkpoint_path(self, record_id: str) -> Path:
        return self.folder / "checkpoints" / f"{record_id}.pt"

    # Studies

    def studies(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob("studies/*/manifest.json"))

    def manifest(self, study: str) -> Manifest:
        if study not in (known := self.studies()):
            hint = nearest(study, known) if known else "Run it first, or check --out."
            raise InputError(f"{self.out} holds no study '{study}'. {hint}")
        return self._load(study, Manifest)

    def memory(self, study: str) -> Memory:
        return self._load(study, Memory) if self._study_path(study, Memory).exists() else Memory()

    def save(self, study: str, stored: Stored) -> None:
        self.write(self._study_path(study, type(stored)), stored.model_dump_json())

    def _load(self, study: str, kind: type[StoredT]) -> StoredT:
        path = self._study_path(study, kind)
        try:
            content = json.loads(read_text(path))
            refuse_later_format(path, content["format_version"])
            return kind.model_validate(content)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Delete it, and run the study again.") from None

    def _study_path(self, study: str, kind: type[Stored]) -> Path:
        return self.folder / "studies" / study / f"{kind.__name__.lower()}.json"

    def write(self, path: Path, content: bytes | str) -> None:
        """Waits for room on a full disk: giving up would lose a finished run."""
        warned = False
        while True:
            try:
                return write_whole(path, content)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
            if not warned:
                warned = True
                self._warn(f"The disk of {self.out} is full. Free some space; the study waits.")
            time.sleep(FULL_DISK_RETRY_SECONDS)
