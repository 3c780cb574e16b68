"""A study as MLflow shows it: a run for each setting, with its seeds nested under it."""

import colorsys
import json
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sedcore.files import digest, file_digest
from sedcore.mappings import flat
from study.ledger.layout import Layout
from study.ledger.manifest import Manifest, Slot
from study.ledger.names import Column
from study.ledger.record import RunRecord
from study.ledger.run import Run
from study.statistics.samples import Sample
from study.tracking.entry import COLOUR, REPORT, Entry
from study.tracking.names import RESULTS, class_name, field_name, score_name

if TYPE_CHECKING:
    from study.planning.lookup import PlannedRun

STATUSES = {"finished": "FINISHED", "stopped": "KILLED", "diverged": "FAILED", "failed": "FAILED"}
LONGEST_TEXT = 4000
BLACK = "#222222"
GOLDEN_TURN = 0.381966
"""Steps of this size round the colour wheel keep any number of hues apart."""


@dataclass(frozen=True)
class Training:
    """A run that has no record yet."""

    planned: "PlannedRun"
    began: float
    curve: Mapping[float, Mapping[str, float]] = field(default_factory=dict)
    """By epoch."""


def seed_identity(slot: Slot, inputs: Mapping[str, Any]) -> str:
    """The same at every rung, so that a trial that goes on takes its own place."""
    whole = {name: value for name, value in inputs.items() if name != "rung"}
    return digest(slot.stage, slot.setting, digest(whole) if "rung" in inputs else slot.record.key)


def setting_identity(slot: Slot) -> str:
    return digest(slot.stage, slot.setting)


@dataclass(frozen=True)
class Entries:
    manifest: Manifest
    layout: Layout

    def of_runs(self, runs: Iterable[Run]) -> list[Entry]:
        entries = []
        for of_setting in by_setting(runs):
            if seeds := [self.seed(run, run.record) for run in of_setting if run.record]:
                entries += [self.setting(of_setting, seeds[0]), *seeds]
        return entries

    def seed(self, run: Run, record: RunRecord) -> Entry:
        slot, seconds = run.slot, sum(record.seconds.values())
        tags = {
            "status": record.status,
            "record": str(record.id),
            "code": record.code,
            "data_fingerprint": record.corpus,
            "teacher_fingerprint": record.teacher,
            "host": record.host,
            "hardware": record.hardware,
            "error": record.error[-LONGEST_TEXT:],
            **{f"version.{package}": version for package, version in record.versions.items()},
        }
        metrics = {"seconds": seconds}
        if record.best_epoch is not None:
            metrics["best_epoch"] = record.best_epoch
        for column, score in run.scores.items():
            metrics[name := score_name(slot.stage, column)] = score
            if column.metric.endswith("event_f1"):
                metrics |= {f"{name}/{class_name(c)}": x for c, x in run.per_class(column).items()}
        model = self._model(run)
        description = f"Its model is {self._shown(model)}, and under Artifacts." if model else ""
        if (folder := self.layout.program_folder(record.id)).exists():
            description = f"The program's files and its log are in {self._shown(folder)}."
        return Entry(
            identity=seed_identity(slot, record.inputs),
            origin=digest(record.ended),
            name=f"{slot.setting} seed {slot.seed}" + " (stopped)" * (record.status == "stopped"),
            parent=setting_identity(slot),
            tags=self._tags(slot) | {name: text for name, text in tags.items() if text},
            description=description,
            params=_params(record.fields, record.method, slot.seed),
            metrics=metrics,
            curve=record.curve,
            files=[model] if model else [],
            start=record.ended - seconds,
            seconds=seconds,
            status=STATUSES[record.status],
        )

    def training(self, training: Training) -> Entry:
        planned = training.planned
        slot, method = planned.slot, planned.setting.method
        return Entry(
            identity=seed_identity(slot, planned.inputs),
            origin=digest(training.began),
            name=f"{slot.setting} seed {slot.seed}",
            parent=setting_identity(slot),
            tags=self._tags(slot) | {"status": "training", "record": str(slot.record)},
            params=_params(flat(method.fields(planned.setting.config)), method.name, slot.seed),
            curve=list(training.curve.values()),
            start=training.began,
            status="RUNNING",
        )

    def setting(self, runs: Sequence[Run], a_seed: Entry) -> Entry:
        slot, records = runs[0].slot, [run.record for run in runs if run.record]
        params = {name: text for name, text in a_seed.params.items() if name != "seed"}
        is_stopped = any(record.status == "stopped" for record in records)
        has_failed = all(run.status in ("failed", "diverged") for run in runs)
        return Entry(
            identity=setting_identity(slot),
            origin=digest(params),
            name=_group(slot) + " (stopped)" * is_stopped,
            tags=self._tags(slot),
            description=self._best_seed(runs),
            params=params,
            metrics=_summary(runs),
            start=a_seed.start,
            seconds=sum(sum(record.seconds.values()) for record in records),
            status="FAILED" if has_failed else "KILLED" if is_stopped else "FINISHED",
        )

    def report(self, files: Sequence[Path], answer: str) -> Entry:
        data = {"data": self.manifest.data.name} if self.manifest.data else {}
        written = {"sed_study.report": digest([file_digest(file) for file in files])}
        return Entry(
            identity=REPORT,
            origin=digest(sorted(file.name for file in files)),
            name="report",
            tags={"part": RESULTS, "preset": self.manifest.preset, COLOUR: BLACK} | data | written,
            description=answer[:LONGEST_TEXT],
            files=files,
            start=time.time(),
        )

    def _best_seed(self, runs: Sequence[Run]) -> str:
        column = Column("validation", self.manifest.metric_of(runs[0].slot.stage))
        scored = [(score, run) for run in runs if (score := run.score(column)) is not None]
        choose = max if self.manifest.protocol.higher_is_better else min
        best = choose(scored, key=lambda pair: pair[0])[1] if scored else None
        if best is None or (model := self._model(best)) is None:
            return ""
        return f"Seed {best.slot.seed} is best on validation. Its model is {self._shown(model)}."

    def _model(self, run: Run) -> Path | None:
        path = self.layout.model_path(run.slot.record)
        return path if run.record and run.record.model and path.exists() else None

    def _shown(self, path: Path) -> str:
        return f"`{path.parent.name}/{path.name}` in the results folder"

    def _tags(self, slot: Slot) -> dict[str, str]:
        return {
            "part": RESULTS if slot.stage == "confirm" else slot.stage,
            "stage": slot.stage,
            "setting": _group(slot),
            COLOUR: self._colours[slot.setting],
        }

    @cached_property
    def _colours(self) -> dict[str, str]:
        slots = sorted(self.manifest.slots, key=lambda slot: slot.stage != "confirm")
        settings = dict.fromkeys(slot.setting for slot in slots)
        return {setting: _colour(number) for number, setting in enumerate(settings)}


