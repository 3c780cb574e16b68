"""A search's part of the plan: which search it is, its rounds, and its finalists."""

from dataclasses import dataclass, field
from itertools import takewhile

from search_spaces.schema import Search, Values
from search_spaces.settings import Setting
from search_spaces.study import Study
from sedcore.files import digest
from sedcore.scoring.metrics import STANDARD_METRICS
from study.ledger.manifest import StoredSearch
from study.ledger.names import Column
from study.planning.halving import LOST, Standing, Trial, plan_round
from study.planning.lookup import Lookup, PlannedRun
from study.planning.sampler import is_valid, rounds


@dataclass(frozen=True)
class Question:
    """What Optuna must answer before the plan can go on."""

    search: StoredSearch
    ranks: list[float]
    end: int
    """The number of trials wanted in all."""
    format_1: list[StoredSearch]
    """For a new search: format 1's whose runs are this study's, one of which it may be."""


@dataclass
class SearchPlan:
    metric: str
    runs: list[PlannedRun] = field(default_factory=list)
    """Of each trial, the runs that got furthest."""
    trials_to_come: int = 0
    question: Question | None = None
    finalists: list[Setting] | None = None
    """None until every trial has ended."""


def plan_search(study: Study, search: Search, lookup: Lookup) -> SearchPlan:
    if not all(map(lookup.can_plan, study.corners)):
        return SearchPlan(search.metric or study.spec.metric, trials_to_come=search.trials)
    stored = stored_search(study, search, lookup)
    plan, ended = SearchPlan(stored.metric), list[Trial]()
    for numbers in rounds(search):
        if len(stored.trials) < numbers.stop and not stored.is_used_up:
            standings = [trial.standing(stored) for trial in ended]
            older = [] if stored.trials else _of_format_1(study, search, lookup)
            plan.question = Question(stored, ranks(standings), numbers.stop, older)
        settings = [
            study.trial(f"trial_{number + 1}", values)
            for number, values in zip(numbers, stored.trials[numbers.start :], strict=False)
        ]
        trials = plan_round(settings, search, stored, lookup, ended)
        plan.runs += [planned for trial in trials for planned in trial.runs]
        if plan.question or not all(trial.has_ended for trial in trials):
            in_all = min(search.trials, len(stored.trials)) if stored.is_used_up else search.trials
            plan.trials_to_come = in_all - len(ended) - len(trials)
            return plan
        ended += trials
    ranked = sorted(ended, key=lambda trial: trial.standing(stored), reverse=True)
    plan.finalists = [t.setting for t in ranked[: search.confirm] if t.standing(stored) != LOST]
    return plan


def stored_search(study: Study, search: Search, lookup: Lookup) -> StoredSearch:
    """The search as begun, or a new one. A study's new metric ranks no trial again."""
    identity = digest(
        search.model_dump(
            include={"startup_trials", "round_size", "seeds", "sampler_seed", "rungs"}
        ),
        [
            (name, dimension.model_dump(exclude_defaults=True))
            for name, dimension in study.space.items()
        ],
        [lookup.inputs(corner) for corner in study.corners],
    )
    metric, maximize = search.metric or study.spec.metric, study.spec.direction == "maximize"
    begun = [stored for stored in lookup.choices.searches if stored.identity == identity]
    same_metric = [stored for stored in begun if stored.metric == metric]
    if same_metric or search.metric:
        begun = [stored for stored in same_metric if stored.maximize == maximize]
    else:
        begun = [stored for stored in begun if _has_scores(study, stored, lookup)]
    return begun[0] if begun else StoredSearch(identity=identity, metric=metric, maximize=maximize)


def _has_scores(study: Study, search: StoredSearch, lookup: Lookup) -> bool:
    """A search that nothing has finished, or whose metric was a typo, binds nobody."""
    rungs = [*(study.spec.search.rungs[:1] if study.spec.search else ()), None]
    column = Column("validation", search.metric)
    return any(
        planned.work == "score" or planned.run.score(column) is not None
        for values in search.trials
        for rung in rungs
        for planned in lookup.runs("search", study.trial("", values), [0], search.metric, rung)
    )


def _of_format_1(study: Study, search: Search, lookup: Lookup) -> list[StoredSearch]:
    def has_run(values: Values) -> bool:
        if not (values.keys() <= study.space.keys() and is_valid(study, values)):
            return False
        [planned] = lookup.runs("search", study.trial("", values), [0], STANDARD_METRICS[0])
        return planned.work != "train"

    return [
        older.model_copy(update={"trials": list(takewhile(has_run, older.trials))})
        for older in lookup.format_1.searches(study.name)
        if search.metric in (None, older.metric) and not search.rungs
    ]


def ranks(standings: list[Standing]) -> list[float]:
    order = sorted(set(standings))
    return [float(order.index(standing)) for standing in standings]
