"""A model's scores on one split, as the ledger keeps them."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sedcore.files import digest
from sedcore.scoring.counts import Counts
from sedcore.scoring.metrics import Scores

SUMMARY = "scores.json"


def evaluation_key(product: str, scoring: str) -> str:
    """`product` stands for a model, and `scoring` for a split and the code that scores it."""
    return digest(product, scoring)


@dataclass(frozen=True, slots=True)
class Evaluation:
    """All but the counts for each clip and class, which are read only for a test."""

    asked: list[str]
    """A metric may be asked for and have no score: detections allow no PSDS."""
    overall: dict[str, float]
    per_class: dict[str, dict[str, float]]
    sweep: list[tuple[float, float]]
    """Event F1 at each threshold."""
    decoders: dict[str, Any]
    counted: dict[str, list[str]]
    """The metrics that have counts, each with the classes of its columns."""

    @classmethod
    def read(cls, files: Mapping[str, bytes]) -> "Evaluation":
        return cls(**json.loads(files[SUMMARY]))

    def counts(self, metric: str, files: Mapping[str, bytes]) -> Counts:
        sides = np.load(io.BytesIO(files[f"{metric}.npy"])).astype(np.int64)
        return Counts(tuple(self.counted[metric]), *sides)


def evaluation_files(
    earlier: Mapping[str, bytes] | None,
    asked: Iterable[str],
    scores: Scores,
    decoders: dict[str, Any],
) -> dict[str, bytes]:
    """The `earlier` files of this evaluation, with these metrics added."""
    had = Evaluation.read(earlier) if earlier else Evaluation([], {}, {}, [], {}, {})
    summary = Evaluation(
        sorted({*had.asked, *asked}),
        had.overall | {metric: float(value) for metric, value in scores.overall.items()},
        had.per_class | scores.per_class,
        list(scores.sweep.items()) or had.sweep,
        had.decoders | decoders,
        had.counted | {metric: list(counts.classes) for metric, counts in scores.counts.items()},
    )
    files = {**(earlier or {}), SUMMARY: json.dumps(asdict(summary)).encode()}
    for metric, counts in scores.counts.items():
        np.save(buffer := io.BytesIO(), np.stack(counts.sides).astype(np.int32))
        files[f"{metric}.npy"] = buffer.getvalue()
    return files
