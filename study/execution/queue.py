"""Hands out the runs that the plan lacks, and writes each one to the ledger as it ends."""

import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import asdict

from sedcore.files import content_digest
from sedcore.scoring.metrics import Scores
from study.execution.watcher import Progress, Watcher
from study.ledger.record import SPLIT_PREFIXES, RunRecord
from study.ledger.results import Run
from study.planning.planner import Plan, PlannedRun, Planner
from trainables.messages import Outcome, Report

RETRIES = 2


class RunQueue:
    def __init__(
        self, planner: Planner, plan: Plan, watcher: Watcher, on_recorded: Callable[[Run], None]
    ) -> None:
        self.planner, self.ledger = planner, planner.ledger
        self._watcher, self._on_recorded = watcher, on_recorded
        self._in_flight: dict[str, float] = {}
        self._failures: Counter[str] = Counter()
        self._has_begun = False
        self._adopt(plan)

    def replan(self) -> None:
        self._adopt(self.planner.plan())

    def _adopt(self, plan: Plan) -> None:
        self.plan, self._outdated = plan, False
        # Two settings may be the same run, which then trains once.
        missing = {planned.slot.record: planned for planned in reversed(plan.missing)}
        self._waiting = deque(
            planned
            for planned in plan.missing
            if missing[name := planned.slot.record] is planned
            and name not in self._in_flight
            and self._failures[name] <= RETRIES
        )
        self._total = len(plan.runs) + plan.unplanned
        self._done = len(plan.runs) - len(missing)

    @property
    def has_waiting(self) -> bool:
        if self._outdated and not self._waiting:
            self.replan()
        return bool(self._waiting)

    @property
    def in_flight(self) -> int:
        return len(self._in_flight)

    def take(self) -> PlannedRun:
        planned = self._waiting.popleft()
        self._in_flight[planned.slot.record] = 0.0
        self._show()
        return planned

    def report(self, planned: PlannedRun, report: Report) -> None:
        self._has_begun = True
        if report.outcome:
            self._record(planned, report.outcome)
        else:
            self._in_flight[planned.slot.record] = report.progress
            if report.checkpoint:
                self.ledger.save_checkpoint(planned.slot.record, report.checkpoint)
        report.checkpoint = report.outcome = None
        self._show()

    def crashed(self, planned: PlannedRun, error: str) -> None:
        slot = planned.slot
        self._failures[slot.record] += 1
        gives_up = self._failures[slot.record] > RETRIES
        cause = error.strip().splitlines()[-1]
        sequel = "Giving up." if gives_up else "Trying again."
        self._watcher.warn(f"{slot.setting}, seed {slot.seed}, failed. {sequel} {cause}")
        if gives_up:
            self._record(planned, Outcome(status="failed", error=error))
        else:
            del self._in_flight[slot.record]
            self._waiting.appendleft(planned)

    def _record(self, planned: PlannedRun, outcome: Outcome) -> None:
        slot, setting = planned.slot, planned.setting
        key, _, code = slot.record.partition("-")
        metrics, per_class = as_columns(outcome.scores)
        record = RunRecord(
            key=key,
            code=code,
            method=setting.method,
            config=asdict(setting.config),
            seed=slot.seed,
            corpus=self.planner.data.corpus.fingerprint,
            teacher=planned.teacher.fingerprint if planned.teacher else None,
            status=outcome.status,
            error=outcome.error,
            metrics=metrics,
            per_class=per_class,
            curve=outcome.curve,
            best_epoch=outcome.best_epoch,
            model=content_digest(outcome.model) if outcome.model else None,
            seconds=outcome.seconds,
            ended=time.time(),
            host=outcome.host,
            hardware=outcome.hardware,
            versions=outcome.versions,
        )
        self.ledger.add(record, outcome.model)
        del self._in_flight[slot.record]
        self._done += record.is_final
        self._outdated = True
        if record.status == "diverged":
            self._watcher.warn(f"{slot.setting}, seed {slot.seed}, diverged: {record.error}.")
        if slot.stage == "search":  # its round may be complete, and the next one comes first
            self.replan()
        self._on_recorded(Run(slot, record))

    def _show(self) -> None:
        in_flight = sum(self._in_flight.values())
        self._watcher.progress(Progress(self._done, self._total, in_flight, self._has_begun))


def as_columns(
    by_split: dict[str, Scores],
) -> tuple[dict[str, float], dict[str, dict[str, float]]]:
    """Overall and per-class scores, under names such as `test_event_f1`."""
    metrics: dict[str, float] = {}
    per_class: dict[str, dict[str, float]] = {}
    for split, scores in by_split.items():
        prefix = SPLIT_PREFIXES[split]
        metrics |= {f"{prefix}_{name}": float(value) for name, value in scores.overall.items()}
        per_class |= {f"{prefix}_{name}": value for name, value in scores.per_class.items()}
    return metrics, per_class