def by_setting(runs: Iterable[Run]) -> list[list[Run]]:
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        groups.setdefault((run.slot.stage, run.slot.setting), []).append(run)
    return list(groups.values())


def _group(slot: Slot) -> str:
    """A finalist has its trial's name, and must not be averaged with it."""
    return f"{slot.setting} (search)" if slot.stage == "search" else slot.setting


def _summary(runs: Sequence[Run]) -> dict[str, float]:
    scores: dict[Column, dict[Any, float]] = {}
    for run in runs:
        for column, score in run.scores.items():
            scores.setdefault(column, {})[run.slot.seed] = score
    summary: dict[str, float] = {"seeds": 0}
    for column, by_seed in scores.items():
        sample, name = Sample.of(by_seed), score_name(runs[0].slot.stage, column)
        low, high = sample.interval or (None, None)
        values = {"mean": sample.mean, "sd": sample.sd, "ci_low": low, "ci_high": high}
        summary |= {f"{name}_{kind}": x for kind, x in values.items() if x is not None}
        summary["seeds"] = max(summary["seeds"], sample.n)
    return summary


def _params(fields: Mapping[str, Any], method: str, seed: int) -> dict[str, str]:
    # A tuple and the list that it is read back as must give the same text.
    return {
        field_name(name): (value if isinstance(value, str) else json.dumps(value))[:LONGEST_TEXT]
        for name, value in {**fields, "method": method, "seed": seed}.items()
    }


def _colour(number: int) -> str:
    shade = colorsys.hls_to_rgb((0.58 + number * GOLDEN_TURN) % 1, 0.45, 0.65)
    return "#" + bytes(round(255 * part) for part in shade).hex()
