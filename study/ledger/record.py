"""One training as the ledger keeps it: a Parquet file of one row."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sedcore.errors import InputError
from sedcore.mappings import flat
from study.ledger.names import RecordId

FORMAT_VERSION = 2

_NUMBERS = pa.map_(pa.string(), pa.float64())
_AS_JSON = ("config", "inputs")
SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "code": pa.string(),
        "method": pa.string(),
        "config": pa.string(),
        "inputs": pa.string(),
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
        "outputs": pa.string(),
        "seconds": _NUMBERS,
        "ended": pa.float64(),
        "host": pa.string(),
        "hardware": pa.string(),
        "versions": pa.map_(pa.string(), pa.string()),
    },
    metadata={"format_version": str(FORMAT_VERSION)},
)


def refuse_later_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this sed-study reads up to {FORMAT_VERSION}. "
            "Upgrade sed-study."
        )


@dataclass(frozen=True, kw_only=True, slots=True)
class RunRecord:
    key: str
    code: str
    method: str
    config: dict[str, Any]
    inputs: dict[str, Any] = field(default_factory=dict)
    """What `key` is the digest of. Empty in format 1."""
    seed: int
    corpus: str | None
    """The fingerprint of the whole corpus on the day of the training."""
    teacher: str | None
    """The identity of the ensemble that it learned from."""
    status: str
    """`finished`, `stopped` (at a rung) and `diverged` are final. `failed` is tried again."""
    error: str
    metrics: dict[str, float]
    """By column: the scores that a program reported itself, or that format 1 sealed in."""
    per_class: dict[str, dict[str, float]] = field(default_factory=dict)
    """Format 1's alone."""
    curve: list[dict[str, float]]
    best_epoch: int | None
    model: str | None
    """Digest of the model file."""
    outputs: str | None = None
    """Digest of the frame scores or detections that a program left."""
    seconds: dict[str, float]
    """By activity."""
    ended: float
    """Unix time."""
    host: str
    hardware: str
    versions: dict[str, str]

    @property
    def id(self) -> RecordId:
        return RecordId(self.key, self.code)

    @property
    def fields(self) -> dict[str, Any]:
        """The config, by dotted name."""
        return flat(self.config)

    @property
    def is_final(self) -> bool:
        return self.status != "failed"

    @property
    def product(self) -> str | None:
        """Digest of the file that evaluations read."""
        return self.model or self.outputs

    def to_parquet(self) -> bytes:
        row = {name: getattr(self, name) for name in SCHEMA.names}
        row |= {name: json.dumps(row[name]) for name in _AS_JSON}
        table, sink = pa.Table.from_pylist([row], SCHEMA), pa.BufferOutputStream()
        pq.write_table(table, sink, write_statistics=False, write_page_checksum=True)
        return bytes(sink.getvalue())

    @classmethod
    def read(cls, path: Path) -> "RunRecord | None":
        """None if the file is absent or damaged."""
        try:
            # For a file this small, Arrow's threads cost more than the reading.
            content = pa.BufferReader(path.read_bytes())
            file = pq.ParquetFile(content, page_checksum_verification=True, pre_buffer=False)
            table = file.read(use_threads=False)
            version = int(table.schema.metadata[b"format_version"])
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
            return None
        refuse_later_format(path, version)
        try:
            [row] = table.to_pylist(maps_as_pydicts="strict")
            return cls(**row | {name: json.loads(row[name]) for name in _AS_JSON if name in row})
        except (KeyError, TypeError, ValueError):  # the names in the footer have no checksum
            return None
