"""The confirmation's part of the plan: how many seeds each setting runs, and how it is tested."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from search_spaces.settings import Setting
from search_spaces.study import Study
from study.ledger.names import Column
from study.ledger.results import decision_on
from study.ledger.run import Run
from study.planning.lookup import Lookup, PlannedRun
from study.statistics.crossed import covers_of
from study.statistics.decision import Pair, Protocol, look_sizes
from study.statistics.history import Analysis, placed


@dataclass(frozen=True)
class Confirmation:
    runs: list[PlannedRun]
    protocol: Protocol
    units: list[tuple[str, ...]]
    pairs: list[Pair]
    analysis: Analysis | None = None
    """Set once any comparison has a result to show."""


def plan_confirmation(
    study: Study, settings: list[Setting], pairs: list[Pair] | None, lookup: Lookup
) -> Confirmation:
    """`pairs` is None while the family is not complete. Then only the first look is planned."""
    spec, sizes = study.spec, look_sizes(study.spec.seeds, study.spec.sequential)
    seeds = range(sizes[0] if pairs is None else sizes[-1])
    planned = {s.name: lookup.runs("confirm", s, seeds, spec.metric) for s in settings}
    runs = {name: [one.run for one in of_setting] for name, of_setting in planned.items()}
    all_runs = [run for of_setting in runs.values() for run in of_setting]

    column = _verdict_column(spec.metric, all_runs, lookup)
    splits = lookup.data.corpus.splits if lookup.data else {}
    units = splits[column.split].units if column.split in splits else []
    are_recordings = column.split in splits and splits[column.split].are_recordings
    is_crossed = spec.covers != "seeds" and any(_has_counts(run, column) for run in all_runs)
    protocol = Protocol(
        metric=str(column),
        test=spec.test,
        alpha=spec.alpha,
        sizes=sizes,
        covers=covers_of(units, are_recordings) if is_crossed else "seeds",
        margin=spec.margin,
        higher_is_better=spec.direction == "maximize",
    )
    if pairs is None:
        return Confirmation([p for of_one in planned.values() for p in of_one], protocol, units, [])

    # A setting is known by its first run, so that no renaming hides an earlier analysis.
    known = tuple((str(runs[a][0].slot.record), str(runs[b][0].slot.record)) for a, b in pairs)
    analysis = Analysis(
        study.name,
        protocol.metric,
        spec.test,
        sizes,
        spec.alpha,
        protocol.covers,
        spec.margin,
        known,
        splits[column.split].audio_digest if column.split in splits else "",
    )
    place = placed(analysis, [*lookup.format_1.analyses(lookup.data), *lookup.store.analyses])
    protocol = replace(protocol, **asdict(place))
    decision = decision_on(lookup.store, runs, pairs, protocol, units)
    needed = [p for name, of_one in planned.items() for p in of_one[: decision.seeds[name]]]
    is_shown = any(comparison.result for comparison in decision.comparisons)
    return Confirmation(needed, protocol, units, pairs, analysis if is_shown else None)


def _verdict_column(metric: str, runs: Iterable[Run], lookup: Lookup) -> Column:
    """On test, unless the corpus or the program has no such split."""
    test, finished = Column("test", metric), [run for run in runs if run.status == "finished"]
    if finished:
        has_test = any(run.score(test) is not None for run in finished)
    else:
        has_test = lookup.data is None or "test" in lookup.data.corpus.splits
    return test if has_test else test.on_validation


def _has_counts(run: Run, column: Column) -> bool:
    evaluation = run.evaluations.get(column.split)
    return evaluation is not None and column.metric in evaluation.counted
