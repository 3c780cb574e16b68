"""Spreading array work over the cores, a file to a thread."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def usable_cores() -> int:
    """Within the process's affinity, a container's quota and a SLURM job's allocation."""
    import joblib

    cores: int = joblib.cpu_count()
    return min(cores, int(os.environ.get("SLURM_CPUS_ON_NODE", cores)))


def map_in_threads(
    work: Callable[[T], R], items: Iterable[T], initializer: Callable[[], None] | None = None
) -> Iterator[R]:
    """Results in order. An error or Ctrl-C drops the work that has not begun."""
    pool = ThreadPoolExecutor(usable_cores(), initializer=initializer)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
