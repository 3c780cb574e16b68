"""The plan in words: what is reused, what is scored again, and why anything trains again."""

from collections import Counter

from search_spaces.study import Study
from sedcore.errors import counted
from study.ledger.manifest import Manifest
from study.ledger.record import RunRecord
from study.ledger.snapshot import Snapshot
from study.planning.inputs import FIELD, Inputs, what_changed
from study.planning.lookup import PlannedRun
from study.planning.plan import Plan

MOST_REASONS = 3


def runs_in_words(study: Study) -> str:
    spec, settings = study.spec, len(study.named)
    parts = [counted(len(study.members), "teacher")] if study.members else []
    if search := spec.search:
        rungs = (
            f", a third going on after epochs {', '.join(map(str, search.rungs))}"
            if search.rungs
            else ""
        )
        parts.append(f"{counted(search.trials, 'trial')} × {counted(search.seeds, 'seed')}{rungs}")
        settings += search.finalists
    seeds = counted(spec.seeds, "seed")
    seeds = f"up to {seeds}, {spec.sequential} at a time" if spec.sequential else seeds
    return ", then ".join([*parts, f"{counted(settings, 'setting')} × {seeds}"])


def work_in_words(study: Study, plan: Plan, earlier: Manifest | None, store: Snapshot) -> list[str]:
    done = [planned.slot for planned in plan.runs if planned.work is None]
    to_score = [planned for planned in plan.work if planned.work == "score"]
    to_train = [planned for planned in plan.work if planned.work == "train"]
    teachers, later = sum(slot.stage == "teacher" for slot in done), plan.manifest.unplanned
    among = f" (among them {counted(teachers, 'teacher')})" if teachers else ""
    line = f"{len(done)} already done and reused{among}, "
    if to_score:  # what follows from their scores may well be in the store too
        line += f"{len(to_score)} to score from saved models, {len(to_train)} to train"
        line += f", {later} that depend on those" if later else ""
    else:
        line += (
            f"{'up to ' if study.spec.sequential and later else ''}{len(to_train) + later} to train"
        )
    lines = [line]
    if to_score and earlier:
        lines.append(f"Scoring again: {_why_score(plan.manifest, earlier, to_score)}.")
    reasons = Counter(_why_train(to_train, earlier, store))
    lines += [
        f"{counted(number, 'run')} must train again: {reason}."
        for reason, number in reasons.most_common(MOST_REASONS)
    ]
    if unseeded := [s.name for s in study.named if not s.method.is_given_the_seed(s.config)]:
        lines.append(f"{unseeded[0]} is never told its {{seed}}, so its runs cannot be repeated.")
    search, ranked_by = study.spec.search, plan.manifest.search_metric
    if search and ranked_by != (search.metric or study.spec.metric):
        lines.append(
            f"The search stays ranked by {ranked_by}, as it began. "
            f"--set search.metric={study.spec.metric} would search anew."
        )
    return lines


def _why_score(now: Manifest, earlier: Manifest, runs: list[PlannedRun]) -> str:
    if earlier.format_version == 1:
        return "these runs have no tuned decoding and no counts for each clip yet"
    if changed := [s for s, key in now.scoring.items() if earlier.scoring.get(s) != key]:
        same_data = now.data and earlier.data and now.data.fingerprint == earlier.data.fingerprint
        return "the scoring code changed" if same_data else f"the {changed[0]} split changed"
    if all(len(planned.run.evaluations) == len(planned.run.keys) for planned in runs):
        had = (set(e.asked) for planned in runs for e in planned.run.evaluations.values())
        new = {metric for planned in runs for metric in planned.metrics} - set.intersection(*had)
        return f"they have no {' and no '.join(sorted(new))} yet"
    return "their stored scores are missing or damaged"


def _why_train(runs: list[PlannedRun], earlier: Manifest | None, store: Snapshot) -> list[str]:
    before = {(s.stage, s.setting, s.seed): s.record for s in earlier.slots} if earlier else {}
    reasons = []
    for planned in runs:
        slot = planned.slot
        name = before.get((slot.stage, slot.setting, slot.seed))
        record = store.record(name) if name else None
        if planned.reason:
            reasons.append(planned.reason)
        elif record and record.is_final:
            reasons.append(
                what_changed(record.inputs or _as_inputs(record, planned), planned.inputs)
            )
    return [reason for reason in reasons if reason]


def _as_inputs(record: RunRecord, planned: PlannedRun) -> Inputs:
    """Format 1 kept the config, but only one digest for all of the data."""
    now, then = planned.setting.method.fields(planned.setting.config), record.fields
    changed = {
        FIELD + name: then.get(name)
        for name, value in now.items()
        if FIELD + name in planned.inputs and then.get(name) != value
    }
    return planned.inputs | (changed or {"data": None}) | {"method": record.method}
