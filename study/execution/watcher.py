"""What a running study tells whoever watches. This one listens and says nothing."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from study.ledger.run import Run
    from study.planning.lookup import PlannedRun
    from study.planning.plan import Plan
    from trainables.messages import Report

T = TypeVar("T")


class Watcher:
    def fact(self, label: str, text: str) -> None:
        """A line of the plan."""

    def warn(self, message: str) -> None:
        pass

    def track(self, items: Iterable[T], total: int, description: str) -> Iterable[T]:
        return items

    def planned(self, plan: "Plan") -> None:
        """At the start, and whenever results have changed the plan."""

    def run_began(self, planned: "PlannedRun") -> None:
        pass

    def run_reported(self, planned: "PlannedRun", report: "Report") -> None:
        """The report is emptied after this call."""

    def run_ended(self, planned: "PlannedRun", run: "Run | None") -> None:
        """`run` is as the ledger now has it, or None if it will be tried again."""

    def tick(self) -> None:
        """Many times a second, while workers are busy."""

    def training_ended(self) -> None:
        pass
