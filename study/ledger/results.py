"""A study's results: its manifest joined with the records."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from study.ledger.manifest import Manifest, Slot, Stage
from study.ledger.record import RunRecord
from study.ledger.store import Ledger
from study.statistics.decision import Comparison, decide, look
from study.statistics.samples import Sample

CONTRACT_METRICS = ("val_event_f1", "test_event_f1", "val_tagging_f1", "test_tagging_f1")


class Run(NamedTuple):
    slot: Slot
    record: RunRecord | None

    @property
    def status(self) -> str:
        return self.record.status if self.record else "missing"

    @property
    def is_final(self) -> bool:
        return self.record is not None and self.record.is_final

    def score(self, metric: str) -> float | None:
        return self.record.metrics.get(metric) if self.record else None


def final_scores(runs: Iterable[Run], metric: str) -> dict[int, float | None]:
    """By seed, as `decide` takes them."""
    return {run.slot.seed: run.score(metric) for run in runs if run.is_final}


def sample_of(runs: Iterable[Run], metric: str) -> Sample:
    return Sample.of({run.slot.seed: run.score(metric) for run in runs})


def on_validation(metric: str) -> str:
    return f"val_{metric.partition('_')[2]}"


@dataclass(frozen=True)
class Results:
    manifest: Manifest
    runs: list[Run]
    ledger: Ledger

    @classmethod
    def load(cls, ledger: Ledger, study: str) -> "Results":
        manifest = ledger.manifest(study)
        return cls(
            manifest, [Run(slot, ledger.get(slot.record)) for slot in manifest.slots], ledger
        )

    @property
    def folder(self) -> Path:
        return self.ledger.out / self.manifest.name

    @property
    def metric(self) -> str:
        """The column that verdicts rest on."""
        return self.manifest.protocol.metric

    @property
    def missing(self) -> int:
        return self.manifest.unplanned + sum(not run.is_final for run in self.runs)

    def settings(self, stage: Stage = "confirm") -> dict[str, list[Run]]:
        by_setting: dict[str, list[Run]] = {}
        for run in self.runs:
            if run.slot.stage == stage:
                by_setting.setdefault(run.slot.setting, []).append(run)
        return by_setting

    @cached_property
    def comparisons(self) -> list[Comparison]:
        scores = {name: final_scores(runs, self.metric) for name, runs in self.settings().items()}
        return decide(scores, self.manifest.pairs, self.manifest.protocol).comparisons

    @cached_property
    def validation_comparisons(self) -> list[Comparison]:
        """Validation scores are maxima over epochs, so these describe and give no verdict."""
        metric = on_validation(self.metric)
        if not self.manifest.also_on_validation or metric == self.metric:
            return []
        protocol = replace(self.manifest.protocol, metric=metric, sizes=(0,), attempts=1)
        samples = {name: sample_of(runs, metric) for name, runs in self.settings().items()}
        if len({sample.planned for sample in samples.values()}) > 1:  # stopped at different looks
            protocol = replace(protocol, test=None)
        family = look(samples, self.manifest.pairs, protocol)
        return [replace(c, verdict="descriptive") if c.result else c for c in family]

    @property
    def best(self) -> Run | None:
        """The run with the highest validation score. Test labels have no say."""
        metric = on_validation(self.metric)
        candidates = [r for r in self.runs if r.status == "finished" and r.slot.stage != "teacher"]
        return max(candidates, key=lambda run: run.score(metric) or 0.0, default=None)

    def run_rows(self) -> list[dict[str, Any]]:
        """The rows of runs.csv."""
        recorded = (metric for run in self.runs if run.record for metric in run.record.metrics)
        metrics = dict.fromkeys([*CONTRACT_METRICS, *recorded])
        varied = dict.fromkeys(field for run in self.runs for field in run.slot.values)
        rows = []
        for run in self.runs:
            slot, record = run
            row: dict[str, Any] = {"stage": slot.stage, "setting": slot.setting, "seed": slot.seed}
            row |= {"status": run.status} | {metric: run.score(metric) for metric in metrics}
            row["seconds"] = sum(record.seconds.values()) if record else None
            row |= {field: _value(field, run) for field in varied if field not in row}
            row |= {name: getattr(record, name, None) for name in ("best_epoch", "host", "error")}
            rows.append(row | {"record": slot.record})
        return rows


def _value(field: str, run: Run) -> Any:
    """What the run was trained with, whether or not its own setting names the field."""
    if run.record is None:
        return run.slot.values.get(field)
    value: Any = run.record.config | {"method": run.record.method}
    for part in field.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value
