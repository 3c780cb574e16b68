"""Runs a frozen encoder on the workers. The driver reads the audio and keeps the results."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from search_spaces.schema import Resources
from sedcore.data.corpus import Corpus
from sedcore.data.embeddings import Vectors
from sedcore.encoders import Source, with_embeddings
from sedcore.encoders.frozen import PIECES_PER_BATCH, Weights
from sedcore.encoders.pieces import Piece
from sedcore.progress import Track
from study.errors import StudyError
from study.execution.machines import Machines
from study.execution.resources import Allocation, Needs

Job = list[Piece]
MOST_WORKERS = 16
"""The driver decodes audio no faster than these take it."""


def embedded(
    corpus: Corpus,
    encoder: Source,
    machines: Callable[[], Machines],
    track: Track,
    wanted: Resources | None = None,
) -> Corpus:
    """The corpus with its embeddings. `machines` is called only if some must be computed.

    Of the resources `wanted` for training, the encoder heeds only a wish for no GPU.
    """
    resources = Resources(gpus=0 if wanted and wanted.gpus == 0 else None)
    with ExitStack() as workers:
        run = partial(_on_workers, machines, resources, workers)
        return with_embeddings(corpus, encoder, track, run)


def needs_of(weights: Weights) -> Needs:
    activations = weights.outline().activations
    on_cpu, on_card = (
        Needs.encoder(parameters=weights.parameters, activations=activations * PIECES_PER_BATCH[on])
        for on in ("cpu", "cuda")
    )
    return replace(on_cpu, on_card=on_card.on_card)


def _on_workers(
    get_machines: Callable[[], Machines],
    resources: Resources,
    workers: ExitStack,
    weights: Weights,
    jobs: Iterator[Job],
) -> Iterator[tuple[Job, list[Vectors]]]:
    machines = get_machines()
    machines.start(["trainables.embedding"])
    pool = machines.pool(resources, needs_of(weights))
    machines.connect()
    import ray

    from trainables.embedding import Embedder

    first_jobs = list(islice(jobs, min(max(pool.slots, 1), MOST_WORKERS)))
    shared, loading = ray.put(weights), {}
    placed: list[Allocation] = []
    for waiting in range(len(first_jobs), 0, -1):
        placed.append(pool.place(placed, waiting) or pool.allocation)
        # An actor, since only the end of its process frees a card of an encoder.
        worker: Any = ray.remote(**placed[-1].for_ray())(Embedder).remote()
        workers.callback(ray.kill, worker)
        loading[worker.load.remote(pool.threads, shared, pool.precision)] = worker
    return _in_order(loading, chain(first_jobs, jobs))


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
