"""Where a study's runs go. An embedded Ray starts only once there is something to run."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import psutil
import torch

from sedcore.errors import counted
from sedcore.hardware import has_bfloat16
from study.execution.ray_start import embedded_ray, joined_ray, running_cluster
from study.execution.resources import Allocation, Node, describe

OBJECT_STORE_SHARE = 0.3  # what Ray sets aside of the free memory
NODE_LIST_SECONDS = 5.0


def this_node() -> Node:
    gpus = torch.cuda.device_count()
    cards = [torch.cuda.get_device_properties(index) for index in range(gpus)]
    return Node(
        cpus=joblib.cpu_count(),
        memory=psutil.virtual_memory().available * (1 - OBJECT_STORE_SHARE),
        gpus=gpus,
        gpu_memory=min((card.total_memory for card in cards), default=0),
        cpu_bfloat16=has_bfloat16(torch.device("cpu")),
        gpu_bfloat16=bool(gpus) and has_bfloat16(torch.device("cuda")),
    )


class Machines(ExitStack):
    def __init__(self, user_files: Mapping[Path, Path]) -> None:
        super().__init__()
        self.cluster = running_cluster()
        self._user_files = user_files
        self._started = False
        self._shared: dict[object, Any] = {}
        self._listed: tuple[float, list[Node]] = -NODE_LIST_SECONDS, []

    def start(self) -> None:
        if not self._started:
            self._started = True
            self.enter_context(
                joined_ray(self.cluster, self._user_files)
                if self.cluster
                else embedded_ray(joblib.cpu_count(), self._user_files)
            )
            self.callback(self._shared.clear)

    def survey(self) -> list[Node]:
        """The nodes that can take runs, with what each one's hardware can do."""
        if not self.cluster:
            return [this_node()]
        self.start()
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        nodes = _ray_nodes()
        probe = ray.remote(num_cpus=0)(_probe)
        found = [
            probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(name, False)).remote()
            for name in nodes
        ]
        return [
            replace(hardware, cpus=node.cpus, gpus=node.gpus, memory=node.memory)
            for node, hardware in zip(nodes.values(), ray.get(found), strict=True)
        ]

    def describe(self, nodes: list[Node]) -> str:
        if self.cluster:
            size = f"{counted(len(nodes), 'node')}, {describe(nodes)}"
            return f"the Ray cluster at {self.cluster}: {size}"
        return f"this machine: {describe(nodes)} (for a cluster, add --cluster cluster.yaml)"

    def slots(self, allocation: Allocation) -> int:
        """How many runs fit now. Nodes may die or join while a study runs."""
        if time.monotonic() - self._listed[0] >= NODE_LIST_SECONDS:
            self._listed = time.monotonic(), list(_ray_nodes().values())
        return allocation.slots(self._listed[1])

    def share(self, name: object, load: Callable[[], object]) -> Any:
        """A reference to a value in Ray's object store, which copies it to each node once."""
        import ray

        if name not in self._shared:
            self._shared[name] = ray.put(load())
        return self._shared[name]

    def submit(self, task: Callable[..., Any], allocation: Allocation, *arguments: object) -> Any:
        """Starts a function of `trainables.tasks` with the resources of a run."""
        import ray

        needs = {"num_cpus": allocation.cpus, "num_gpus": allocation.gpus}
        remote = ray.remote(**needs, memory=int(allocation.memory))(task)  # type: ignore[call-overload]
        return remote.remote(allocation.cpus, *arguments)


def _probe() -> Node:
    import os

    os.environ.pop("CUDA_VISIBLE_DEVICES", None)  # this task reserves no card, but looks at them
    return this_node()


def _ray_nodes() -> dict[str, Node]:
    import ray

    resources = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
    return {
        name: Node(int(has.get("CPU", 0)), has.get("memory", 0), int(has.get("GPU", 0)))
        for name, has in resources.items()
    }
