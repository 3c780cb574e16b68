"""How long the rest of a plan would take on this hardware."""

import math
from collections import defaultdict
from statistics import fmean

from search_spaces.settings import Setting
from study.execution.machines import Machines
from study.execution.pool import Pool
from study.execution.workload import Work, Workload
from study.planning.plan import Plan
from study.planning.planner import Planner
from study.reporting.wording import duration, listed
from trainables.timing import Seconds, measure

START_UP_SECONDS = 12.0
SECONDS_BETWEEN_JOBS = 0.1
MOST_PROBES = 12


def time_in_words(plan: Plan, planner: Planner, machines: Machines, pool: Pool) -> str | None:
    work = Workload(plan, planner)
    if not work.most:
        return None
    costs, embedding = _costs(work.most, plan, planner, machines, pool)
    if costs is None:
        return "unknown until one of the program's runs has finished"
    # Runs that share a card may each take as long as if they had it alone, or all of them together.
    slowest = pool.allocation.jobs_per_card if pool.allocation.gpus else 1
    least = duration(embedding + wall_seconds(work.least, costs, pool.slots))
    most = duration(embedding + wall_seconds(work.most, costs, pool.slots, slowest))
    if least == most:
        return f"about {least}"
    doubts = {
        "which later runs are stored": plan.is_scoring_first,
        "when its comparisons are decided": len(work.most) > len(work.least),
        "how well runs share a GPU": slowest > 1,
    }
    return f"about {least} to {most}, depending on {listed([d for d in doubts if doubts[d]])}"


def wall_seconds(
    work: list[Work], costs: dict[str, Seconds], slots: int, slowdown: int = 1
) -> float:
    """More slots shorten a step only until each job has one, and steps wait for each other."""
    by_step = defaultdict[object, list[float]](list)
    for setting, step, jobs, share, head_starts in work:
        cost = costs[setting.name]
        seconds = slowdown * (share * cost.training + cost.scoring) + SECONDS_BETWEEN_JOBS
        by_step[step] += [seconds + slowdown * cost.head_start] * head_starts
        by_step[step] += [seconds] * (jobs - head_starts)

    def side_by_side(jobs: list[float]) -> float:
        return max(*jobs, math.ceil(len(jobs) / slots) * fmean(jobs)) if jobs else 0.0

    all_at_once = side_by_side([job for jobs in by_step.values() for job in jobs])
    in_turn = sum(side_by_side(jobs) for step, jobs in by_step.items() if step is not None)
    return START_UP_SECONDS + max(all_at_once, in_turn)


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
