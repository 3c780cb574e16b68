"""The plan: a function of the study and the ledger. Resuming a study is planning it again."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Literal

from search_spaces.loader import Setting, Study
from search_spaces.schema import Dimension, Search
from sedcore.files import digest, file_digest
from sedcore.hardware import Precision
from study.errors import StudyError
from study.ledger.manifest import Manifest, Memory, Scale, Slot, Stage
from study.ledger.record import RunRecord, record_id
from study.ledger.results import Run, final_scores
from study.ledger.store import Ledger
from study.planning.code import code_digest
from study.planning.data import StudyData
from study.planning.search import rounds, suggest
from study.planning.teacher import Teacher
from study.statistics.decision import Protocol, decide, look_sizes

# Each stage has seeds of its own, so that a confirmation never reuses a search's luck.
FIRST_SEED: dict[Stage, int] = {"confirm": 0, "search": 100_000, "teacher": 200_000}
StaleChoice = Literal["accept", "retrain"]


@dataclass(frozen=True, slots=True)
class PlannedRun:
    slot: Slot
    setting: Setting
    teacher: Teacher | None
    record: RunRecord | None

    @property
    def run(self) -> Run:
        return Run(self.slot, self.record)


@dataclass
class Plan:
    runs: list[PlannedRun] = field(default_factory=list)
    """In the order in which to train them: what others wait for comes first."""
    later: list[tuple[Setting, int]] = field(default_factory=list)
    """Runs that depend on results yet to come: a setting like theirs, and how many at most."""
    teacher_due: Teacher | None = None
    """Its members are trained, but its predictions are not computed."""

    @property
    def missing(self) -> list[PlannedRun]:
        return [planned for planned in self.runs if not planned.run.is_final]

    @property
    def unplanned(self) -> int:
        return sum(count for _, count in self.later)


class Planner:
    def __init__(
        self,
        study: Study,
        data: StudyData,
        ledger: Ledger,
        precision: Precision,
        stale: StaleChoice | None = None,
    ) -> None:
        self.study, self.data, self.ledger, self.stale = study, data, ledger, stale
        self.precision = ledger.memory(study.name).precision or precision

    @cached_property
    def memory(self) -> Memory:
        """Read at the first plan, by when the caller holds the ledger's lock."""
        return self.ledger.memory(self.study.name).model_copy(update={"precision": self.precision})

    def plan(self, *, save: bool = True) -> Plan:
        """Saves each new suggestion, and the manifest, before anything trains."""
        spec, plan = self.study.spec, Plan()
        metric = f"{self.data.verdict_prefix}_{spec.metric}"
        self._stale_runs: set[str] = set()
        self._teacher = self._plan_teacher(plan)
        teacher_scores = self._teacher.scores(metric) if self._teacher else None
        if self._teacher and not teacher_scores:
            plan.teacher_due, self._teacher = self._teacher, None

        finalists = self._plan_search(plan, spec.search) if spec.search else []
        settings = [s for s in finalists + self.study.named if not self._awaits_teacher(s)]
        plan.later += [(s, spec.seeds) for s in self.study.named if self._awaits_teacher(s)]
        sizes = look_sizes(spec.seeds, spec.sequential)
        protocol = Protocol(metric=metric, test=spec.test, alpha=spec.alpha, sizes=sizes)
        if plan.later:  # the family is not complete, so no test can be corrected yet
            pairs = []
            for setting in settings:
                plan.runs += self._runs("confirm", setting, range(sizes[0]))
                plan.later.append((setting, spec.seeds - sizes[0]))
        else:
            pairs = self.study.pairs([finalist.name for finalist in finalists])
            protocol = self._plan_confirmation(plan, settings, pairs, protocol)

        if self._stale_runs:
            raise StudyError(
                f"The training code has changed since {len(self._stale_runs)} of this study's runs "
                "were trained. Add --stale retrain to train them again, or --stale accept to keep "
                f"them. `sed-study report {self.study.name}` still shows the earlier results."
            )
        if save:
            manifest = Manifest(
                name=self.study.name,
                description=spec.description,
                preset=self.study.source.preset,
                data=self.data.summary,
                protocol=protocol,
                pairs=pairs,
                also_on_validation=spec.also_on_validation,
                space={name: _scale(dimension) for name, dimension in self.study.space.items()},
                slots=[planned.slot for planned in plan.runs],
                unplanned=plan.unplanned,
                teacher=teacher_scores,
            )
            self.ledger.save(self.study.name, self.memory)
            self.ledger.save(self.study.name, manifest)
        return plan

    def resolved(self, setting: Setting) -> Setting:
        if setting.config.precision != "auto":
            return setting
        return replace(setting, config=replace(setting.config, precision=self.precision))

    def _plan_teacher(self, plan: Plan) -> Teacher | None:
        if not self.study.needs_teacher:
            return None
        models = {path: file_digest(path) for path in self.study.saved_members}
        for number, member in enumerate(self.study.members):
            [planned] = self._runs("teacher", member, [number])
            plan.runs.append(planned)
            if planned.run.status == "diverged":
                raise StudyError(
                    f"{member.name} diverged, so the students have no teacher. Change that member "
                    "in ensemble.members, or all of them with ensemble.config."
                )
            if planned.record and planned.record.model:
                models[self.ledger.model_path(planned.record.id)] = planned.record.model
        if len(models) < len(self.study.members):
            return None
        return Teacher.of(models, self.data.corpus, self.ledger)

    def _awaits_teacher(self, setting: Setting) -> bool:
        return setting.trainer.needs_teacher and self._teacher is None

    def _plan_search(self, plan: Plan, search: Search) -> list[Setting]:
        """Returns the finalists, once every trial has ended."""
        template = self.study.contenders[-1]
        trials: list[tuple[Setting, float | None]] = []
        planned_trials, ended = 0, not self._awaits_teacher(template)
        for settings in self._rounds(search, trials) if ended else ():
            runs = [self._runs("search", setting, range(search.seeds)) for setting in settings]
            plan.runs += [planned for of_trial in runs for planned in of_trial]
            planned_trials += len(runs)
            if not (ended := all(p.run.is_final for of_trial in runs for p in of_trial)):
                break
            trials += zip(settings, map(self._validation_score, runs), strict=True)
        if not ended:
            finalists = min(search.confirm, search.trials)
            to_come = (search.trials - planned_trials) * search.seeds
            plan.later.append((template, to_come + finalists * self.study.spec.seeds))
            return []
        scored = [(score, setting) for setting, score in trials if score is not None]
        ranked = sorted(scored, key=lambda trial: -trial[0])
        return [setting for _, setting in ranked[: search.confirm]]

    def _rounds(
        self, search: Search, trials: list[tuple[Setting, float | None]]
    ) -> Iterator[list[Setting]]:
        """The settings of each round, suggested from the `trials` that have ended by then."""
        identity = digest(
            search.model_dump(exclude={"trials", "confirm"}),
            self._identity(self.resolved(self.study.contenders[-1])),
            self.study.spec.metric,
        )
        stored = self.memory.suggestions.setdefault(identity, [])
        for numbers in rounds(search):
            if numbers.start <= len(stored) < numbers.stop:
                scores = [score for _, score in trials]
                stored += suggest(self.study, search, stored, scores, numbers.stop)
            yield [
                self.study.trial(f"trial_{n + 1}", stored[n]) for n in numbers if n < len(stored)
            ]

    def _validation_score(self, runs: list[PlannedRun]) -> float | None:
        scores = [planned.run.score(f"val_{self.study.spec.metric}") for planned in runs]
        return None if None in scores else fmean(score or 0.0 for score in scores)

    def _plan_confirmation(
        self, plan: Plan, settings: list[Setting], pairs: list[tuple[str, str]], protocol: Protocol
    ) -> Protocol:
        """Returns the protocol, widened for each earlier verdict on other numbers of seeds."""
        runs = {s.name: self._runs("confirm", s, range(protocol.sizes[-1])) for s in settings}
        identities = {s.name: self._identity(self.resolved(s)) for s in settings}
        tested = [
            self.memory.verdicts.setdefault(digest(sorted(map(identities.__getitem__, pair))), [])
            for pair in pairs
        ]
        attempts = max((len({*earlier, protocol.sizes}) for earlier in tested), default=1)
        protocol = replace(protocol, attempts=attempts)
        scores = {
            name: final_scores((planned.run for planned in of_setting), protocol.metric)
            for name, of_setting in runs.items()
        }
        decision = decide(scores, pairs, protocol)
        for earlier, comparison in zip(tested, decision.comparisons, strict=True):
            if comparison.result and protocol.sizes not in earlier:
                earlier.append(protocol.sizes)
        for setting in settings:
            plan.runs += runs[setting.name][: decision.seeds[setting.name]]
        return protocol

    def _identity(self, setting: Setting) -> str:
        teacher = self._teacher if setting.trainer.needs_teacher else None
        return digest(
            setting.method,
            asdict(setting.config),
            self.data.corpus.fingerprint,
            teacher and teacher.fingerprint,
        )

    def _runs(self, stage: Stage, setting: Setting, numbers: Iterable[int]) -> list[PlannedRun]:
        setting = self.resolved(setting)
        identity, code = self._identity(setting), code_digest(setting.method)
        teacher = self._teacher if setting.trainer.needs_teacher else None
        runs = []
        for seed in (FIRST_SEED[stage] + number for number in numbers):
            filled_by = self._record_id(digest(identity, seed), code)
            slot = Slot(
                stage=stage,
                setting=setting.name,
                seed=seed,
                record=filled_by,
                values=setting.values,
            )
            runs.append(PlannedRun(slot, setting, teacher, self.ledger.get(filled_by)))
        return runs

    def _record_id(self, key: str, code: str) -> str:
        """Under today's code, unless the user accepts a record made by other code."""
        records = (self.ledger.get(record_id(key, other)) for other in self.ledger.codes(key))
        final = {record.code: record for record in records if record and record.is_final}
        for older in [] if code in final else sorted(final.values(), key=lambda r: -r.ended):
            change = f"{older.code}>{code}"
            if self.stale:
                self.memory.older_code[change] = self.stale
            if self.memory.older_code.get(change) == "retrain":
                continue
            if change not in self.memory.older_code:
                self._stale_runs.add(key)
            return older.id
        return record_id(key, code)


def _scale(dimension: Dimension) -> Scale:
    if dimension.choices:
        return "choices"
    if dimension.log:
        return "one_minus_log" if dimension.one_minus else "log"
    return "linear"
