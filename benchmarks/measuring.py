"""Time and memory, each side in a process of its own, so that they share no tuning."""

import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from unittest.mock import patch

import psutil

T = TypeVar("T")
Figures = dict[str, float]


@contextmanager
def workspace() -> Iterator[Path]:
    """With an empty feature cache, an embedded Ray and a local MLflow."""
    with tempfile.TemporaryDirectory() as folder:
        private = {"SED_STUDY_CACHE": f"{folder}/cache", "RAY_ADDRESS": "local"}
        with patch.dict(os.environ, private, MLFLOW_TRACKING_URI=""):
            yield Path(folder)


def apart(work: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def own_peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


class Usage(NamedTuple):
    seconds: float
    peak_gb: float
    """Of the command's own process."""
    tree_gb: float
    """The peak of all its processes together, with shared pages counted once."""


def run_command(command: Sequence[str]) -> Usage:
    start, tree, sampled = time.perf_counter(), 0, 0.0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=log)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            if time.perf_counter() - sampled > 5:
                sampled = time.perf_counter()
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    tree = max(tree, sum(member.memory_full_info().pss for member in family))
            time.sleep(0.05)
        if ended[1]:
            log.seek(0)
            print(log.read()[-3000:])
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(ended[1]), command)
    return Usage(time.perf_counter() - start, ended[2].ru_maxrss * 1024 / 1e9, tree / 1e9)


def side_by_side(unit: str, product: float, baseline: float) -> Figures:
    return {unit: product, f"baseline_{unit}": baseline, "speedup": baseline / product}
