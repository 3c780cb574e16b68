"""A run: a slot of a study, with its training and that training's evaluations."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from sedcore.scoring.metrics import METRICS
from study.ledger.evaluation import Evaluation, evaluation_key
from study.ledger.manifest import Slot
from study.ledger.names import SPLIT_PREFIXES, Column
from study.ledger.record import RunRecord
from study.ledger.snapshot import Snapshot
from study.statistics.samples import Sample


@dataclass(frozen=True, slots=True)
class Run:
    slot: Slot
    record: RunRecord | None
    keys: dict[str, str]
    """By split, the key of its evaluation. Empty where the record holds the scores itself."""
    evaluations: dict[str, Evaluation]
    unscored: tuple[str, ...] = ()
    """The splits whose evaluation is absent, or lacks a metric that the study needs."""

    @classmethod
    def load(
        cls,
        store: Snapshot,
        slot: Slot,
        scoring: Mapping[str, str],
        metric: str,
        others: Collection[str] = (),
    ) -> Self:
        """`metric` is the one that its stage decides by. It must also have the `others`."""
        record = store.record(slot.record)
        if not (record and record.product) or _scored_itself(record, metric):
            return cls(slot, record, {}, {})
        keys = {
            split: evaluation_key(record.product, scoring[split])
            for split in splits_to_score(scoring, is_whole=record.status == "finished")
        }
        found = {split: e for split, key in keys.items() if (e := store.evaluation(key))}
        needed = {metric, *others} & METRICS.keys()
        unscored = (s for s in keys if s not in found or not needed.issubset(found[s].asked))
        return cls(slot, record, keys, found, tuple(unscored))

    @property
    def status(self) -> str:
        return self.record.status if self.record and not self.unscored else "missing"

    @property
    def is_final(self) -> bool:
        return self.status not in ("missing", "failed")

    @property
    def scores(self) -> dict[Column, float]:
        own = {Column.parse(name): value for name, value in self._own.items()}
        return own | {
            Column(split, metric): value
            for split, evaluation in self.evaluations.items()
            for metric, value in evaluation.overall.items()
        }

    def score(self, column: Column) -> float | None:
        evaluation = self.evaluations.get(column.split)
        if evaluation and column.metric in evaluation.overall:
            return evaluation.overall[column.metric]
        return self._own.get(str(column))

    def per_class(self, column: Column) -> dict[str, float]:
        if evaluation := self.evaluations.get(column.split):
            return evaluation.per_class.get(column.metric, {})
        return self.record.per_class.get(str(column), {}) if self.record and self._own else {}

    @property
    def _own(self) -> dict[str, float]:
        """Format 1 sealed scores into a model's record. Once it has evaluations, those hold."""
        if self.record is None or (self.record.model and self.keys):
            return {}
        return {name: x for name, x in self.record.metrics.items() if math.isfinite(x)}


def splits_to_score(scoring: Mapping[str, str], *, is_whole: bool) -> tuple[str, ...]:
    """A run that stopped at a rung gets no test score, which could pass for a whole run's."""
    return tuple(split for split in scoring if is_whole or split == "validation")


def _scored_itself(record: RunRecord, metric: str) -> bool:
    own = (str(Column(split, metric)) in record.metrics for split in SPLIT_PREFIXES)
    return record.model is None and any(own)


def final_scores(runs: Iterable[Run], column: Column) -> dict[int, float | None]:
    """By seed, as `decide` takes them."""
    return {run.slot.seed: run.score(column) for run in runs if run.is_final}


def sample_of(runs: Iterable[Run], column: Column) -> Sample:
    return Sample.of({run.slot.seed: run.score(column) for run in runs})
