"""Anyone's results files as one sample for each setting."""

import itertools
import math
import os
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

from sedcore.data.tables import Row
from sedcore.errors import InputError
from study.statistics.results_cells import Run
from study.statistics.results_columns import FILE_NAME, Chosen, bare, read_results_table, title
from study.statistics.results_layouts import runs_in
from study.statistics.results_summaries import Summary, summaries_in
from study.statistics.samples import Sample

NAMELESS = {"score", "value", "result"}


def read_samples(paths: Sequence[Path], chosen: Chosen) -> tuple[dict[str, Sample], str]:
    """The samples, and the name of the metric."""
    runs: list[Run] = []
    summaries: list[Summary] = []
    for path, name in zip(paths, file_names(paths), strict=True):
        table = read_results_table(path, chosen)
        if not table.records:
            raise InputError(f"{path} has no rows below its header.")
        file_name = name if len(paths) > 1 else None
        summaries += (found := summaries_in(table, chosen, file_name))
        if not found:
            runs += runs_in(table, chosen, file_name)
    samples = _samples(runs)
    for setting, sample, _, row in summaries:
        if samples.setdefault(setting, sample) is not sample:
            raise row.error(f"'{setting}' has a row already. Keep one.")
    place = ", ".join(map(str, paths))
    for name, twin in itertools.pairwise(sorted(samples, key=str.casefold)):
        if name.casefold() == twin.casefold():
            raise InputError(f"{place}: '{name}' and '{twin}' differ only in case. Use one name.")
    if len({sample.are_folds for sample in samples.values()}) > 1:
        raise InputError(f"{place}: some settings have folds and others seeds. Compare one kind.")
    return samples, _metric([*runs, *summaries])


def file_names(paths: Sequence[Path]) -> list[str]:
    """As much of each path as tells them apart: `base/runs.csv` and `new/runs.csv` by folder."""
    stems = [path.stem for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    whole = [path.resolve() for path in paths]
    if len(set(whole)) < len(whole):
        raise InputError(f"{max(whole, key=whole.count)} is given twice.")
    by_folder = len({path.name for path in whole}) == 1
    common = os.path.commonpath(whole)
    return [(p.parent if by_folder else p).relative_to(common).as_posix() for p in whole]


def _samples(runs: Iterable[Run]) -> dict[str, Sample]:
    by_setting: dict[str, dict[Hashable, Run]] = {}
    for run in runs:
        known = by_setting.setdefault(run.setting, {})
        earlier = known.setdefault((run.seed, run.fold), run)
        if earlier is not run and "interrupted" not in (earlier.state, run.state):
            raise _given_twice(run, earlier.row)
        if earlier.state == "interrupted":  # tried again under the same seed
            known[run.seed, run.fold] = run
    return {setting: _sample(list(known.values())) for setting, known in by_setting.items()}


def _sample(runs: list[Run]) -> Sample:
    """Where each fold has several seeds, their mean is the fold's score."""
    if all(run.fold is None for run in runs):
        return Sample.of({run.seed: run.score for run in runs})
    by_fold: dict[Hashable, list[float]] = {}
    for run in runs:
        if run.fold is None:
            raise run.row.error(f"'{run.setting}' has folds elsewhere. Give this run's fold too.")
        by_fold.setdefault(run.fold, []).append(math.nan if run.score is None else run.score)
    return Sample.of({fold: sum(x) / len(x) for fold, x in by_fold.items()}, are_folds=True)


def _given_twice(run: Run, earlier: Row) -> InputError:
    row = run.row
    labels = {"seed": run.seed, "fold": run.fold}
    which = ", ".join(f"{kind} {label}" for kind, label in labels.items() if label is not None)
    where = f"line {earlier.line}"
    if earlier.table is not row.table:
        where += f" of {earlier.table.path}"
        advice = f", or add --setting {FILE_NAME} if each file is a setting"
    else:
        cells = zip(row.table.header, row.cells, earlier.cells, strict=True)
        differing = [
            name for name, here, there in cells if here != there and title(name) != run.metric
        ]
        advice = f". The rows differ in {', '.join(differing[:8])}: if that makes them different "
        advice = (advice + "settings, give --setting for each column") * bool(differing)
    return row.error(f"{which} of '{run.setting}' is also on {where}. Keep one{advice}.")


def _metric(entries: Sequence[Run | Summary]) -> str:
    names = {entry.metric: entry.row.table.path for entry in entries}
    named = {bare(name): name for name in names if bare(name) not in NAMELESS}
    if len(named) > 1:
        listed = ", ".join(f"{name} in {names[name]}" for name in named.values())
        raise InputError(f"The files hold different metrics: {listed}. Name one with --score.")
    metric = next(iter(named.values() or names), "score")
    return "score" if metric.lower() == "score" else metric
