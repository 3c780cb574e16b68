"""Waiting for the workers of a cluster that `ray up` started. It returns before they join."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sedcore.errors import counted

CONFIG_ON_THE_HEAD = "~/ray_bootstrap_config.yaml"
JOIN_SECONDS = 900


@dataclass(frozen=True)
class Workers:
    """What a cluster file promises."""

    least: int
    on_demand: dict[str, float] | None
    """Resources that only a worker can offer, where the autoscaler may start one."""

    @classmethod
    def of(cls, config: dict[str, Any]) -> "Workers":
        kinds = config.get("available_node_types", {})
        least = sum(kind.get("min_workers", 0) for kind in kinds.values())
        offers = [kind.get("resources", {}) for kind in kinds.values() if kind.get("max_workers")]
        best = max(offers, key=lambda has: (has.get("GPU", 0), has.get("CPU", 0)), default={})
        return cls(least, {name: best[name] for name in ("CPU", "GPU") if best.get(name)} or None)


def wait_for_workers(warn: Callable[[str], None]) -> None:
    """So that a study sizes its runs and chooses its precision on the nodes that will train."""
    import ray
    from ray.autoscaler.sdk import request_resources

    file = Path(CONFIG_ON_THE_HEAD).expanduser()
    if not file.exists():
        return
    workers = Workers.of(yaml.safe_load(file.read_text()))
    # Counted from `ray up`, so that a machine that stays away does not hold up every study.
    expected, deadline = workers.least, file.stat().st_mtime + JOIN_SECONDS

    def joined() -> int:
        """A worker that came and died will not be back soon."""
        return sum(node["Alive"] or workers.least > 0 for node in ray.nodes()) - 1

    if not expected and workers.on_demand and not joined():
        totals = ray.cluster_resources()
        if any(totals.get(name, 0) < amount for name, amount in workers.on_demand.items()):
            request_resources(bundles=[workers.on_demand])  # type: ignore[list-item]
            expected, deadline = 1, time.time() + JOIN_SECONDS
    if joined() < expected and time.time() < deadline:
        warn(f"Waiting for {counted(expected - joined(), 'worker')} to join the cluster.")
    while joined() < expected and time.time() < deadline:
        time.sleep(1)
    if joined() < expected:
        warn(
            f"Going on without {counted(expected - joined(), 'worker')} that did not join. "
            "`ray monitor` on the cluster's file shows why."
        )
