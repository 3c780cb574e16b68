"""The acts around the pure plan: asking Optuna, hearing the user, and saving what was decided."""

from collections.abc import Callable
from typing import Literal

from search_spaces.study import Study
from sedcore.files import digest
from study.errors import StudyError
from study.ledger.manifest import Choices, Manifest, StaleChoice
from study.ledger.names import RecordId
from study.ledger.store import Ledger
from study.planning.data import StudyData
from study.planning.format_1 import Format1
from study.planning.lookup import Lookup
from study.planning.plan import Plan, make_plan, refuse_dead_ends
from study.planning.sampler import suggest
from study.planning.search import Question


class Planner:
    def __init__(
        self,
        study: Study,
        data: StudyData | None,
        ledger: Ledger,
        precision: Literal["float32", "bfloat16"],
        stale: StaleChoice | None = None,
        tell: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.study, self.data, self.ledger = study, data, ledger
        self._stale, self._tell = stale, tell
        self.choices = ledger.choices(study.name) or Choices()
        self.choices.precision = self.choices.precision or precision
        self.failing: set[RecordId] = set()
        self.lookup = Lookup(data, ledger, self.choices, Format1(ledger), self.failing)
        self.earlier = ledger.stored(study.name, Manifest)
        """The study as the last call left it."""
        self._is_current = False

    def plan(self) -> Plan:
        """With all questions answered. Writes nothing."""
        self.ledger.look_again_at_analyses()
        while True:
            plan = make_plan(self.study, self.lookup)
            if self._heard_on_code(plan):
                continue
            refuse_dead_ends(self.study, plan)
            if plan.question is None:
                return plan
            self._ask_optuna(plan.question)

    def remember(self, plan: Plan) -> None:
        """Saves what a restart must find, before anything trains on the strength of it."""
        trials = {p.slot.setting for p in plan.runs if p.slot.stage == "search"}
        finalists = (p for p in plan.runs if p.slot.stage == "confirm" and p.slot.setting in trials)
        if any(p.run.is_final for p in finalists):  # to try a trial again could now change them
            self.choices.given_up |= {p.slot.record for p in plan.runs if p.slot.given_up}
        self.ledger.save(self.study.name, self.choices)
        for planned in plan.runs:
            record, key = planned.run.record, digest(planned.inputs)
            if record and not record.inputs and record.id not in self.ledger.index.get(key, ()):
                self.ledger.add_alias(key, record.id)  # of format 1, and found by its whole corpus

    def make_current(self, plan: Plan) -> None:
        """From here on `report` shows this plan. Results that it would hide get a name first."""
        if self.earlier and self.would_hide_results(plan):
            name = self.ledger.archive(self.earlier)
            self._tell(
                f"The study has changed. Its earlier results are now {self.ledger.out / name}."
            )
        self._is_current = True
        if plan.analysis:
            self.ledger.add_analysis(plan.analysis)
        self.ledger.save(self.study.name, plan.manifest)

    def would_hide_results(self, plan: Plan) -> bool:
        """Whether the last call's results are more than a part of this plan's."""
        earlier, new = self.earlier, plan.manifest
        if earlier is None or self._is_current:
            return False
        done = {
            slot.record
            for slot in earlier.slots
            if (record := self.ledger.record(slot.record)) and record.status == "finished"
        }
        scored_alike = (earlier.scoring, earlier.column.metric) == (new.scoring, new.column.metric)
        tested_alike = not earlier.pairs or _testing(earlier) == _testing(new)
        keeps_all = done <= {slot.record for slot in new.slots}
        return bool(done) and not (scored_alike and tested_alike and keeps_all)

    def _heard_on_code(self, plan: Plan) -> bool:
        """Whether `--stale` has just changed a choice. Raises if one is needed and not given."""
        known = self.choices.older_code
        undecided = [p for p in plan.runs if not known.keys() >= set(p.code_changes)]
        own = {slot.record for slot in self.earlier.slots} if self.earlier else set()
        if not self._stale and (stale := [p for p in undecided if p.slot.record in own]):
            files = ", ".join(sorted({f.name for p in stale for f in p.setting.method.files})[:8])
            raise StudyError(
                f"The training code has changed since {len(stale)} of this study's runs were "
                f"trained{f' (that code is {files})' if files else ''}. Add --stale retrain to "
                "train them again, or --stale accept to keep them. "
                f"`sed-study report {self.study.name}` still shows the earlier results."
            )
        # Unasked, a study takes nothing from another study's version of the code.
        open_changes = plan.code_changes if self._stale else plan.code_changes - known.keys()
        choice = self._stale or "retrain"
        new = {change: choice for change in open_changes if known.get(change) != choice}
        known |= new
        return bool(new)

    def _ask_optuna(self, question: Question) -> None:
        study, search = self.study, question.search
        assert study.spec.search is not None
        if not search.trials:
            self.choices.searches.append(search)
        new = suggest(study, study.spec.search, search.trials, question.ranks, question.end)
        search.trials += new
        search.is_used_up = len(search.trials) < question.end
        # Random start-up trials depend on the space and the seed alone, so they tell a search.
        for older in question.format_1:
            if older.trials[: len(new)] == new and len(older.trials) >= len(search.trials):
                search.trials, search.metric = older.trials, older.metric


def _testing(manifest: Manifest) -> tuple[object, ...]:
    protocol = manifest.protocol
    return (
        manifest.pairs,
        protocol.test,
        protocol.alpha,
        protocol.sizes,
        protocol.margin,
        protocol.covers,
    )
