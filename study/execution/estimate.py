"""How long the rest of a plan would take on this hardware."""

from collections import Counter

import torch

from search_spaces.loader import Setting
from sedcore.hardware import keep_freed_memory
from sedcore.training.timing import estimate_seconds
from study.execution.machines import Machines
from study.execution.resources import Allocation
from study.planning.planner import Plan, Planner

START_UP_SECONDS = 15.0
SECONDS_BETWEEN_RUNS = 0.3
MOST_PROBES = 12


def remaining_seconds(
    plan: Plan, planner: Planner, machines: Machines, allocation: Allocation, slots: int
) -> float:
    work = [(planned.setting, 1) for planned in plan.missing] + plan.later
    examples = {setting.name: planner.resolved(setting) for setting, _ in work}
    runs: Counter[str] = Counter()
    for setting, count in work:
        runs[setting.name] += count
    names = sorted(+runs, key=lambda name: examples[name].method)
    if not names:
        return 0.0
    probed = names[:: -(-len(names) // MOST_PROBES)]
    seconds = {name: _measure(examples[name], planner, machines, allocation) for name in probed}
    mean = sum(seconds[name] * runs[name] for name in probed) / sum(runs[name] for name in probed)
    waves = -(-runs.total() // slots)
    return START_UP_SECONDS + waves * (mean + SECONDS_BETWEEN_RUNS)


def _measure(
    setting: Setting, planner: Planner, machines: Machines, allocation: Allocation
) -> float:
    corpus = planner.data.view(setting.config.features)
    if machines.cluster:
        import ray

        from trainables.tasks import run_seconds

        shared = machines.share(corpus.features, lambda: corpus)
        task = machines.submit(run_seconds, allocation, setting.method, setting.config, shared)
        return float(ray.get(task))
    keep_freed_memory()
    threads = torch.get_num_threads()
    torch.set_num_threads(allocation.cpus)
    try:
        device = torch.device("cuda" if allocation.gpus else "cpu")
        return estimate_seconds(setting.trainer, setting.config, corpus, device)
    finally:
        torch.set_num_threads(threads)
