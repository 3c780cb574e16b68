"""The Tune Trainable for every job."""

import platform
from dataclasses import replace
from typing import Any

import ray
from ray import tune

from trainables.jobs import Job, Reports
from trainables.worker import fetch, package_versions

HELD = ("corpus", "ensemble")
"""What the next job will probably need too."""


class SedTrainable(tune.Trainable):
    """Takes `{"job": Job}` and returns `{"report": Report}`.

    Checkpoints travel in the reports, because Tune's own need a shared file system.
    """

    def setup(self, config: dict[str, Any]) -> None:
        self.reports = _reports(config["job"])

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self.setup(new_config)
        return True

    def step(self) -> dict[str, Any]:
        report = next(self.reports)
        report.host = f"{platform.node()} ({ray.util.get_node_ip_address()})"
        if done := report.outcome is not None:
            report.versions = package_versions()
            self.cleanup()
        return {"report": report, "done": done}

    def cleanup(self) -> None:
        self.reports.close()


def _reports(job: Job) -> Reports:
    fetched: dict[str, Any] = {
        name: fetch(value) if name in HELD else ray.get(value)
        for name, value in vars(job).items()
        if isinstance(value, ray.ObjectRef)
    }
    yield from replace(job, **fetched).reports()
