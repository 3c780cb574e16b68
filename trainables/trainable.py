"""The Tune Trainable for every method."""

import platform
import time
from functools import cache
from importlib.metadata import version
from typing import Any

import ray
from ray import tune

from sedcore.hardware import describe
from sedcore.model_file import serialise
from sedcore.training.methods import trainer_class
from sedcore.training.trainer import DivergedError
from trainables.messages import Job, Outcome, Report, Status
from trainables.worker import fetch, ready_device

REPORT_SECONDS = 2.0
"""A worker idles while Tune handles a report, so one report covers all the epochs of this long."""


class SedTrainable(tune.Trainable):
    """Takes `{"job": Job}` and returns `{"report": Report}`.

    Checkpoints travel in the reports, because Tune's own need a shared file system.
    """

    def setup(self, config: dict[str, Any]) -> None:
        self.job: Job = config["job"]
        self.started = False

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.setup(new_config)
        return True

    def step(self) -> dict[str, Any]:
        if not self.started:
            self._start()
        try:
            report = self._train_a_while()
        except DivergedError as error:
            report = Report(1.0, outcome=self._outcome("diverged", error=str(error)))
        if done := report.outcome is not None:
            del self.trainer
        return {"report": report, "done": done}

    def _start(self) -> None:
        job = self.job
        self.trainer = trainer_class(job.method)(
            job.config, fetch(job.corpus), job.seed, ready_device(job.threads), fetch(job.teacher)
        )
        if job.checkpoint is not None:
            self.trainer.restore(ray.get(job.checkpoint))
        self.started = True
        self.checkpoint_due = time.monotonic() + job.checkpoint_seconds

    def _train_a_while(self) -> Report:
        trainer = self.trainer
        report_due = min(time.monotonic() + REPORT_SECONDS, self.checkpoint_due)
        while not trainer.finished:
            trainer.advance()
            if time.monotonic() >= report_due and not trainer.finished:
                report = Report(trainer.epoch / trainer.config.epochs)
                if time.monotonic() >= self.checkpoint_due:
                    report.checkpoint = trainer.checkpoint()
                    self.checkpoint_due = time.monotonic() + self.job.checkpoint_seconds
                return report
        scores = trainer.conclude()
        model = serialise(trainer.detector)
        return Report(1.0, outcome=self._outcome("finished", scores=scores, model=model))

    def _outcome(self, status: Status, **results: Any) -> Outcome:
        return Outcome(
            status=status,
            curve=self.trainer.curve,
            best_epoch=self.trainer.best.epoch if self.trainer.best else None,
            seconds=self.trainer.seconds,
            host=f"{platform.node()} ({ray.util.get_node_ip_address()})",
            hardware=describe(self.trainer.device),
            versions=_versions(),
            **results,
        )


@cache
def _versions() -> dict[str, str]:
    packages = ("sed-study", "torch", "torchaudio", "numpy", "ray", "sed_eval")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
