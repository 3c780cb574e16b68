"""A study's results: its manifest joined with the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from study.ledger.manifest import Manifest, Stage
from study.ledger.names import Column
from study.ledger.run import Run, final_scores, sample_of
from study.ledger.snapshot import Snapshot
from study.ledger.store import Ledger
from study.statistics.crossed import Floats, Units, left_out_scores
from study.statistics.decision import Comparison, Decision, Pair, Protocol, decide, look

CONTRACT_COLUMNS = ("val_event_f1", "test_event_f1", "val_tagging_f1", "test_tagging_f1")


def decision_on(
    store: Snapshot,
    settings: Mapping[str, Sequence[Run]],
    pairs: Sequence[Pair],
    protocol: Protocol,
    units: Units,
) -> Decision:
    """Each setting's runs are in the order of their seeds, from 0."""
    column = Column.parse(protocol.metric)

    def left_out(setting: str, seed: int) -> Floats | None:
        key = settings[setting][seed].keys.get(column.split)
        counts = store.counts(key, column.metric) if key else None
        return left_out_scores(counts, units) if counts else None

    scores = {name: final_scores(runs, column) for name, runs in settings.items()}
    return decide(scores, pairs, protocol, left_out)


@dataclass(frozen=True)
class Results:
    manifest: Manifest
    runs: list[Run]
    ledger: Ledger

    @classmethod
    def load(cls, ledger: Ledger, study: str) -> Self:
        return cls.of(ledger, ledger.manifest(study))

    @classmethod
    def of(cls, ledger: Ledger, manifest: Manifest) -> Self:
        runs = [
            Run.load(ledger, slot, manifest.scoring, manifest.metric_of(slot.stage))
            for slot in manifest.slots
        ]
        return cls(manifest, runs, ledger)

    @property
    def folder(self) -> Path:
        return self.ledger.out / self.manifest.name

    @property
    def column(self) -> Column:
        """The scores that verdicts rest on."""
        return self.manifest.column

    @property
    def missing(self) -> int:
        lacking = (not (run.is_final or run.slot.given_up) for run in self.runs)
        return self.manifest.unplanned + sum(lacking)

    def settings(self, stage: Stage = "confirm") -> dict[str, list[Run]]:
        by_setting: dict[str, list[Run]] = {}
        for run in self.runs:
            if run.slot.stage == stage:
                by_setting.setdefault(run.slot.setting, []).append(run)
        return by_setting

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return self.comparisons_by(self.column)

    def comparisons_by(self, column: Column) -> list[Comparison]:
        """The study's family, tested as the study tests it, on any of its runs' scores."""
        manifest = self.manifest
        protocol = replace(manifest.protocol, metric=str(column))
        return decision_on(
            self.ledger, self.settings(), manifest.pairs, protocol, manifest.units
        ).comparisons

    @cached_property
    def validation_comparisons(self) -> list[Comparison]:
        """Validation scores are maxima over epochs, so these describe and give no verdict."""
        column = self.column.on_validation
        if not self.manifest.also_on_validation or column == self.column:
            return []
        old = self.manifest.protocol
        samples = {name: sample_of(runs, column) for name, runs in self.settings().items()}
        stopped_together = len({sample.planned for sample in samples.values()}) == 1
        protocol = Protocol(
            metric=str(column),
            test=old.test if stopped_together else None,
            alpha=old.alpha,
            higher_is_better=old.higher_is_better,
        )
        family = look(samples, self.manifest.pairs, protocol)
        return [replace(c, verdict="descriptive") if c.result else c for c in family]

    @property
    def best(self) -> Run | None:
        """The best run of the setting with the best mean, on validation. Test has no say."""
        column, sign = (
            self.column.on_validation,
            1 if self.manifest.protocol.higher_is_better else -1,
        )
        settings = [
            [(sign * score, run) for run in runs if (score := run.score(column)) is not None]
            for runs in self.settings().values()
        ]
        leader = max(filter(None, settings), key=_mean_score, default=[])
        return max(leader, key=lambda scored: scored[0])[1] if leader else None

    def run_rows(self) -> list[dict[str, Any]]:
        """The rows of runs.csv."""
        scores = [{str(column): v for column, v in run.scores.items()} for run in self.runs]
        always = CONTRACT_COLUMNS if self.manifest.data else ()
        columns = dict.fromkeys([*always, *(column for of_run in scores for column in of_run)])
        varied = dict.fromkeys(field for run in self.runs for field in run.slot.values)
        rows = []
        for run, of_run in zip(self.runs, scores, strict=True):
            slot, record = run.slot, run.record
            row: dict[str, Any] = {"stage": slot.stage, "setting": slot.setting, "seed": slot.seed}
            row |= {"status": run.status} | {column: of_run.get(column) for column in columns}
            row["seconds"] = sum(record.seconds.values()) if record else None
            row |= {field: value_of(field, run) for field in varied if field not in row}
            row |= {name: getattr(record, name, None) for name in ("best_epoch", "host", "error")}
            rows.append(row | {"record": str(slot.record)})
        return rows


def _mean_score(scored: Sequence[tuple[float, Run]]) -> float:
    return sum(score for score, _ in scored) / len(scored)


def value_of(field: str, run: Run) -> Any:
    """What the run was trained with, whether or not its own setting names the field."""
    if run.record is None:
        return run.slot.values.get(field)
    if field in ("method", "command"):
        return run.record.method
    return run.record.fields.get(field)
