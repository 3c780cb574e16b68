"""The plan: a pure function of the study and the store. Resuming a study is planning it again."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from search_spaces.schema import Dimension
from search_spaces.settings import Setting
from search_spaces.study import Study
from sedcore.errors import InputError
from study.errors import StudyError
from study.ledger.manifest import Manifest, Scale, Stage
from study.ledger.names import Column
from study.planning.confirmation import plan_confirmation
from study.planning.ensemble import Ensemble, plan_ensemble
from study.planning.lookup import Lookup, PlannedRun
from study.planning.search import Question, SearchPlan, plan_search
from study.statistics.decision import look_sizes
from study.statistics.history import Analysis


class Later(NamedTuple):
    """Runs that depend on results yet to come."""

    stage: Stage
    like: Setting
    runs: int
    """But for a sequential study's later looks."""


@dataclass(frozen=True)
class Plan:
    runs: list[PlannedRun]
    """In the order in which to do them: what others wait for comes first."""
    later: list[Later]
    ensemble: Ensemble | None
    ensemble_due: tuple[str, ...]
    """The parts of the corpus that the ensemble has yet to predict."""
    question: Question | None
    analysis: Analysis | None
    manifest: Manifest

    @property
    def work(self) -> list[PlannedRun]:
        return [planned for planned in self.runs if planned.work and not planned.slot.given_up]

    @property
    def is_scoring_first(self) -> bool:
        """Until saved models are scored, it cannot know which later runs are in the store too."""
        return bool(self.later) and all(planned.work == "score" for planned in self.work)

    @property
    def code_changes(self) -> set[str]:
        return {change for planned in self.runs for change in planned.code_changes}


def make_plan(study: Study, lookup: Lookup) -> Plan:
    spec = study.spec
    members, ensemble = plan_ensemble(study, lookup)
    if ensemble:
        lookup = replace(lookup, ensemble=ensemble.identity, members=ensemble.digests)
    search = SearchPlan(spec.metric, finalists=[])
    if spec.search:
        search = plan_search(study, spec.search, lookup)

    finalists = [setting.name for setting in search.finalists or []]
    settings = (search.finalists or []) + list(filter(lookup.can_plan, study.named))
    first_look = look_sizes(spec.seeds, spec.sequential)[0]
    later = _later(study, search, lookup, first_look)
    confirmation = plan_confirmation(
        study, settings, None if later else study.pairs(finalists), lookup
    )
    unplanned = sum(part.runs for part in later)
    if later:  # and then any setting may need the seeds after the first look
        waiting = sum(part.runs for part in later if part.stage == "confirm") // first_look
        unplanned += (len(settings) + waiting) * (spec.seeds - first_look)

    runs = members + search.runs + confirmation.runs
    manifest = Manifest(
        name=study.name,
        description=spec.description,
        preset=study.source.preset,
        data=lookup.data.summary if lookup.data else None,
        protocol=confirmation.protocol,
        pairs=confirmation.pairs,
        also_on_validation=spec.also_on_validation,
        space={name: _scale(dimension) for name, dimension in study.space.items()},
        slots=[planned.slot for planned in runs],
        unplanned=unplanned,
        teacher=ensemble.scores(lookup.store) if ensemble else None,
        scoring=lookup.data.scoring if lookup.data else {},
        units=confirmation.units,
        control=_control(study, finalists),
        labels=study.labels(finalists),
        search_metric=search.metric if spec.search else None,
    )
    due: tuple[str, ...] = () if ensemble is None or manifest.teacher else (*ensemble.evaluations,)
    students = (p for p in runs if p.work == "train" and p.setting.reads.ensemble)
    if ensemble and any(students) and not lookup.store.has_piece("ensembles", ensemble.predictions):
        due = ("training", *due)
    return Plan(runs, later, ensemble, due, search.question, confirmation.analysis, manifest)


def _later(study: Study, search: SearchPlan, lookup: Lookup, first_look: int) -> list[Later]:
    spec = study.spec
    later = [Later("confirm", s, first_look) for s in study.named if not lookup.can_plan(s)]
    if spec.search and search.finalists is None:
        finalists, like = spec.search.finalists, study.corners[-1]
        later.append(Later("search", like, search.trials_to_come * spec.search.seeds))
        later.append(Later("confirm", like, finalists * first_look))
    return later


def refuse_dead_ends(study: Study, plan: Plan) -> None:
    """Raises where no amount of work would complete the plan."""
    for planned in plan.runs:
        slot, run = planned.slot, planned.run
        if slot.stage == "teacher" and run.status == "diverged":
            raise StudyError(
                f"{slot.setting} diverged, so the students have no ensemble. Change that "
                "member in ensemble.members, or all of them with ensemble.config."
            )
        column = (
            plan.manifest.column
            if slot.stage == "confirm"
            else Column("validation", planned.metric)
        )
        # Only a program can lack the metric. Its run is kept, so a mended study file reuses it.
        is_named = run.record and str(column) in run.record.metrics
        if run.status == "finished" and run.score(column) is None and not is_named:
            raise InputError(
                f"{study.source.place('metric')}: the study needs {column}, and {slot.setting}, "
                f"seed {slot.seed}, has only {', '.join(map(str, run.scores))}. Set metric to one "
                "of those, without its val_ or test_, or have the program leave that score."
            )


def _control(study: Study, finalists: list[str]) -> str | None:
    meant = study.meant_by(study.spec.control, finalists) if study.spec.control else []
    return meant[0] if len(meant) == 1 else None


def _scale(dimension: Dimension) -> Scale:
    if dimension.choices:
        return "choices"
    if dimension.log:
        return "one_minus_log" if dimension.one_minus else "log"
    return "linear"
