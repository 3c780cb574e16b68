"""For one setting and seed: what the store has of that run, and what remains to be done."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from search_spaces.settings import Setting
from sedcore.files import digest
from sedcore.scoring.metrics import METRICS
from study.ledger.manifest import Choices, Slot, Stage
from study.ledger.names import RecordId
from study.ledger.record import RunRecord
from study.ledger.run import Run
from study.ledger.snapshot import Snapshot
from study.planning.data import StudyData
from study.planning.format_1 import Format1, code_today
from study.planning.inputs import Inputs, head_start_key, key_without_test_labels, training_inputs

# Each stage has seeds of its own, so that a confirmation never reuses a search's luck.
FIRST_SEED: dict[Stage, int] = {"confirm": 0, "search": 100_000, "teacher": 200_000}


@dataclass(frozen=True, slots=True, kw_only=True)
class PlannedRun:
    run: Run
    setting: Setting
    inputs: Inputs
    metric: str
    """The one that its stage decides by."""
    metrics: tuple[str, ...]
    work: Literal["train", "score"] | None
    head_start: str | None = None
    code_changes: tuple[str, ...] = ()
    """The changes of code since it was trained, on which the user has a say."""
    reason: str = ""
    """Why it must train although the store has a record of it."""
    goes_on_from: RecordId | None = None
    """The same training, as it stopped at the rung before."""
    epochs_done: int = 0

    @property
    def slot(self) -> Slot:
        return self.run.slot

    @property
    def until(self) -> int | None:
        return self.inputs.get("rung")


@dataclass(frozen=True)
class Lookup:
    data: StudyData | None
    store: Snapshot
    choices: Choices
    format_1: Format1
    failing: Collection[RecordId] = ()
    """The runs that this call has tried as often as it will."""
    ensemble: str | None = None
    """Its identity, once all members are there."""
    members: tuple[str, ...] = ()
    """Their digests."""

    def resolved(self, setting: Setting) -> Setting:
        return setting.in_precision(self.choices.precision or "float32")

    def can_plan(self, setting: Setting) -> bool:
        return self.ensemble is not None or not setting.reads.ensemble

    def inputs(self, setting: Setting) -> Inputs:
        return training_inputs(self.resolved(setting), self.data, self.ensemble)

    def runs(
        self,
        stage: Stage,
        setting: Setting,
        numbers: Iterable[int],
        metric: str,
        rung: int | None = None,
    ) -> list[PlannedRun]:
        setting = self.resolved(setting)
        inputs = self.inputs(setting) | ({"rung": rung} if rung else {})
        seeds = (FIRST_SEED[stage] + number for number in numbers)
        return [self._run(stage, setting, inputs | {"seed": seed}, metric) for seed in seeds]

    def _run(self, stage: Stage, setting: Setting, inputs: Inputs, metric: str) -> PlannedRun:
        own = RecordId(digest(inputs), setting.method.code)
        record, changes = self._record(own, setting, inputs)
        slot = Slot(
            stage=stage,
            setting=setting.name,
            seed=inputs["seed"],
            record=own,
            values=setting.values,
        )
        asked = dict.fromkeys([*setting.method.metrics(setting.config), metric])
        metrics = tuple(name for name in asked if name in METRICS)
        planned = partial(
            PlannedRun, setting=setting, inputs=inputs, metric=metric, metrics=metrics
        )
        if record and (record.product is None or self.store.has_product(record)):
            slot.record, slot.older_code = record.id, code_today(record) != own.code
            scoring = self.data.scoring if self.data else {}
            run = Run.load(self.store, slot, scoring, metric, metrics)
            return planned(run=run, work="score" if run.unscored else None, code_changes=changes)

        is_listed = own in self.store.index.get(own.key, ())
        tried = self.store.record(own) if is_listed else None
        if record:
            changes = ()
            reason = (
                f"the {'model file' if record.model else 'outputs'} went missing or got damaged"
            )
        elif is_listed:
            reason = "an earlier try failed" if tried else "the record got damaged"
        else:
            reason = "the code changed" if changes else ""
        return planned(
            run=Run(slot, tried if tried and not tried.is_final else None, {}, {}),
            work="train",
            head_start=head_start_key(setting, self.data, slot.seed),
            code_changes=changes,
            reason=reason,
        )

    def _record(
        self, own: RecordId, setting: Setting, inputs: Inputs
    ) -> tuple[RunRecord | None, tuple[str, ...]]:
        """Under today's code, else under other code that the user has not turned down."""
        records = self.store.records(own.key)
        if setting.is_program:
            records += self.store.records(key_without_test_labels(inputs))
        elif not records and self.data and "rung" not in inputs:
            records = self.format_1.records(setting, inputs["seed"], self.data, self.members)
        final = sorted((r for r in records if r.is_final), key=lambda r: -r.ended)
        if current := [record for record in final if code_today(record) == own.code]:
            return current[0], ()
        changes = []
        for older in (record for record in final if _has_the_config(record, setting)):
            changes.append(f"{code_today(older)}>{own.code}")
            if self.choices.older_code.get(changes[-1]) != "retrain":
                return older, tuple(changes)
        return None, tuple(changes)


def _has_the_config(record: RunRecord, setting: Setting) -> bool:
    """A key leaves out fields at their defaults, and other code may have had other defaults."""
    method, then = setting.method, record.fields
    ignored = method.ignored_fields(setting.config) | {"extra_metrics", "encoder"}
    now = method.fields(setting.config)
    return all(then.get(name, value) == value for name, value in now.items() if name not in ignored)


def with_slot(planned: PlannedRun, **changes: object) -> PlannedRun:
    return replace(planned, run=replace(planned.run, slot=planned.slot.model_copy(update=changes)))
