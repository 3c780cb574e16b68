"""Asking a cluster's autoscaler for workers, and waiting for those that it has promised."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sedcore.errors import counted

CONFIG_ON_THE_HEAD = "~/ray_bootstrap_config.yaml"
JOIN_SECONDS = 900
MOST_DEMANDED_JOBS = 1000  # as many as the autoscaler looks at


@dataclass(frozen=True)
class Workers:
    """What a cluster file promises."""

    least: int
    on_demand: dict[str, float] | None
    """The resources of the largest kind of worker that the autoscaler may start."""

    @classmethod
    def of(cls, config: dict[str, Any]) -> "Workers":
        kinds = config.get("available_node_types", {})
        least = sum(kind.get("min_workers", 0) for kind in kinds.values())
        offers = [kind.get("resources", {}) for kind in kinds.values() if kind.get("max_workers")]
        best: dict[str, float]
        best = max(offers, key=lambda has: (has.get("GPU", 0), has.get("CPU", 0)), default={})
        return cls(least, {name: best[name] for name in ("CPU", "GPU") if best.get(name)} or None)


class Autoscaler:
    def __init__(self) -> None:
        self._demanded: list[Any] = []

    def __enter__(self) -> "Autoscaler":
        return self

    def __exit__(self, *_: object) -> None:
        self.demand({}, 0)  # a request outlives its driver, and would keep paid machines up

    def demand(self, bundle: dict[str, float], jobs: int) -> None:
        from ray.autoscaler.sdk import request_resources

        needed = {name: amount for name, amount in bundle.items() if amount}
        if (bundles := [needed] * min(jobs, MOST_DEMANDED_JOBS)) != self._demanded:
            self._demanded = bundles
            request_resources(bundles=self._demanded)

    def wait_for_workers(self, warn: Callable[[str], None]) -> None:
        """`ray up` returns before they join, and a study chooses its precision by them."""
        import ray

        file = Path(CONFIG_ON_THE_HEAD).expanduser()
        if not file.exists():
            return
        workers = Workers.of(yaml.safe_load(file.read_text()))
        # Counted from `ray up`, so that a machine that stays away does not hold up every study.
        expected, deadline = workers.least, file.stat().st_mtime + JOIN_SECONDS
        if not expected and (wanted := workers.on_demand):
            totals = ray.cluster_resources()
            if any(totals.get(name, 0) < amount for name, amount in wanted.items()):
                self.demand(wanted, 1)
                expected, deadline = 1, time.time() + JOIN_SECONDS

        def absent() -> int:
            # A promised worker that came and died will not be back soon.
            came = sum(node["Alive"] or workers.least > 0 for node in ray.nodes()) - 1
            return max(0, int(expected - came))

        if absent() and time.time() < deadline:
            warn(f"Waiting for {counted(absent(), 'worker')} to join the cluster.")
        while absent() and time.time() < deadline:
            time.sleep(1)
        if absent():
            warn(
                f"Going on without {counted(absent(), 'worker')} that did not join. "
                "`ray monitor` on the cluster's file shows why."
            )
