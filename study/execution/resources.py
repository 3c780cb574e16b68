"""What each run gets of the machines at hand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from search_spaces.schema import Resources
from sedcore.errors import InputError, counted

GB = 1e9
PROCESS_BYTES = 0.8 * GB
BYTES_PER_ACTIVATION = 12
"""A step's peak over the values that `Trainer.activations` counts: the plain layers' in float32."""
MOST_RUNS_PER_CARD = 4


@dataclass(frozen=True)
class Node:
    cpus: int
    memory: float
    gpus: int = 0
    gpu_memory: float = 0.0
    cpu_bfloat16: bool = False
    gpu_bfloat16: bool = False


@dataclass(frozen=True)
class Allocation:
    cpus: int
    gpus: float
    memory: float

    def runs_on(self, node: Node) -> int:
        by_gpus = node.gpus * math.floor(1 / self.gpus + 1e-9) if self.gpus else node.cpus
        return int(min(node.cpus // self.cpus, node.memory // self.memory, by_gpus))

    def slots(self, nodes: Sequence[Node]) -> int:
        return sum(map(self.runs_on, nodes))

    def has_bfloat16(self, nodes: Sequence[Node]) -> bool:
        """On every node that takes runs, so that one table never mixes precisions."""
        used = [node for node in nodes if self.runs_on(node)]
        return all(node.gpu_bfloat16 if self.gpus else node.cpu_bfloat16 for node in used)

    def __str__(self) -> str:
        gpus = f", {self.gpus:.2g} of a GPU" if self.gpus else ""
        return f"{counted(self.cpus, 'CPU')}{gpus} and {self.memory / GB:.1f} GB"


def describe(nodes: Sequence[Node]) -> str:
    cpus, gpus = sum(node.cpus for node in nodes), sum(node.gpus for node in nodes)
    return f"{counted(cpus, 'CPU')}, {counted(gpus, 'GPU')}"


def allocate(
    nodes: Sequence[Node], wanted: Resources, activations: int, corpus_bytes: int
) -> Allocation:
    """One thread a run, since runs scale better than threads; more where memory limits the runs."""
    step_bytes = activations * BYTES_PER_ACTIVATION
    cards = [node for node in nodes if node.gpus]
    gpus = wanted.gpus
    if gpus is None and cards:
        fit = min(node.gpu_memory for node in cards) // (step_bytes + corpus_bytes + GB)
        gpus = math.floor(1e4 / min(max(fit, 1), MOST_RUNS_PER_CARD)) / 1e4  # Ray's resolution
    memory = 3 * PROCESS_BYTES if gpus else PROCESS_BYTES + step_bytes
    memory = wanted.memory_gb * GB if wanted.memory_gb else memory
    spare_cores = [node.cpus // (node.memory // memory) for node in nodes if node.memory >= memory]
    cpus = wanted.cpus or (1 if gpus else max(1, int(min(spare_cores, default=1))))
    allocation = Allocation(cpus, gpus or 0.0, memory)
    if not allocation.slots(nodes):
        offers = {f"{describe([node])}, {node.memory / GB:.1f} GB" for node in nodes}
        raise InputError(
            f"A run needs {allocation}, which no node has ({'; '.join(sorted(offers))}). "
            "Lower batch_size, or set resources.cpus, resources.gpus or resources.memory_gb."
        )
    return allocation
