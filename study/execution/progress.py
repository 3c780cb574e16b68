"""How far a study is, for a progress bar."""

from typing import TYPE_CHECKING

from study.execution.watcher import Watcher

if TYPE_CHECKING:
    from study.ledger.run import Run
    from study.planning.lookup import PlannedRun
    from study.planning.plan import Plan
    from trainables.messages import Report


class Progress(Watcher):
    def __init__(self) -> None:
        self.done = self.total = 0
        self.has_begun = False
        """Whether any worker has reported yet."""
        self._shares: dict[object, float] = {}

    @property
    def work(self) -> float:
        """The runs that are done, and the finished shares of those in training."""
        return self.done + sum(self._shares.values())

    def planned(self, plan: "Plan") -> None:
        self.total = len(plan.runs) + plan.manifest.unplanned
        self.done = len(plan.runs) - len({planned.slot.record for planned in plan.work})

    def run_reported(self, planned: "PlannedRun", report: "Report") -> None:
        self._shares[planned.slot.record], self.has_begun = report.progress, True

    def run_ended(self, planned: "PlannedRun", run: "Run | None") -> None:
        self._shares.pop(planned.slot.record, None)
        self.done += run is not None and run.is_final
        self.has_begun = True
