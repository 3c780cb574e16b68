"""What a running study has to tell MLflow since it last did."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from study.ledger.names import RecordId
from study.ledger.run import Run
from study.ledger.snapshot import Snapshot
from study.tracking.entries import Entries, Training, by_setting
from study.tracking.entry import Batch, Entry
from study.tracking.view import opening_view

if TYPE_CHECKING:
    from study.planning.lookup import PlannedRun
    from study.planning.plan import Plan
    from trainables.messages import Report


class Progress:
    """The queue's thread tells it, and another asks for `news`. Neither waits for the other."""

    def __init__(self, store: Snapshot) -> None:
        self._store = store
        self._latest: tuple[Plan, dict[RecordId, Run]] | None = None
        """The plan, and the runs that have ended since."""
        self._began: dict[RecordId, Training] = {}
        self._training: dict[RecordId, Training] = {}
        """Those that have reported. A shorter run is written once, when it ends."""
        self._told: dict[tuple[str, str, int], Run | Training] = {}

    def planned(self, plan: "Plan") -> None:
        self._latest = plan, {}

    def began(self, planned: "PlannedRun") -> None:
        if planned.work == "train":
            before = self._store.record(planned.goes_on_from) if planned.goes_on_from else None
            curve = {point["epoch"]: point for point in before.curve} if before else {}
            self._began[planned.slot.record] = Training(planned, time.time(), curve)

    def reported(self, planned: "PlannedRun", report: "Report") -> None:
        name = planned.slot.record
        so_far = self._training.get(name) or self._began.get(name)
        if so_far and (report.curve or name not in self._training):
            points = {point["epoch"]: point for point in report.curve}
            self._training[name] = replace(so_far, curve={**so_far.curve, **points})

    def ended(self, run: Run) -> None:
        if self._latest:
            self._latest[1][run.slot.record] = run
        self._began.pop(run.slot.record, None)
        self._training.pop(run.slot.record, None)

    def forget(self) -> None:
        """So that the next news is everything."""
        self._told = {}

    def news(self) -> Batch | None:
        training = dict(self._training)
        if self._latest is None:
            return None
        plan, ended = self._latest
        entries, is_first = Entries(plan.manifest, self._store), not self._told
        runs = [_as_ended(planned.run, ended) for planned in plan.runs]
        news = [entry for seeds in by_setting(runs) for entry in self._of(seeds, training, entries)]
        if not (news or is_first):
            return None
        return Batch(opening_view(plan.manifest), news, is_whole=is_first)

    def _of(
        self, runs: list[Run], training: dict[RecordId, Training], entries: Entries
    ) -> list[Entry]:
        seeds = []
        for run in runs:
            slot, live = run.slot, training.get(run.slot.record)
            if live and live.planned.slot != slot:  # two settings may be the same run
                live = None
            if self._told.get(place := (slot.stage, slot.setting, slot.seed)) != (live or run):
                self._told[place] = live or run
                if live:
                    seeds.append(entries.training(live))
                elif run.record and not run.unscored:
                    seeds.append(entries.seed(run, run.record))
        if not seeds:
            return []
        first = next((entries.seed(run, run.record) for run in runs if run.record), seeds[0])
        return [entries.setting(runs, first), *seeds]


def _as_ended(run: Run, ended: dict[RecordId, Run]) -> Run:
    return replace(ended[run.slot.record], slot=run.slot) if run.slot.record in ended else run
