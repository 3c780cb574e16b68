"""Feeds the queue's runs to Ray Tune, one trial a run."""

import logging
import re
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from study.errors import StudyError
from study.execution.machines import Machines
from study.execution.queue import RunQueue
from study.execution.resources import Allocation
from study.planning.planner import PlannedRun
from trainables.messages import Job
from trainables.trainable import SedTrainable

TRIALS_PER_TUNER = 1000
"""Tune's work for each event grows with its list of trials, so long studies get fresh Tuners."""
WAIT_FOR_A_NODE_SECONDS = 900


class _Feed:
    """What one Tuner's searcher and callback share."""

    def __init__(self, queue: RunQueue, machines: Machines, allocation: Allocation) -> None:
        self.queue, self.machines, self.allocation = queue, machines, allocation
        self.trials: dict[str, PlannedRun] = {}
        self.limit = max(TRIALS_PER_TUNER, 20 * machines.slots(allocation))
        self.last_had_nodes = time.monotonic()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return object, ()  # Tune snapshots its searcher; the ledger has all that matters

    def next_job(self, trial_id: str) -> Job | str | None:
        slots = self.machines.slots(self.allocation)
        if slots:
            self.last_had_nodes = time.monotonic()
        elif time.monotonic() - self.last_had_nodes > WAIT_FOR_A_NODE_SECONDS:
            raise StudyError(f"No node with {self.allocation} is left. Add one and run again.")
        if len(self.trials) >= self.limit:
            return Searcher.FINISHED
        if self.queue.in_flight >= slots:
            return None
        if not self.queue.has_waiting:
            return None if self.queue.in_flight else Searcher.FINISHED
        self.trials[trial_id] = self.queue.take()
        return self._job(self.trials[trial_id])

    def _job(self, planned: PlannedRun) -> Job:
        planner, teacher, config = self.queue.planner, planned.teacher, planned.setting.config
        checkpoint = planner.ledger.checkpoint(planned.slot.record)
        return Job(
            method=planned.setting.method,
            config=config,
            seed=planned.slot.seed,
            corpus=self.machines.share(config.features, lambda: planner.data.view(config.features)),
            teacher=teacher and self.machines.share(teacher.fingerprint, teacher.predictions),
            checkpoint=checkpoint and ray.put(checkpoint),
            threads=self.allocation.cpus,
            checkpoint_seconds=planner.study.spec.resources.checkpoint_seconds,
        )


class _LedgerSearcher(Searcher):
    def __init__(self, feed: _Feed) -> None:
        super().__init__()
        self.feed = feed

    def suggest(self, trial_id: str) -> Any:
        job = self.feed.next_job(trial_id)
        return {"job": job} if isinstance(job, Job) else job

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass  # the callback hears the same, and with the error's text

    def get_state(self) -> dict[str, Any]:
        return {}


class _Recorder(tune.Callback):
    def __init__(self, feed: _Feed) -> None:
        self.feed = feed
        self.failure: Exception | None = None

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        try:
            self.feed.queue.report(self.feed.trials[trial.trial_id], result["report"])
        except Exception as error:  # Tune would blame the trial, and go on
            self.failure = error

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        # `trial.get_error()` reads a copy that Tune has yet to make.
        text = re.sub(r"\x1b\[\d+m", "", Path(trial.error_file).read_text())
        if "ray::SedTrainable" not in text:  # which heads the traceback of a trainer
            text += "Its worker or node died."
        self.feed.queue.crashed(self.feed.trials[trial.trial_id], text)

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        if self.failure:
            raise self.failure


def train_waiting_runs(queue: RunQueue, machines: Machines, allocation: Allocation) -> None:
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    bundle = {"CPU": allocation.cpus, "GPU": allocation.gpus, "memory": int(allocation.memory)}
    trainable = tune.with_resources(SedTrainable, tune.PlacementGroupFactory([bundle]))
    while queue.has_waiting:
        feed = _Feed(queue, machines, allocation)
        with tempfile.TemporaryDirectory(prefix="sed-") as scratch:
            tuner = tune.Tuner(
                trainable,
                tune_config=tune.TuneConfig(
                    search_alg=_LedgerSearcher(feed),
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                ),
                run_config=tune.RunConfig(
                    storage_path=scratch,
                    callbacks=[_Recorder(feed)],
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                    verbose=0,
                ),
            )
            with warnings.catch_warnings(action="ignore"):
                tuner.fit()
        if queue.in_flight:
            raise StudyError("Ray Tune stopped early. Run the same command again to go on.")
