"""One run as the ledger keeps it: a Parquet file of one row."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sedcore.errors import InputError

FORMAT_VERSION = 1
SPLIT_PREFIXES = {"validation": "val", "test": "test"}

_NUMBERS = pa.map_(pa.string(), pa.float64())
SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "code": pa.string(),
        "method": pa.string(),
        "config": pa.string(),
        "seed": pa.int64(),
        "corpus": pa.string(),
        "teacher": pa.string(),
        "status": pa.string(),
        "error": pa.string(),
        "metrics": _NUMBERS,
        "per_class": pa.map_(pa.string(), _NUMBERS),
        "curve": pa.list_(_NUMBERS),
        "best_epoch": pa.int64(),
        "model": pa.string(),
        "seconds": _NUMBERS,
        "ended": pa.float64(),
        "host": pa.string(),
        "hardware": pa.string(),
        "versions": pa.map_(pa.string(), pa.string()),
    },
    metadata={"format_version": str(FORMAT_VERSION)},
)


def record_id(key: str, code: str) -> str:
    return f"{key}-{code}"


def refuse_later_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this sed-study reads up to {FORMAT_VERSION}. "
            "Upgrade sed-study."
        )


@dataclass(frozen=True, kw_only=True, slots=True)
class RunRecord:
    key: str
    """Digest of the method, config, seed, corpus and teacher."""
    code: str
    """Digest of the training code."""
    method: str
    config: dict[str, Any]
    seed: int
    corpus: str
    teacher: str | None
    status: str
    """`finished` and `diverged` are final. A `failed` run is tried again by the next call."""
    error: str
    metrics: dict[str, float]
    """By column of runs.csv, such as `test_event_f1`."""
    per_class: dict[str, dict[str, float]]
    curve: list[dict[str, float]]
    best_epoch: int | None
    model: str | None
    """Digest of the model file."""
    seconds: dict[str, float]
    """By activity."""
    ended: float
    """Unix time."""
    host: str
    hardware: str
    versions: dict[str, str]

    @property
    def id(self) -> str:
        return record_id(self.key, self.code)

    @property
    def is_final(self) -> bool:
        return self.status != "failed"

    def to_parquet(self) -> bytes:
        row = {field.name: getattr(self, field.name) for field in fields(self)}
        table = pa.Table.from_pylist([row | {"config": json.dumps(self.config)}], SCHEMA)
        pq.write_table(table, sink := pa.BufferOutputStream(), write_statistics=False)
        return bytes(sink.getvalue())

    @classmethod
    def read(cls, path: Path) -> "RunRecord":
        try:
            table = pq.ParquetFile(path).read(use_threads=False)
            version = int(table.schema.metadata[b"format_version"])
        except (pa.ArrowException, OSError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Delete it to train that run again.") from None
        refuse_later_format(path, version)
        [row] = table.to_pylist(maps_as_pydicts="strict")
        return cls(**row | {"config": json.loads(row["config"])})
