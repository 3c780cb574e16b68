"""One round of a search: its trials, and which of them pass each rung."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean

from search_spaces.schema import Search
from search_spaces.settings import Setting
from study.ledger.manifest import StoredSearch
from study.ledger.names import Column
from study.planning.lookup import Lookup, PlannedRun, with_slot

Standing = tuple[float, float]
"""How far a trial got, then its score there. A higher one is better."""
LOST: Standing = (-1, 0.0)


@dataclass(frozen=True)
class Trial:
    setting: Setting
    runs: list[PlannedRun]

    @property
    def has_ended(self) -> bool:
        return all(planned.work is None or planned.slot.given_up for planned in self.runs)

    def standing(self, search: StoredSearch) -> Standing:
        scores = [planned.run.score(Column("validation", search.metric)) for planned in self.runs]
        if None in scores:
            return LOST
        mean = fmean(score or 0.0 for score in scores)
        return self.runs[0].until or math.inf, mean if search.maximize else -mean


def promoted(trials: int) -> int:
    """The better third."""
    return max(1, round(trials / 3))


def legs(
    search: Search, trials: int, like: Setting, done: int = 0
) -> Iterator[tuple[int, int, float]]:
    """From epoch `done`: where each leg starts, the trials that run it, and its share of a run."""
    if not search.rungs:
        yield 0, trials, 1.0
        return
    epochs: int = like.config.epochs
    for start, stop in pairwise([done, *(r for r in search.rungs if done < r < epochs), epochs]):
        yield start, trials, (stop - start) / epochs
        trials = promoted(trials)


def plan_round(
    settings: list[Setting],
    search: Search,
    stored: StoredSearch,
    lookup: Lookup,
    earlier: list[Trial],
) -> list[Trial]:
    """Successive halving. Nobody passes a rung until the whole round has reached it."""
    trials: dict[str, Trial] = {}
    going_on = settings
    for rung in [*search.rungs, None]:
        for setting in going_on:
            until = rung if rung and rung < setting.config.epochs else None
            runs = lookup.runs("search", setting, range(search.seeds), stored.metric, until)
            trials[setting.name] = Trial(setting, _going_on(runs, trials.get(setting.name)))
        trials = _with_failures_given_up(trials, lookup, earlier)
        here = [trials[setting.name] for setting in going_on]
        if not all(trial.has_ended for trial in here):
            break
        alive = [trial for trial in here if trial.standing(stored) != LOST]
        best = sorted(alive, key=lambda trial: trial.standing(stored)[1], reverse=True)
        going_on = [trial.setting for trial in best[: promoted(len(here))]]
    return list(trials.values())


def _going_on(runs: list[PlannedRun], before: Trial | None) -> list[PlannedRun]:
    if before is None:
        return runs
    return [
        replace(now, goes_on_from=then.slot.record, epochs_done=then.until or 0)
        if then.until
        else now
        for now, then in zip(runs, before.runs, strict=True)
    ]


def _with_failures_given_up(
    trials: dict[str, Trial], lookup: Lookup, earlier: list[Trial]
) -> dict[str, Trial]:
    """A trial that always fails counts as the worst, once another shows that training works."""
    runs = (planned.run for trial in [*earlier, *trials.values()] for planned in trial.runs)
    if not any(run.status in ("finished", "stopped") for run in runs):
        return trials
    hopeless = {*lookup.failing, *lookup.choices.given_up}
    return {
        name: Trial(
            trial.setting,
            [
                with_slot(planned, given_up=True)
                if planned.work and planned.slot.record in hopeless
                else planned
                for planned in trial.runs
            ],
        )
        for name, trial in trials.items()
    }
