"""Readying a worker process, which may have run other jobs before."""

import os
from functools import lru_cache
from typing import Any

import ray
import torch

from sedcore.hardware import best_device, keep_freed_memory

REAL_HOME = "SED_STUDY_REAL_HOME"
"""An embedded Ray starts with a private HOME. Users' trainers get the real one back."""


def ready_device(threads: int) -> torch.device:
    if REAL_HOME in os.environ:
        os.environ["HOME"] = os.environ[REAL_HOME]
    keep_freed_memory()
    torch.set_num_threads(threads)
    torch.backends.cudnn.benchmark = True
    # Ray may leave the cards visible to a job that reserved none.
    return best_device() if ray.get_gpu_ids() else torch.device("cpu")


@lru_cache(maxsize=3)
def fetch(reference: Any) -> Any:
    """Holding the value keeps its arrays in this node's store for the runs that follow."""
    return None if reference is None else ray.get(reference)
