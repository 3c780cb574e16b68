"""Keeps the file that `status` reads up to date."""

import time
from contextlib import suppress
from dataclasses import replace

from sedcore.files import write_whole
from study.execution.watcher import Watcher
from study.ledger.names import Column, RecordId
from study.ledger.run import Run
from study.ledger.states import RunState, States
from study.ledger.store import Ledger
from study.planning.lookup import PlannedRun
from study.planning.plan import Plan
from trainables.messages import Report

WRITE_EVERY_SECONDS = 1.0
MOST_OF_THE_TIME = 0.02
GAPS_OF_PATIENCE = 5
LEAST_PATIENCE_SECONDS = 30.0
FIRST_PATIENCE_SECONDS = 3600.0
"""Until a run of the same method has shown how long it takes between two reports."""


class LiveStates(Watcher):
    def __init__(self, ledger: Ledger, study: str) -> None:
        self._path = ledger.study_path(study, States.FILE)
        self._plan: Plan | None = None
        self._busy: dict[RecordId, RunState] = {}
        self._ended: dict[RecordId, Run] = {}
        self._longest_gap: dict[object, float] = {}
        self._due = 0.0
        self._path.unlink(missing_ok=True)  # a killed call's

    def planned(self, plan: Plan) -> None:
        self._plan, self._ended = plan, {}
        self.tick()

    def run_began(self, planned: PlannedRun) -> None:
        slot, doing = planned.slot, "starting" if planned.work == "train" else "scoring"
        epochs = None if planned.setting.is_program else planned.setting.config.epochs
        self._busy[slot.record] = RunState(
            slot.stage, slot.setting, slot.seed, doing, epochs=epochs, heard=time.time()
        )

    def run_reported(self, planned: PlannedRun, report: Report) -> None:
        state = self._busy[planned.slot.record]
        if report.is_news:
            self._heard(planned, state)
        state.state, state.host, state.note = "training", report.host, report.line
        for point in report.curve:
            state.epoch = int(point["epoch"])
            column = str(Column("validation", planned.setting.config.select_by))
            if column in point:
                state.score, state.column = point[column], column

    def run_ended(self, planned: PlannedRun, run: Run | None) -> None:
        state = self._busy.pop(planned.slot.record)
        if run is not None and run.is_final:
            self._heard(planned, state)
        if run is not None:
            self._ended[planned.slot.record] = run

    def _heard(self, planned: PlannedRun, state: RunState) -> None:
        now, phase = time.time(), _phase(planned, state)
        self._longest_gap[phase] = max(self._longest_gap.get(phase, 0), now - (state.heard or now))
        state.heard = now

    def _patience(self, planned: PlannedRun, state: RunState) -> float:
        if (gap := self._longest_gap.get(_phase(planned, state))) is None:
            return FIRST_PATIENCE_SECONDS
        return max(LEAST_PATIENCE_SECONDS, GAPS_OF_PATIENCE * gap)

    def tick(self) -> None:
        if self._plan is None or (start := time.monotonic()) < self._due:
            return
        runs = [self._state(planned) for planned in self._plan.runs]
        states = States(runs, self._plan.manifest.unplanned)
        with suppress(OSError):  # a full disk must not stop the study
            write_whole(self._path, states.to_json())
        self._due = start + max(WRITE_EVERY_SECONDS, (time.monotonic() - start) / MOST_OF_THE_TIME)

    def _state(self, planned: PlannedRun) -> RunState:
        name = planned.slot.record
        state = self._busy.get(name) or RunState.of(
            self._ended.get(name, planned.run), planned.metric
        )
        is_due = planned.work and name not in self._ended and not planned.slot.given_up
        shown = "waiting" if is_due and name not in self._busy else state.state
        patience = self._patience(planned, state)
        return replace(state, setting=planned.slot.setting, state=shown, patience=patience)


def _phase(planned: PlannedRun, state: RunState) -> object:
    """Starting, a head start and the first epoch each take a time of their own."""
    return planned.setting.method.name, state.state, state.epoch is None
