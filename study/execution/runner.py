"""A study from start to end: check, plan, train what is missing, report."""

from dataclasses import dataclass
from pathlib import Path

from search_spaces.loader import Study
from sedcore.errors import InputError, counted
from sedcore.hardware import Precision
from study.execution.ensemble import compute_predictions
from study.execution.estimate import remaining_seconds
from study.execution.machines import Machines
from study.execution.queue import RunQueue
from study.execution.resources import Allocation, Node, allocate
from study.execution.watcher import Watcher
from study.ledger.results import Results
from study.ledger.store import RESERVED_NAMES, Ledger
from study.planning.code import user_files
from study.planning.data import StudyData
from study.planning.planner import Plan, Planner, StaleChoice
from study.planning.teacher import check_teacher
from study.reporting.publish import Published, publish
from study.reporting.wording import describe_data, duration
from study.tracking.mirror import Mirror


@dataclass(frozen=True)
class Runner:
    study: Study
    data: Path | None
    out: Path
    watcher: Watcher
    stale: StaleChoice | None = None

    def dry_run(self) -> None:
        """Shows the plan and its estimated time. Writes nothing under `out`."""
        with Machines(user_files(self.study.methods)) as machines:
            planner, nodes, allocation = self._prepare(machines, Ledger(self.out))
            plan = planner.plan(save=False)
            self._show(plan)
            seconds = remaining_seconds(
                plan, planner, machines, allocation, allocation.slots(nodes)
            )
        if seconds:
            self.watcher.fact("Time", f"about {duration(seconds)}, from a few measured steps")

    def run(self) -> Published:
        ledger = Ledger(self.out, self.watcher.warn)
        with Machines(user_files(self.study.methods)) as machines:
            planner, _, allocation = self._prepare(machines, ledger)
            with ledger.locked(), Mirror(ledger) as mirror:
                self._show(plan := planner.plan())
                queue = RunQueue(
                    planner, plan, self.watcher, lambda run: mirror.add(self.study.name, run)
                )
                try:
                    self._execute(queue, machines, allocation)
                finally:
                    self.watcher.training_ended()
                machines.close()
                return publish(Results.load(ledger, self.study.name), mirror)

    def _prepare(
        self, machines: Machines, ledger: Ledger
    ) -> tuple[Planner, list[Node], Allocation]:
        study, fact = self.study, self.watcher.fact
        if study.name.lower() in RESERVED_NAMES:
            raise InputError(f"Rename {study.source.file.path}: --out has its own '{study.name}'.")
        nodes = machines.survey()
        fact("Runs on", machines.describe(nodes))
        fact("Study", f"{study.name}, preset {study.source.preset}. {study.spec.description}")
        settings = study.contenders + study.members
        data = StudyData(self.data, settings[0].config.features, self.watcher.track)
        fact("Data", describe_data(data.summary))
        for note in data.corpus.notes:
            fact("", note)

        check_teacher(study, data.corpus.classes)
        activations = corpus_bytes = 0
        for setting in settings:
            corpus = data.view(setting.config.features)
            try:
                setting.trainer.check(setting.config, corpus)
            except InputError as error:
                raise InputError(f"{setting.method} cannot train on this data: {error}") from None
            per_clip = setting.trainer.activations(setting.config, corpus)
            activations = max(activations, per_clip * setting.config.batch_size)
            corpus_bytes = max(corpus_bytes, corpus.frames.nbytes)
        allocation = allocate(nodes, study.spec.resources, activations, corpus_bytes)
        precision: Precision = "bfloat16" if allocation.has_bfloat16(nodes) else "float32"
        planner = Planner(study, data, ledger, precision, self.stale)
        precisions = sorted({planner.resolved(setting).config.precision for setting in settings})
        fact(
            "Each run",
            f"{allocation}, in {' or '.join(precisions)}; {allocation.slots(nodes)} at a time",
        )
        return planner, nodes, allocation

    def _show(self, plan: Plan) -> None:
        spec, total = self.study.spec, len(plan.runs) + plan.unplanned
        parts = [f"{counted(len(self.study.members), 'teacher')}"] if self.study.members else []
        settings = len(self.study.named)
        if spec.search:
            parts.append(
                f"{counted(spec.search.trials, 'trial')} × {counted(spec.search.seeds, 'seed')}"
            )
            settings += min(spec.search.confirm, spec.search.trials)
        seeds = counted(spec.seeds, "seed")
        seeds = f"up to {seeds}, {spec.sequential} at a time" if spec.sequential else seeds
        parts.append(f"{counted(settings, 'setting')} × {seeds}")
        self.watcher.fact("Runs", ", then ".join(parts))

        done = [planned.slot for planned in plan.runs if planned.run.is_final]
        teachers = sum(slot.stage == "teacher" for slot in done)
        reused = f" (among them {counted(teachers, 'teacher')})" if teachers else ""
        self.watcher.fact(
            "", f"{len(done)} already done and reused{reused}, {total - len(done)} to train"
        )

    def _execute(self, queue: RunQueue, machines: Machines, allocation: Allocation) -> None:
        while (teacher := queue.plan.teacher_due) or queue.has_waiting:
            machines.start()
            if teacher:
                compute_predictions(teacher, queue.planner, machines, allocation, self.watcher)
            else:
                from study.execution.tuning import train_waiting_runs

                train_waiting_runs(queue, machines, allocation)
            queue.replan()
