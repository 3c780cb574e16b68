"""What this process may use of its machine, within a container's or a SLURM job's limits."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from sedcore.parallel import usable_cores
from study.execution import slurm
from study.execution.cards import Card, usable_cards
from study.execution.resources import Node

OBJECT_STORE_SHARE = 0.3
LARGEST_OBJECT_STORE = 2**31 if sys.platform == "darwin" else 200 * 10**9  # Ray's own limits
LARGEST_STORE_ON_DISK = 9 * 10**9  # where shared memory is short, as in a container
SMALLEST_OBJECT_STORE = 80 * 2**20


@dataclass(frozen=True)
class Capacity:
    cpus: int
    memory: int
    """For jobs."""
    object_store: int
    cards: list[Card]
    notes: list[str]

    @classmethod
    def here(cls, uses_torch: bool) -> "Capacity":
        memory = min(psutil.virtual_memory().available, *cgroup_limits(), slurm.granted_memory())
        store = min(memory * OBJECT_STORE_SHARE, LARGEST_OBJECT_STORE)
        if sys.platform == "linux":
            store = min(store, max(0.9 * shutil.disk_usage("/dev/shm").free, LARGEST_STORE_ON_DISK))
        store = max(store, SMALLEST_OBJECT_STORE)
        return cls(usable_cores(), int(memory - store), int(store), *usable_cards(uses_torch))

    def as_node(self, uses_torch: bool) -> Node:
        return Node(
            cpus=self.cpus,
            memory=self.memory,
            gpus=len(self.cards),
            gpu_memory=min((card.memory for card in self.cards), default=0),
            cpu_bfloat16=uses_torch and _cpu_has_bfloat16(),
            gpu_bfloat16=bool(self.cards) and all(card.bfloat16 for card in self.cards),
        )


def _cpu_has_bfloat16() -> bool:
    import torch

    from sedcore.hardware import has_bfloat16

    return has_bfloat16(torch.device("cpu"))


def cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """The memory limits of this process's control group and of those around it."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers not in ("", "memory"):  # version 2, version 1
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            file = root / "sys/fs/cgroup" / controllers / folder / name
            if file.exists() and (limit := file.read_text().strip()).isdigit():
                yield int(limit)
