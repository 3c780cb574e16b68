"""Reading the store. What has been read is kept, so the view stays the same until it is told.

A piece that is absent or damaged reads as None, and a plan takes that for work to do.
"""

import json
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from sedcore.archives import unpack
from sedcore.errors import InputError
from sedcore.files import content_digest
from sedcore.scoring.counts import Counts
from study.ledger.evaluation import Evaluation
from study.ledger.layout import Kind, Layout
from study.ledger.manifest import Choices, Manifest, Stored
from study.ledger.names import RecordId
from study.ledger.record import RunRecord, refuse_later_format
from study.statistics.history import Analysis

StoredT = TypeVar("StoredT", bound=Stored)
ANALYSIS = TypeAdapter(Analysis)


class Snapshot(Layout):
    def __init__(self, out: Path) -> None:
        super().__init__(out)
        self._records: dict[RecordId, RunRecord | None] = {}
        self._evaluations: dict[str, Evaluation | None] = {}
        self._intact: dict[Path, bool] = {}

    # Trainings

    @cached_property
    def index(self) -> dict[str, set[RecordId]]:
        """By key: its records under each version of the code, and those that stand in for it."""
        index: dict[str, set[RecordId]] = defaultdict(set)
        for path in self.folder.glob("runs/*.parquet"):
            record = RecordId.parse(path.stem)
            index[record.key].add(record)
        for path in self.folder.glob("aliases/[!.]*"):
            key, _, target = path.name.partition("=")
            index[key].add(RecordId.parse(target))
        return index

    def record(self, record: RecordId) -> RunRecord | None:
        if record not in self._records:
            self._records[record] = RunRecord.read(self.record_path(record))
        return self._records[record]

    def records(self, key: str) -> list[RunRecord]:
        return [record for name in self.index.get(key, ()) if (record := self.record(name))]

    def product_path(self, record: RunRecord) -> Path:
        return self.model_path(record.id) if record.model else self.outputs_path(record.id)

    def product(self, record: RunRecord) -> bytes | None:
        """The model, or what a program left, if it is as it was written."""
        content = _bytes(self.product_path(record))
        return content if content and content_digest(content) == record.product else None

    def has_product(self, record: RunRecord) -> bool:
        if (path := self.product_path(record)) not in self._intact:
            self._intact[path] = self.product(record) is not None
        return self._intact[path]

    # Other pieces

    def piece(self, kind: Kind, key: object) -> dict[str, bytes] | None:
        content = _bytes(self.piece_path(kind, key))
        return unpack(content) if content else None

    def has_piece(self, kind: Kind, key: object) -> bool:
        if (path := self.piece_path(kind, key)) not in self._intact:
            self._intact[path] = self.piece(kind, key) is not None
        return self._intact[path]

    def evaluation(self, key: str) -> Evaluation | None:
        if key not in self._evaluations:
            files = self.piece("evaluations", key)
            self._evaluations[key] = Evaluation.read(files) if files else None
        return self._evaluations[key]

    def counts(self, key: str, metric: str) -> Counts | None:
        evaluation, files = self.evaluation(key), self.piece("evaluations", key)
        if evaluation and files and metric in evaluation.counted:
            return evaluation.counts(metric, files)
        return None

    @cached_property
    def analyses(self) -> list[Analysis]:
        """In the order in which their results were first there to be seen."""
        analyses = []
        for path in sorted(self.folder.glob("analyses/*.json")):
            try:
                analyses.append(ANALYSIS.validate_json(path.read_bytes()))
            except ValueError:  # unlike other pieces, this one cannot be made again
                raise InputError(
                    f"{path} is damaged. It records an earlier analysis, which later verdicts "
                    "must be corrected for. Restore it, or delete it to go on without it."
                ) from None
        return analyses

    # Studies

    def manifest(self, study: str) -> Manifest:
        if manifest := self.stored(study, Manifest):
            return manifest
        if (path := self.study_path(study, "manifest.json")).exists():
            raise InputError(f"{path} is damaged. Run the study again: its runs are kept.")
        raise self.unknown(study)

    def choices(self, study: str) -> Choices | None:
        return self.stored(study, Choices)

    def stored(self, study: str, kind: type[StoredT]) -> StoredT | None:
        path = self.study_path(study, f"{kind.__name__.lower()}.json")
        try:
            content = json.loads(_bytes(path) or b"")
            refuse_later_format(path, content["format_version"])
            return kind.model_validate(content)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            return None


def _bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
