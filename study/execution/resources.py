"""What each job gets of the machines at hand. Nothing here looks at a machine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from sedcore.errors import InputError, counted

if TYPE_CHECKING:
    from ray.tune import PlacementGroupFactory

    from search_spaces.schema import Resources

GB = 1e9
PROCESS_BYTES = 0.8 * GB
CUDA_PROCESS_BYTES = 3 * PROCESS_BYTES
CUDA_CONTEXT_BYTES = 1 * GB
PROGRAM_BYTES = 2 * GB
"""A guess at a user's program, which keeps a many-core node from starting one on every core."""
TRAINING_BYTES_PER_ACTIVATION = 12
"""A step's peak over the values that `Trainer.activations` counts: the plain layers' in float32."""
SCORING_BYTES_PER_ACTIVATION = 6
"""The same without gradients."""
MOST_JOBS_PER_CARD = 4
CARD_UNITS = 10_000  # Ray's resolution


@dataclass(frozen=True)
class Node:
    cpus: int
    """0, if it is left out."""
    memory: float
    gpus: int = 0
    """The cards that jobs can use."""
    gpu_memory: float = 0.0
    """Of the smallest of them."""
    cpu_bfloat16: bool = False
    gpu_bfloat16: bool = False
    id: str = ""
    """Ray's name for it."""


