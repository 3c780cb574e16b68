"""Runs a frozen encoder on the workers. The driver reads the audio and keeps the results."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from sedcore.data.corpus import Corpus
from sedcore.data.embeddings import Vectors
from sedcore.encoders import Source, with_embeddings
from sedcore.encoders.frozen import Weights
from sedcore.encoders.pieces import Piece
from sedcore.errors import InputError
from sedcore.progress import Track
from study.errors import StudyError
from study.execution.machines import Machines
from study.execution.resources import GB, Allocation, Node

Job = list[Piece]
MOST_WORKERS = 16
"""The driver decodes audio no faster than these take it."""
BATCH_BYTES_ON_A_CARD = 3 * GB
PROCESS_BYTES = 1.2 * GB


def embedded(
    corpus: Corpus,
    encoder: Source,
    machines: Callable[[], Machines],
    track: Track,
    *,
    use_gpus: bool = True,
) -> Corpus:
    """The corpus with its embeddings. `machines` is called only if some must be computed."""
    return with_embeddings(corpus, encoder, track, partial(_on_workers, machines, use_gpus))


def allocation_for(nodes: Sequence[Node], weight_bytes: int, use_gpus: bool) -> Allocation:
    """A whole card where every card is large enough, else one core."""
    memory = PROCESS_BYTES + weight_bytes
    cards = [node.gpu_memory for node in nodes if node.gpus]
    on_a_card = Allocation(cpus=1, gpus=1, memory=memory + PROCESS_BYTES)
    fits = min(cards, default=0) >= 1.5 * weight_bytes + BATCH_BYTES_ON_A_CARD
    if use_gpus and fits and on_a_card.slots(nodes):
        return on_a_card
    if not (on_a_core := Allocation(cpus=1, gpus=0, memory=memory)).slots(nodes):
        raise InputError(f"The encoder needs {on_a_core}, which no node has. Choose a smaller one.")
    return on_a_core


def _on_workers(
    get_machines: Callable[[], Machines], use_gpus: bool, weights: Weights, jobs: Iterator[Job]
) -> Iterator[tuple[Job, list[Vectors]]]:
    import ray

    from trainables.embedding import Embedder

    machines = get_machines()
    nodes = machines.survey()
    allocation = allocation_for(nodes, weights.size, use_gpus)
    precision = "bfloat16" if allocation.has_bfloat16(nodes) else "float32"
    machines.start()
    first_jobs = list(islice(jobs, min(allocation.slots(nodes), MOST_WORKERS)))
    # Actors, since only the end of its process frees a card of an encoder.
    needs = {"num_cpus": 1, "num_gpus": allocation.gpus, "memory": int(allocation.memory)}
    embedder = ray.remote(**needs)(Embedder)  # type: ignore[call-overload]
    workers, shared = [embedder.remote() for _ in first_jobs], ray.put(weights)
    try:
        loading = {worker.load.remote(1, shared, precision): worker for worker in workers}
        yield from _in_order(loading, chain(first_jobs, jobs))
    finally:
        for worker in workers:
            ray.kill(worker)


def _in_order(loading: dict[Any, Any], jobs: Iterator[Job]) -> Iterator[tuple[Job, list[Vectors]]]:
    """Only a worker that is ready gets a job, and the job of one that dies goes to another."""
    import ray

    busy = {call: (worker, -1) for call, worker in loading.items()}
    numbered, lookahead = enumerate(jobs), 2 * len(busy)
    unfinished: dict[int, Job] = {}
    results: dict[int, list[Vectors]] = {}
    waiting: deque[int] = deque()
    idle: list[Any] = []
    while True:
        while idle and waiting:
            worker, number = idle.pop(), waiting.popleft()
            busy[worker.embed.remote(unfinished[number])] = worker, number
        if len(unfinished) < lookahead and (upcoming := next(numbered, None)):
            unfinished[upcoming[0]] = upcoming[1]
            waiting.append(upcoming[0])
        elif not unfinished:
            return
        elif (oldest := min(unfinished)) in results:
            yield unfinished.pop(oldest), results.pop(oldest)
        elif not busy:
            raise StudyError(
                "Every worker of the encoder died, perhaps for lack of memory. "
                "Run the command again, and it goes on from the clips that are done."
            )
        else:
            (call,), _ = ray.wait(list(busy))
            worker, number = busy.pop(call)
            try:
                results[number] = ray.get(call)
                idle.append(worker)
            except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError):
                waiting.extendleft([number] if number in unfinished else [])
