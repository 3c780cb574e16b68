"""A study from start to end: check, plan, do what is missing, report."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from search_spaces.study import Study
from sedcore.errors import InputError
from study.execution.announcing import runs_in_words, work_in_words
from study.execution.dispatch import Dispatcher
from study.execution.live import LiveStates
from study.execution.machines import Machines
from study.execution.needs import checked_needs
from study.execution.pool import Pool
from study.execution.queue import RunQueue
from study.execution.signals import stop_on_sigterm
from study.execution.watcher import Watcher
from study.ledger.layout import ARCHIVE_MARK, RESERVED_NAMES
from study.ledger.manifest import StaleChoice
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.planning.data import StudyData, study_data
from study.planning.plan import Plan
from study.planning.planner import Planner
from study.reporting.publish import Published, publish
from study.reporting.wording import describe_data
from study.tracking.mirror import Mirror

if TYPE_CHECKING:
    from sedcore.data.corpus import Corpus
    from sedcore.encoders import Source


@dataclass(frozen=True)
class Runner:
    study: Study
    data: Path | None
    out: Path
    watcher: Watcher
    stale: StaleChoice | None = None

    def dry_run(self) -> None:
        """Shows the plan and its estimated time. Writes nothing under `out`."""
        from study.execution.estimate import time_in_words

        with self._machines() as machines:
            data, pool = self._check(machines)
            planner, plan = self._plan(Ledger(self.out), data, pool)
            if estimate := time_in_words(plan, planner, machines, pool):
                self.watcher.fact("Time", estimate)

    def run(self) -> Published:
        ledger, name = Ledger(self.out, self.watcher.warn), self.study.name
        with stop_on_sigterm(), self._machines() as machines:
            data, pool = self._check(machines)
            with ledger.locked(name), Mirror(ledger, name) as mirror:
                if name not in ledger.studies():  # so there is work, and Ray starts meanwhile
                    machines.start(self._preload)
                live = LiveStates(ledger, name)
                planner, plan = self._plan(ledger, data, pool)
                queue = RunQueue(planner, plan, [self.watcher, live, mirror])
                try:
                    self._execute(queue, machines, pool)
                finally:
                    queue.claims.release_all()
                    self.watcher.training_ended()
                machines.close()
                queue.conclude()
                return publish(Results.of(ledger, queue.plan.manifest), mirror)

    def _machines(self) -> Machines:
        return Machines(self.study.shipped_files, self.watcher.warn, uses_torch=self._uses_torch)

    @property
    def _uses_torch(self) -> bool:
        return not all(setting.is_program for setting in self.study.contenders)

    @property
    def _preload(self) -> list[str]:
        return ["trainables.trainable", *["trainables.methods.trainer"] * self._uses_torch]

    def _check(self, machines: Machines) -> tuple[StudyData | None, Pool]:
        study, fact = self.study, self.watcher.fact
        if study.name.lower() in RESERVED_NAMES:
            raise InputError(f"Rename {study.source.file.path}: --out has its own '{study.name}'.")
        if study.name.rpartition(ARCHIVE_MARK)[2].isdigit() and ARCHIVE_MARK in study.name:
            raise InputError(f"Rename {study.source.file.path}: such names hold earlier results.")
        fact("Runs on", machines.describe())
        fact("Study", f"{study.name}, preset {study.source.preset}. {study.spec.description}")
        if data := study_data(study, self.data, self.watcher.track):
            fact("Data", describe_data(data.summary))
            for note in data.corpus.notes:
                fact("", note)
        return data, machines.pool(study.spec.resources, checked_needs(study, data))

    def _plan(self, ledger: Ledger, data: StudyData | None, pool: Pool) -> tuple[Planner, Plan]:
        study, fact = self.study, self.watcher.fact
        planner = Planner(study, data, ledger, pool.precision, self.stale, self.watcher.warn)
        trainers = (s for s in study.contenders + study.members if not s.is_program)
        precisions = sorted({planner.lookup.resolved(s).config.precision for s in trainers})
        precision = f", in {' or '.join(precisions)}" if precisions else ""
        fact("Each run", f"{pool.allocation}{precision}; {pool.slots} at a time")
        plan = planner.plan()
        fact("Runs", runs_in_words(study))
        for line in work_in_words(study, plan, planner.earlier, ledger):
            fact("", line)
        return planner, plan

    def _execute(self, queue: RunQueue, machines: Machines, pool: Pool) -> None:
        if not (queue.waiting or queue.plan.ensemble_due):
            return
        machines.start(self._preload)
        import ray

        from study.execution.tuning import do_waiting_work

        study, planner = self.study, queue.planner
        dispatcher = Dispatcher(
            planner.ledger,
            planner.data,
            study.spec.resources.checkpoint_seconds,
            partial(self._embed, machines),
            machines.share,
            ray.put,
        )
        machines.connect()
        for setting in study.contenders + study.members:  # while no job holds the workers
            dispatcher.corpus(setting.reads.features, setting.reads.encoder)
        while queue.waiting or queue.plan.ensemble_due:
            if (ensemble := queue.plan.ensemble) and (parts := queue.plan.ensemble_due):
                from study.execution.ensemble import compute_ensemble

                compute_ensemble(ensemble, parts, planner, dispatcher, pool, self.watcher)
            else:
                do_waiting_work(queue, dispatcher, pool)
            queue.replan()

    def _embed(self, machines: Machines, corpus: "Corpus", encoder: "Source") -> "Corpus":
        from study.execution.embedding import embedded

        wanted = self.study.spec.resources
        return embedded(corpus, encoder, lambda: machines, self.watcher.track, wanted)
