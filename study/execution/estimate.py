"""How long the rest of a plan would take on this hardware."""

import math
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from search_spaces.settings import Setting
from search_spaces.study import Study
from study.execution.machines import Machines
from study.execution.pool import Pool
from study.planning.halving import share_of_epochs
from study.planning.plan import Plan
from study.planning.planner import Planner
from study.reporting.wording import duration
from trainables.timing import Seconds, measure

START_UP_SECONDS = 12.0
SECONDS_BETWEEN_JOBS = 0.1
MOST_PROBES = 12


class Work(NamedTuple):
    """Of one setting. A run that is cut short counts in part."""

    setting: Setting
    jobs: float
    trainings: float
    head_starts: float = 0
    may_be_spared: bool = False
    """By a sequential study that stops early."""


def time_in_words(plan: Plan, planner: Planner, machines: Machines, pool: Pool) -> str | None:
    work = [part for part in work_to_do(plan, planner.study) if part.jobs]
    if not work:
        return None
    costs, embedding = _costs(work, plan, planner, machines, pool)
    if costs is None:
        return "unknown until one of the program's runs has finished"
    # Runs that share a card may each take as long as if they had it alone, or all of them together.
    slowest = pool.allocation.jobs_per_card if pool.allocation.gpus else 1
    certain = [part for part in work if not part.may_be_spared]
    least = embedding + wall_seconds(certain, costs, pool.slots)
    most = embedding + wall_seconds(work, costs, pool.slots, slowest)
    time = (
        duration(least)
        if duration(least) == duration(most)
        else f"{duration(least)} to {duration(most)}"
    )
    doubts = ["when its comparisons are decided"] * (certain != work)
    doubts += ["how well runs share a GPU"] * (slowest > 1)
    return f"about {time}" + (f", depending on {' and on '.join(doubts)}" if doubts else "")


def work_to_do(plan: Plan, study: Study) -> Iterator[Work]:
    spec, head_starts = study.spec, set[str | None]([None])
    for planned in {planned.slot.record: planned for planned in plan.work}.values():
        setting = planned.setting
        if planned.work == "score":
            yield Work(setting, 1, 0)
        elif planned.until and spec.search:
            done = planned.epochs_done / setting.config.epochs
            share = share_of_epochs(spec.search, setting.config.epochs, planned.until) - done
            yield Work(setting, 1, share, planned.head_start not in head_starts)
        else:
            yield Work(setting, 1, 1, planned.head_start not in head_starts)
        head_starts.add(planned.head_start)

    for stage, like, runs in plan.later:
        rungs = stage == "search" and spec.search and spec.search.rungs
        share = share_of_epochs(spec.search, like.config.epochs) if spec.search and rungs else 1
        yield Work(like, runs, runs * share)
    if spec.sequential and (plan.work or plan.later):  # every setting may run every seed
        finalists = min(spec.search.confirm, spec.search.trials) if spec.search else 0
        settings = study.named + study.corners[-1:] * finalists
        sure = sum(planned.slot.stage == "confirm" for planned in plan.runs)
        sure += sum(part.runs for part in plan.later if part.stage == "confirm")
        more = spec.seeds - sure / len(settings)
        yield from (Work(s, more, more, more / len(settings), True) for s in settings)


def wall_seconds(
    work: list[Work], costs: dict[str, Seconds], slots: int, slowdown: int = 1
) -> float:
    jobs, busy = sum(part.jobs for part in work), 0.0
    for setting, count, trainings, head_starts, _ in work:
        cost = costs[setting.name]
        busy += trainings * cost.training + count * cost.scoring + head_starts * cost.head_start
    waves = math.ceil(jobs / slots - 1e-9)
    return START_UP_SECONDS + waves * (slowdown * busy / max(jobs, 1) + SECONDS_BETWEEN_JOBS)


def _costs(
    work: list[Work], plan: Plan, planner: Planner, machines: Machines, pool: Pool
) -> tuple[dict[str, Seconds] | None, float]:
    """By setting, and the wall time of the embeddings. Many settings get their method's mean."""
    examples = {part.setting.name: planner.lookup.resolved(part.setting) for part in work}
    trainers = sorted(
        (s for s in examples.values() if not s.is_program), key=lambda s: s.method.name
    )
    probed = trainers[:: math.ceil(len(trainers) / MOST_PROBES) or 1]
    probed += {s.method: s for s in trainers if s.method not in {p.method for p in probed}}.values()
    costs, embedding = {}, dict[str | None, float]()
    for setting in probed:
        costs[setting.name], embedding[setting.reads.encoder] = _measure(
            setting, planner, machines, pool
        )
    for setting in examples.values():
        if setting.is_program:
            records = (
                p.run.record for p in plan.runs if p.setting.method.name == setting.method.name
            )
            alike = [Seconds(sum(r.seconds.values())) for r in records if r and r.is_final]
        else:
            alike = [costs[other.name] for other in probed if other.method is setting.method]
        if not alike:
            return None, 0.0
        costs.setdefault(setting.name, Seconds(*map(fmean, zip(*alike, strict=True))))
    return costs, sum(embedding.values()) / pool.slots


def _measure(
    setting: Setting, planner: Planner, machines: Machines, pool: Pool
) -> tuple[Seconds, float]:
    assert planner.data is not None
    corpus, embedding = planner.data.view(setting.reads.features), 0.0
    if setting.reads.encoder:
        from sedcore.encoders.rehearsal import rehearsed

        corpus, embedding = rehearsed(corpus, planner.data.encoder(setting.reads.encoder))
    arguments = setting.method.name, setting.config
    if machines.is_local:
        device = "cuda" if pool.allocation.gpus else "cpu"
        return measure(pool.threads, *arguments, corpus, device), embedding
    import ray

    shared = machines.share((corpus.features, setting.reads.encoder), lambda: corpus)
    return ray.get(pool.submit(measure, *arguments, shared)), embedding
