"""Readying a worker process, which may have run other jobs before."""

import os
import platform
import re
import sys
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch


USERS_PYTHONPATH = "SED_STUDY_USERS_PYTHONPATH"
"""A private Ray runs with a PYTHONPATH of ours. A user's program gets theirs back."""
PRELOAD = "SED_STUDY_PRELOAD"
NOT_FOR_PROGRAMS = re.compile(
    rf"{USERS_PYTHONPATH}|{PRELOAD}|_?RAY_.*|TUNE_.*|SPT_NOENV|PYTHONBREAKPOINT"
    # From these, Lightning and others would take a run for one rank of a distributed job.
    r"|SLURM_(NTASKS.*|NPROCS|PROCID|LOCALID|NODEID|GTIDS|TASKS_PER_NODE|STEP.*)"
)
THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
PACKAGES = ("sed-study", "torch", "torchaudio", "numpy", "ray", "sed_eval")


def _reserved_cards() -> list[int] | list[str]:
    import ray

    return ray.get_gpu_ids() if ray.is_initialized() else []  # asking would start a Ray


def ready_device(threads: int) -> "torch.device":
    import torch

    from sedcore.hardware import exact_cuda, keep_freed_memory

    keep_freed_memory()
    torch.set_num_threads(threads)
    if not _reserved_cards():  # Ray leaves the cards visible to a job that reserved none
        return torch.device("cpu")
    exact_cuda()
    return torch.device("cuda")


def program_environment(threads: int) -> dict[str, str]:
    """The environment for a user's program: the user's own, held to this job's cores and cards."""
    variables = {k: v for k, v in os.environ.items() if not NOT_FOR_PROGRAMS.fullmatch(k)}
    variables |= dict.fromkeys(THREAD_COUNTS, str(threads))
    if "SLURM_JOB_ID" in variables:
        variables |= dict.fromkeys(("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"), str(threads))
    variables["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, _reserved_cards()))
    # Last, so that `python` means ours only on a node that has no other.
    variables["PATH"] = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    entries = os.environ.get(USERS_PYTHONPATH, variables.pop("PYTHONPATH", "")).split(os.pathsep)
    if own := [entry for entry in entries if entry and "runtime_resources" not in entry]:
        variables["PYTHONPATH"] = os.pathsep.join(own)
    return variables


@cache
def package_versions() -> dict[str, str]:
    """Of those that are installed here. Code that was shipped to a node has no version."""
    versions = {"python": platform.python_version()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@lru_cache(maxsize=3)
def fetch(reference: Any) -> Any:
    """Holding the value keeps its arrays in this node's store for the runs that follow."""
    import ray

    return None if reference is None else ray.get(reference)
