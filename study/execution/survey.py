"""What the nodes of a cluster can do, kept up to date as they join and leave."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from study.execution.capacity import Capacity
from study.execution.resources import Node

NODE_LIST_SECONDS = 2.0


class Survey:
    def __init__(self, uses_torch: bool, warn: Callable[[str], None]) -> None:
        self._uses_torch, self._warn = uses_torch, warn
        self._probes: dict[str, Any] = {}
        self._known: dict[str, Node] = {}
        self._refresh(wait=True)

    def nodes(self) -> list[Node]:
        if time.monotonic() - self._listed >= NODE_LIST_SECONDS:
            self._refresh(wait=False)  # jobs go on while a new node is looked at
        return self._alive

    def _refresh(self, *, wait: bool) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        listed = {n["NodeID"]: n for n in ray.nodes() if n["Alive"] and "CPU" in n["Resources"]}
        for name in listed.keys() - self._probes.keys():
            # A process that has seen all the cards cannot be confined to one, so it is not reused.
            calls = 1 if "GPU" in listed[name]["Resources"] else 0
            there = NodeAffinitySchedulingStrategy(name, soft=False)
            probe = ray.remote(num_cpus=0, max_calls=calls)(_probe)
            self._probes[name] = probe.options(scheduling_strategy=there).remote(self._uses_torch)
        for name in listed.keys() - self._known.keys():
            if wait or ray.wait([self._probes[name]], timeout=0)[0]:
                self._known[name] = self._read(listed[name])
        self._alive = [self._known[name] for name in sorted(listed) if name in self._known]
        self._listed = time.monotonic()

    def _read(self, listed: dict[str, Any]) -> Node:
        import ray

        name, host = listed["NodeID"], listed["NodeManagerAddress"]
        try:
            node, notes = as_offered(listed["Resources"], *ray.get(self._probes[name]))
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            node, notes = Node(0, 0), [f"The node is left out: {cause}"]
        for note in notes:
            self._warn(f"{host}: {note}")
        return replace(node, id=name)


def _probe(uses_torch: bool) -> tuple[Node, list[str]]:
    capacity = Capacity.here(uses_torch)
    return capacity.as_node(uses_torch), capacity.notes


def as_offered(offer: dict[str, float], found: Node, notes: list[str]) -> tuple[Node, list[str]]:
    """Ray's `offer` says how much there is, and what was `found` there says what it is good for."""
    gpus = int(offer.get("GPU", 0))
    if not gpus:
        notes = []
    elif found.gpus and notes:  # Ray picks the card, and might pick a bad one
        gpus, notes = 0, [*notes, "To use the others, start Ray with CUDA_VISIBLE_DEVICES set."]
    elif found.gpus < gpus:
        gpus, notes = 0, notes or ["Its GPUs are left out: they are not ones that CUDA can use."]
    return replace(found, cpus=int(offer["CPU"]), memory=offer.get("memory", 0), gpus=gpus), notes
