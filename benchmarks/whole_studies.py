"""Whole `run` processes, from start to exit."""

import sys
from pathlib import Path

from benchmarks.measuring import Figures, Usage, run_command, side_by_side, workspace
from sedcore.parallel import usable_cores
from tests.support.auditing import cheap_study, command, records

BY_THE_BOOK = [sys.executable, "-m", "benchmarks.by_the_book"]


def _idle_study(folder: Path, content: dict[str, object], out: str) -> Usage:
    path = cheap_study(folder, content | {"config": {"epochs": 20}})
    run_command(command("run", path, "--out", folder / out, "--dry-run"))  # fills the cache
    return run_command(command("run", path, "--out", folder / out))


def overhead() -> Figures:
    """40 runs of 20 epochs that do nothing: 7 trials and a finalist, of 5 seeds each."""
    space = {"quality": {"low": 0, "high": 1}}
    search = {"space": space, "trials": 7, "seeds": 5, "confirm": 1}
    with workspace() as folder:
        ours = _idle_study(folder, {"search": search, "seeds": 5}, "ours")
        plain = run_command([*BY_THE_BOOK, str(folder / "plain")])
    return side_by_side("seconds", ours.seconds, plain.seconds)


def scaling() -> Figures:
    """What a run adds to a study of three, MLflow included, and the driver's memory."""
    with workspace() as folder:
        grid = {"quality": [0.1, 0.2, 0.3]}
        usages = {
            runs: _idle_study(folder, {"grid": grid, "seeds": runs // 3}, str(runs))
            for runs in (3, 300, 3000)
        }
    figures = {"seconds_for_3": (fixed := usages.pop(3).seconds)}
    for runs, usage in usages.items():
        figures[f"ms_per_run_of_{runs}"] = 1000 * (usage.seconds - fixed) / (runs - 3)
        figures[f"driver_gb_for_{runs}"] = usage.peak_gb
    return figures


def study() -> Figures:
    """`gl_gamma` in `quick`, from an empty cache."""
    with workspace() as folder:
        words = command("run", "gl_gamma", "--out", folder / "ours")
        ours, again = run_command(words), run_command(words)
        status = run_command(command("status", "gl_gamma", "--out", folder / "ours"))
        runs = records(folder / "ours")
        plain = run_command([*BY_THE_BOOK, str(folder / "plain"), str(folder / "ours")])
    training, scoring = (sum(run.seconds[kind] for run in runs) for kind in ("training", "scoring"))
    first_start = min(run.ended - sum(run.seconds.values()) for run in runs)
    worker_seconds = usable_cores() * (max(run.ended for run in runs) - first_start)
    return side_by_side("seconds", ours.seconds, plain.seconds) | {
        "workers_training": training / worker_seconds,
        "workers_scoring": scoring / worker_seconds,
        "peak_gb_of_all_processes": ours.tree_gb,
        "seconds_for_a_second_call": again.seconds,
        "seconds_for_status": status.seconds,
    }
