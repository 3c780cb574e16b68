"""Writing the store. Each file is written whole or not at all."""

import errno
import itertools
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sedcore.archives import pack
from sedcore.files import write_whole
from sedcore.scoring.metrics import Scores
from study.ledger.evaluation import evaluation_files
from study.ledger.layout import ARCHIVE_MARK, Kind
from study.ledger.manifest import Manifest, Stored
from study.ledger.names import RecordId
from study.ledger.record import RunRecord
from study.ledger.snapshot import ANALYSIS, Snapshot
from study.statistics.history import Analysis

FULL_DISK_RETRY_SECONDS = 2.0


class Ledger(Snapshot):
    def __init__(self, out: Path, warn: Callable[[str], None] = lambda message: None) -> None:
        super().__init__(out)
        self._warn = warn

    def add(self, record: RunRecord, product: bytes | None) -> None:
        """The record goes last: whoever finds it finds the rest."""
        if product is not None:
            self.write(self.product_path(record), product)
        self.write(self.record_path(record.id), record.to_parquet())
        self._records[record.id] = record
        self._intact[self.product_path(record)] = product is not None
        self.index[record.key].add(record.id)

    def add_alias(self, key: str, record: RecordId) -> None:
        """Lets a record stand in for another key than its own."""
        self.write(self.folder / "aliases" / f"{key}={record}", b"")
        self.index[key].add(record)

    def add_evaluation(
        self, key: str, asked: Iterable[str], scores: Scores, decoders: dict[str, Any]
    ) -> None:
        earlier = self.piece("evaluations", key)
        self.put("evaluations", key, evaluation_files(earlier, asked, scores, decoders))
        self._evaluations.pop(key, None)

    def add_analysis(self, analysis: Analysis) -> None:
        if all(analysis.key != earlier.key for earlier in self.analyses):
            path = self.folder / "analyses" / f"{time.time_ns()}-{analysis.key}.json"
            self.write(path, ANALYSIS.dump_json(analysis))
            self.analyses.append(analysis)

    def put(self, kind: Kind, key: object, files: Mapping[str, bytes]) -> None:
        self.write(self.piece_path(kind, key), pack(files))
        self._intact[self.piece_path(kind, key)] = True

    def save_checkpoint(self, record: RecordId, checkpoint: bytes) -> None:
        with suppress(OSError):  # the run goes on, and its earlier checkpoint still stands
            write_whole(self.piece_path("checkpoints", record), pack({"state": checkpoint}))

    def drop_checkpoint(self, record: RecordId) -> None:
        self.piece_path("checkpoints", record).unlink(missing_ok=True)

    def look_again(self, record: RecordId, evaluations: Iterable[str] = ()) -> RunRecord | None:
        """Takes in what another study may have written since this one last looked."""
        self._records.pop(record, None)
        for key in evaluations:
            self._evaluations.pop(key, None)
        if found := self.record(record):
            self._intact.pop(self.product_path(found), None)
            self.index[record.key].add(record)
        return found

    def look_again_at(self, kind: Kind, key: object) -> bool:
        self._intact.pop(self.piece_path(kind, key), None)
        return self.has_piece(kind, key)

    def look_again_at_analyses(self) -> None:
        vars(self).pop("analyses", None)

    # Studies

    def save(self, study: str, stored: Stored) -> None:
        name = f"{type(stored).__name__.lower()}.json"
        self.write(self.study_path(study, name), stored.model_dump_json())

    def archive(self, manifest: Manifest) -> str:
        """Moves a study's results, reports included, to a name of their own, and returns it."""
        study = manifest.name
        for number in itertools.count(1):
            renamed = manifest.model_copy(update={"name": f"{study}{ARCHIVE_MARK}{number}"})
            taken = self.study_path(renamed.name, "manifest.json").exists()
            if not taken or self.stored(renamed.name, Manifest) == renamed:
                break
        with self.publishing(study):
            self.save(renamed.name, renamed)
            reports, target = self.out / study, self.out / renamed.name
            for file in reports.iterdir() if reports.is_dir() else ():
                target.mkdir(exist_ok=True)
                if file.is_file():
                    file.replace(target / file.name)
        return renamed.name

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