@dataclass(frozen=True)
class Needs:
    """A job's peak bytes, beyond those of an idle process, on either kind of device."""

    on_cpu: float = 0.0
    on_card: float = 0.0
    is_known: bool = True

    @classmethod
    def training(
        cls, *, activations: int, batch_size: int, window: int, corpus_bytes: int
    ) -> "Needs":
        """Training and scoring a network that holds `activations` for a clip of `window` frames."""
        from sedcore.detector import FRAMES_PER_BATCH

        def peak(device: str) -> int:
            scored = max(1, FRAMES_PER_BATCH[device] // window) * SCORING_BYTES_PER_ACTIVATION
            return activations * max(batch_size * TRAINING_BYTES_PER_ACTIVATION, scored)

        # On a CPU, all jobs of a node read one copy of the corpus.
        return cls(peak("cpu"), peak("cuda") + corpus_bytes)

    @classmethod
    def encoder(cls, *, parameters: int, activations: int) -> "Needs":
        peak = 4 * parameters + SCORING_BYTES_PER_ACTIVATION * activations
        return cls(peak, peak)

    @classmethod
    def program(cls) -> "Needs":
        return cls(is_known=False)

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(
            max(self.on_cpu, other.on_cpu),
            max(self.on_card, other.on_card),
            self.is_known and other.is_known,
        )


@dataclass(frozen=True)
class Allocation:
    cpus: int
    gpus: float
    memory: float
    avoided: tuple[str, ...] = ()
    """The ids of nodes where Ray would see room for the job, though they cannot run it."""

    @property
    def jobs_per_card(self) -> int:
        return math.floor(1 / self.gpus + 1e-9)

    def runs_on(self, node: Node) -> int:
        if node.id in self.avoided:
            return 0
        by_gpus = node.gpus * self.jobs_per_card if self.gpus else node.cpus
        return int(min(node.cpus // self.cpus, node.memory // self.memory, by_gpus))

    def slots(self, nodes: Sequence[Node]) -> int:
        return sum(map(self.runs_on, nodes))

    def has_bfloat16(self, nodes: Sequence[Node]) -> bool:
        """On every node that takes jobs, so that one table never mixes precisions."""
        used = [node for node in nodes if self.runs_on(node)]
        return all(node.gpu_bfloat16 if self.gpus else node.cpu_bfloat16 for node in used)

    @property
    def bundle(self) -> dict[str, float]:
        return {"CPU": self.cpus, "GPU": self.gpus, "memory": int(self.memory)}

    @property
    def labels(self) -> dict[str, str]:
        return {"ray.io/node-id": f"!in({','.join(self.avoided)})"} if self.avoided else {}

    def for_ray(self) -> dict[str, Any]:
        """The options of `ray.remote`, for a task or an actor."""
        amounts = {"num_cpus": self.cpus, "num_gpus": self.gpus, "memory": int(self.memory)}
        return amounts | {"label_selector": self.labels}

    def for_tune(self) -> "PlacementGroupFactory":
        from ray.tune import PlacementGroupFactory

        options: dict[str, Any] = {"bundle_label_selector": [self.labels]} if self.avoided else {}
        return PlacementGroupFactory([self.bundle], **options)

    def __str__(self) -> str:
        share = "" if self.gpus == 1 else f"{self.gpus:.2g} of "
        gpus = f", {share}a GPU" if self.gpus else ""
        return f"{counted(self.cpus, 'CPU')}{gpus} and {self.memory / GB:.1f} GB"


def describe(nodes: Sequence[Node]) -> str:
    cpus, gpus = sum(node.cpus for node in nodes), sum(node.gpus for node in nodes)
    return f"{counted(cpus, 'CPU')}, {counted(gpus, 'GPU')}"


def allocate(nodes: Sequence[Node], wanted: "Resources", needs: Needs) -> Allocation:
    """On the cards if there are any, unless the study says otherwise."""
    on_cards = any(node.gpus for node in nodes) if wanted.gpus is None else wanted.gpus > 0
    allocation = (_on_cards if on_cards else _on_cpus)(nodes, wanted, needs)
    if not allocation.slots(nodes):
        offers = {f"{describe([node])}, {node.memory / GB:.1f} GB" for node in nodes}
        raise InputError(
            f"A run needs {allocation}, which no node has ({'; '.join(sorted(offers))}). "
            "Lower batch_size, or set resources.cpus, resources.gpus or resources.memory_gb."
        )
    return allocation


def _on_cpus(nodes: Sequence[Node], wanted: "Resources", needs: Needs) -> Allocation:
    """One thread a job, since jobs scale better than threads; more where memory limits the jobs."""
    memory = _memory(nodes, wanted, needs, PROCESS_BYTES + needs.on_cpu)
    spare_cores = [node.cpus // (node.memory // memory) for node in nodes if node.memory >= memory]
    avoided = tuple(node.id for node in nodes if node.id and not node.cpus)
    return Allocation(wanted.cpus or max(1, int(min(spare_cores, default=1))), 0.0, memory, avoided)


def _on_cards(nodes: Sequence[Node], wanted: "Resources", needs: Needs) -> Allocation:
    peak = CUDA_CONTEXT_BYTES + needs.on_card
    with_cards = [node for node in nodes if node.gpus]
    # A share that the user states overrules our estimate.
    takes_our_word = needs.is_known and not wanted.gpus
    able = [node for node in with_cards if node.gpu_memory >= peak or not takes_our_word]
    if with_cards and not able:
        raise InputError(
            f"A run needs about {peak / GB:.1f} GB on a GPU, and the largest has "
            f"{max(node.gpu_memory for node in with_cards) / GB:.1f} GB. Lower batch_size, "
            "or set resources.gpus to 0 to train on CPUs, or to 1 to try all the same."
        )
    gpus, cpus = wanted.gpus or 1.0, 1
    if takes_our_word:
        fit = int(min(node.gpu_memory for node in able) // peak)
        gpus = _share(min(fit, MOST_JOBS_PER_CARD))
    elif not needs.is_known:  # a program loads its data with the cores that come with its card
        cpus = max(1, int(min((node.cpus * gpus / node.gpus for node in able), default=1)))
    memory = _memory(able, wanted, needs, CUDA_PROCESS_BYTES)
    avoided = tuple(node.id for node in nodes if node.id and node not in able)
    return Allocation(wanted.cpus or cpus, gpus, memory, avoided)


def _memory(nodes: Sequence[Node], wanted: "Resources", needs: Needs, estimate: float) -> float:
    if wanted.memory_gb:
        return wanted.memory_gb * GB
    if needs.is_known:
        return estimate
    # A mere guess refuses nothing.
    return min(PROGRAM_BYTES, max((node.memory for node in nodes), default=PROGRAM_BYTES))


def _share(jobs_per_card: int) -> float:
    return CARD_UNITS // jobs_per_card / CARD_UNITS


def next_allocation(
    least: Allocation, nodes: Sequence[Node], running: Sequence[Allocation], waiting: int
) -> Allocation | None:
    """For the first of the `waiting` jobs, or None while the nodes are full.

    Ray fills one card before it touches the next. So where jobs are few, each asks for more of a
    card than the `least` that it needs, and no card idles while another is shared.
    """
    running = [job for job in running if bool(job.gpus) == bool(least.gpus)]
    if len(running) >= least.slots(nodes):
        return None
    if not least.gpus:
        return least
    # Room is counted in places, of which a card has `whole`.
    whole = least.jobs_per_card
    held = [max(1, round(job.gpus * whole)) for job in running]
    cards = sum(min(node.gpus, least.runs_on(node)) for node in nodes)
    free = cards * whole - sum(held)
    shared_cards = min(cards, sum(places < whole for places in held))
    sizes = sorted({whole, whole if whole % 2 else whole // 2, 1}, reverse=True)
    for places, smaller in pairwise(sizes):
        leaves_enough = free - places >= (waiting - 1) * smaller
        # Which cards the running jobs are on is Ray's secret, so the free places may be scattered.
        if leaves_enough and free > shared_cards * (places - 1):
            return replace(least, gpus=_share(whole // places))
    return least if free > 0 else None
