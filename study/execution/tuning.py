"""Feeds the queue's work to Ray Tune, one trial a job."""

import logging
import pickle
import re
import tempfile
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ray import tune
from ray.exceptions import RayTaskError
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from study.errors import StudyError
from study.execution.dispatch import Dispatcher
from study.execution.pool import Pool
from study.execution.queue import RunQueue
from study.execution.ray_internals import idle_actors_kept, no_census_of_callbacks
from study.execution.resources import Allocation
from study.planning.lookup import PlannedRun
from trainables.trainable import SedTrainable

SHIPPED_COPY = re.compile(r'File "[^"]*/(sed-[^/]*/code|py_modules_files/[^/]*)/')
"""A traceback should name the user's file, and not a worker's copy of it."""
OUR_FRAMES = re.compile(r'\A.*File "[^"\n]*trainables[^\n]*\n(    [^\n]*\n)*', re.S)
"""The head of a traceback, down to where the method was called."""
TRIALS_PER_TUNER = 1000
"""Tune's work for each event grows with its list of trials, so long studies get fresh Tuners."""


class _Feed:
    """What one Tuner's searcher and callback share."""

    def __init__(self, queue: RunQueue, dispatcher: Dispatcher, pool: Pool) -> None:
        self.queue, self.dispatcher, self.pool = queue, dispatcher, pool
        self.trials: dict[str, PlannedRun] = {}
        self.running: dict[str, Allocation] = {}
        self.limit = max(TRIALS_PER_TUNER, 20 * pool.slots)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return object, ()  # Tune snapshots its searcher; the ledger has all that matters

    def next_config(self, trial_id: str) -> dict[str, Any] | str | None:
        queue = self.queue
        if len(self.trials) >= self.limit or not (queue.waiting or queue.in_flight):
            return Searcher.FINISHED
        self.pool.demand(len(self.running) + queue.waiting)
        allocation = self.pool.place(self.running.values(), queue.waiting)
        if allocation is None or (planned := queue.take()) is None:
            return None
        self.trials[trial_id], self.running[trial_id] = planned, allocation
        job = self.dispatcher.job(planned, queue.plan, allocation.cpus)
        return {"job": job, "allocation": allocation}


class _LedgerSearcher(Searcher):
    def __init__(self, feed: _Feed) -> None:
        super().__init__()
        self.feed = feed

    def suggest(self, trial_id: str) -> Any:
        return self.feed.next_config(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        self.feed.running.pop(trial_id, None)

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
            self.failure = self.failure or error

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self.feed.queue.crashed(self.feed.trials[trial.trial_id], _what_happened(trial))

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        if self.failure:
            raise self.failure
        self.feed.queue.tick()


def _what_happened(trial: Trial) -> str:
    # `trial.get_error()` reads a copy that Tune has yet to make.
    text = re.sub(r"\x1b\[\d+m", "", Path(trial.error_file).read_text())
    try:
        raised = isinstance(pickle.loads(Path(trial.pickled_error_file).read_bytes()), RayTaskError)
    except Exception:  # only a user's own exception can fail to load here
        raised = bool(trial.pickled_error_file)
    if not raised:
        return f"{text}Its worker or node died."
    return SHIPPED_COPY.sub('File "', OUR_FRAMES.sub("", text))


def do_waiting_work(queue: RunQueue, dispatcher: Dispatcher, pool: Pool) -> None:
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    trainable = tune.with_resources(SedTrainable, lambda config: config["allocation"].for_tune())
    while queue.waiting:
        feed = _Feed(queue, dispatcher, pool)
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
            # On a cluster, an idle actor would hold a node that others want, or die with it unseen.
            idle = idle_actors_kept() if pool.is_local else nullcontext()
            with warnings.catch_warnings(action="ignore"), no_census_of_callbacks(), idle:
                tuner.fit()
        if queue.in_flight:
            raise StudyError("Ray Tune stopped early. Run the same command again to go on.")
