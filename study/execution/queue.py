"""Hands out the work that the plan lacks, and stores each piece as it comes back."""

from collections import Counter, deque
from collections.abc import Sequence

from study.execution.claims import Claims, was_done_meanwhile
from study.execution.recording import record_scores, record_training
from study.execution.watcher import Watcher
from study.ledger.names import RecordId
from study.ledger.run import Run
from study.planning.lookup import PlannedRun
from study.planning.plan import Plan
from study.planning.planner import Planner
from trainables.messages import Outcome, Report

RETRIES = 2


class RunQueue:
    def __init__(self, planner: Planner, plan: Plan, watchers: Sequence[Watcher]) -> None:
        self.planner, self.ledger, self._watchers = planner, planner.ledger, watchers
        self.claims = Claims(self.ledger)
        self.in_flight: set[RecordId] = set()
        self._failures: Counter[RecordId] = Counter()
        self._lasting_errors: set[str] = set()
        self._has_results = False
        self._adopt(plan)

    def replan(self) -> None:
        self._adopt(self.planner.plan())

    def conclude(self) -> None:
        """Whatever is about to be shown goes on record."""
        self.replan()
        self.planner.make_current(self.plan)

    def _adopt(self, plan: Plan) -> None:
        self.plan, self._outdated = plan, False
        self.planner.remember(plan)
        is_sure = self._has_results and not plan.is_scoring_first
        if is_sure or not self.planner.would_hide_results(plan):
            self.planner.make_current(plan)
        # Two settings may be the same run, which then trains once.
        work = {planned.slot.record: planned for planned in reversed(plan.work)}
        busy = self.in_flight | self.planner.failing
        lacks_targets = "training" in plan.ensemble_due
        self._waiting = deque(
            planned
            for planned in plan.work
            if work[planned.slot.record] is planned and planned.slot.record not in busy
            if not (lacks_targets and planned.work == "train" and planned.setting.reads.ensemble)
        )
        for watcher in self._watchers:
            watcher.planned(plan)

    @property
    def waiting(self) -> int:
        if self._outdated and not self._waiting:
            self.replan()
        return len(self._waiting)

    def take(self) -> PlannedRun | None:
        """None while all that waits is in other hands."""
        passed: list[PlannedRun] = []
        taken = None
        while self._waiting and taken is None:
            if not self.claims.take(planned := self._waiting.popleft()):
                passed.append(planned)
            elif was_done_meanwhile(self.ledger, planned):
                self.claims.release(planned, is_done=True)
                self._outdated = self._has_results = True
            else:
                taken = planned
        self._waiting.extendleft(reversed(passed))
        if taken:
            self.in_flight.add(taken.slot.record)
            for watcher in self._watchers:
                watcher.run_began(taken)
        return taken

    def report(self, planned: PlannedRun, report: Report) -> None:
        if report.head_start and planned.head_start:
            self.ledger.put("head_starts", planned.head_start, {"state": report.head_start})
            self.claims.release_head_start(planned)
        if report.checkpoint:
            self.ledger.save_checkpoint(planned.slot.record, report.checkpoint)
        if report.outcome is None:
            for watcher in self._watchers:
                watcher.run_reported(planned, report)
        elif report.outcome.status == "failed":
            self._failed(planned, report.outcome, report)
        else:
            self._ended(planned, report.outcome, report)
        report.empty()

    def crashed(self, planned: PlannedRun, error: str) -> None:
        self._failed(planned, Outcome(status="failed", error=error, may_pass=True), Report())

    def tick(self) -> None:
        for watcher in self._watchers:
            watcher.tick()

    def _failed(self, planned: PlannedRun, outcome: Outcome, report: Report) -> None:
        slot = planned.slot
        self._failures[slot.record] += 1
        # An error that has outlasted one run's retries is no accident.
        may_pass = outcome.may_pass and outcome.error not in self._lasting_errors
        tries_again = may_pass and self._failures[slot.record] <= RETRIES
        failed = "failed" if planned.work == "train" else "could not be scored"
        sequel = "Trying again." if tries_again else "Giving up."
        self._warn(f"{slot.setting}, seed {slot.seed}, {failed}. {sequel} {outcome.cause}")
        if tries_again:
            self._leave(planned, None)
            self._waiting.appendleft(planned)
        else:
            self.planner.failing.add(slot.record)
            self._lasting_errors.add(outcome.error)
            self._ended(planned, outcome, report)

    def _ended(self, planned: PlannedRun, outcome: Outcome, report: Report) -> None:
        slot, data = planned.slot, self.planner.data
        if planned.work == "train":
            record_training(self.ledger, data, planned, outcome, report)
        else:
            keys = planned.run.keys
            record_scores(self.ledger, keys, planned.metrics, outcome.scores, outcome.decoders)
        if outcome.status == "diverged":
            self._warn(f"{slot.setting}, seed {slot.seed}, diverged: {outcome.error}.")
        self._leave(
            planned, Run.load(self.ledger, slot, self.plan.manifest.scoring, planned.metric)
        )
        is_first = not self._has_results and outcome.status != "failed"
        self._has_results |= is_first
        self._outdated = True
        # A search's round may be complete, and the next comes before all else that waits.
        may_end_a_round = slot.stage == "search" and not any(
            waiting.slot.stage == "search" for waiting in self._waiting
        )
        if is_first or may_end_a_round:
            self.replan()

    def _leave(self, planned: PlannedRun, run: Run | None) -> None:
        self.in_flight.remove(planned.slot.record)
        self.claims.release(planned, is_done=run is not None and run.is_final)
        for watcher in self._watchers:
            watcher.run_ended(planned, run)

    def _warn(self, message: str) -> None:
        for watcher in self._watchers:
            watcher.warn(message)
