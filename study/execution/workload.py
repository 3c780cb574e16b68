"""The work that a plan still holds, and the order in which its parts wait for each other."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from search_spaces.settings import Setting
from study.ledger.manifest import Stage
from study.planning.halving import legs, promoted
from study.planning.inputs import head_start_key
from study.planning.lookup import FIRST_SEED, PlannedRun
from study.planning.plan import Plan
from study.planning.planner import Planner
from study.planning.sampler import rounds
from study.statistics.decision import look_sizes


class Work(NamedTuple):
    """Jobs of one setting that can all run at once."""

    setting: Setting
    step: Hashable
    """One step ends before the next begins. None runs beside any."""
    jobs: int
    share: float = 1.0
    """How much of a whole training each job does."""
    head_starts: int = 0


class Workload:
    def __init__(self, plan: Plan, planner: Planner) -> None:
        self._plan, self._planner, self._study = plan, planner, planner.study
        self._counted: set[Hashable] = set()
        spec = self._study.spec
        self._sizes = look_sizes(spec.seeds, spec.sequential)
        self._finalists = spec.search.finalists if spec.search else 0
        self._is_searching = any(part.stage == "search" for part in plan.later)

        planned, later = list(self._planned()), [*self._rest_of_search(), *self._first_look()]
        self.most = [*planned, *later, *self._later_looks()]
        """If a sequential study never stops early, and nothing unforeseen is in the store."""
        if plan.is_scoring_first:
            later = [work._replace(share=0, head_starts=0) for work in later]
        self.least = [*planned, *later]

    def _planned(self) -> Iterator[Work]:
        for planned in {planned.slot.record: planned for planned in self._plan.work}.values():
            setting, stage = planned.setting, planned.slot.stage
            step = None if stage == "confirm" and self._is_searching else stage
            starts = not planned.epochs_done and self._is_new(planned.head_start)
            yield Work(setting, step, 1, _share(planned), starts)

    def _rest_of_search(self) -> Iterator[Work]:
        if not (self._is_searching and (search := self._study.spec.search)):
            return
        like, plan = self._study.corners[-1], self._plan
        if search.rungs:
            like = max(reversed(self._study.corners), key=lambda corner: corner.config.epochs)
        rungs = [*{p.slot.setting: p.until for p in plan.runs if p.slot.stage == "search"}.values()]
        rung = next((p.until for p in plan.work if p.until), None)
        to_come = sum(part.runs for part in plan.later if part.stage == "search") // search.seeds
        for numbers in rounds(search.model_copy(update={"trials": len(rungs) + to_come})):
            trials, done = len(numbers), 0
            if numbers.start < len(rungs):  # it has begun
                if numbers.stop < len(rungs) or rung is None:
                    continue
                trials, done = promoted(rungs[numbers.start :].count(rung)), rung
            for start, going, share in legs(search, trials, like, done):
                new = 0 if start else self._head_starts("search", range(search.seeds), going)
                yield Work(like, (numbers, start), going * search.seeds, share, new)

    def _first_look(self) -> Iterator[Work]:
        seeds = range(self._sizes[0])
        for setting in self._study.named:
            if not self._planner.lookup.can_plan(setting):
                yield self._confirming(setting, None if self._is_searching else "confirm", seeds)
        if self._is_searching:
            yield self._confirming(None, "confirm", seeds)

    def _later_looks(self) -> Iterator[Work]:
        if not (self._plan.work or self._plan.later):
            return
        runs = [planned for planned in self._plan.runs if planned.slot.stage == "confirm"]
        reached = max([self._sizes[0], *(planned.slot.seed + 1 for planned in runs)])
        settings: list[Setting | None] = [*self._study.named, *[None] * bool(self._finalists)]
        for first, end in pairwise(self._sizes):
            if first >= reached:
                yield from (self._confirming(s, first, range(first, end)) for s in settings)

    def _confirming(self, setting: Setting | None, step: Hashable, seeds: range) -> Work:
        """None stands for all finalists."""
        count = 1 if setting else self._finalists
        starts = self._head_starts("confirm", seeds, count, setting)
        return Work(setting or self._study.corners[-1], step, count * len(seeds), 1, starts)

    def _head_starts(
        self, stage: Stage, numbers: Iterable[int], count: int, setting: Setting | None = None
    ) -> int:
        """Of `setting`, or of `count` trials yet to be drawn."""
        lookup, total = self._planner.lookup, 0
        possible = [lookup.resolved(s) for s in ([setting] if setting else self._study.corners)]
        for number in numbers:
            keys = {head_start_key(s, lookup.data, FIRST_SEED[stage] + number) for s in possible}
            total += count if len(keys) > 1 else self._is_new(keys.pop())
        return total

    def _is_new(self, key: str | None) -> bool:
        if key is None or key in self._counted:
            return False
        self._counted.add(key)
        return not self._planner.ledger.has_piece("head_starts", key)


def _share(planned: PlannedRun) -> float:
    if planned.work == "score":
        return 0.0
    if not (planned.until or planned.epochs_done):
        return 1.0
    epochs: int = planned.setting.config.epochs
    return ((planned.until or epochs) - planned.epochs_done) / epochs
