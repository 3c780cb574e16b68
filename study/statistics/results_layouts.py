"""The scores in a table of runs: a row for each run, or a wide sheet either way round."""

import re
from collections.abc import Iterator, Sequence

from sedcore.data.tables import Table, from_text_cell, plain
from sedcore.errors import InputError
from study.statistics import results_columns as columns
from study.statistics.results_cells import Run, label_at, run_at, seed_and_fold, summary_error
from study.statistics.results_columns import Chosen, called, cells_at, named, numbered, only
from study.statistics.results_derived import (
    DERIVED_COLUMNS,
    SUMMARY_SEEDS,
    SUMMARY_WORDS,
    refuse_settings_named_as_derived,
)
from study.statistics.results_settings import Namer, setting_columns, setting_namer
from study.statistics.run_states import state_columns, state_of

STUDY_STAGES = {"search", "teacher", "confirm"}
_NUMBER = re.compile(r"[-−+]?[.,]?\d")


def runs_in(table: Table, chosen: Chosen, file_name: str | None) -> Iterator[Run]:
    """`file_name` may stand for the setting, where this is one file of several."""
    seeds = [named(table, chosen.seed, "--seed")] if chosen.seed else called(table, columns.SEED)
    folds = called(table, columns.FOLD) or [
        at for at in seeds if re.search("fold|split", table.header[at].lower())
    ]
    repeats = [*dict.fromkeys(seeds + folds)]
    numbers = [at for at, name in enumerate(table.header) if numbered(name)]
    has_labels = any(re.search(r"\d", cell) for at in repeats for cell in cells_at(table, at))
    if len(numbers) > 1 and not has_labels:
        return _seeds_across(table, chosen, file_name, numbers, None)
    if len(numbers) > 1 and not folds and all("fold" in table.header[at].lower() for at in numbers):
        return _seeds_across(table, chosen, file_name, numbers, only(table, seeds, "--seed"))
    if not repeats and _first_column_counts_runs(table):
        seeds = repeats = [0]
    if not repeats:
        raise columns.absent(table, "--seed", "; a column of run names gives an unpaired test")
    fold = only(table, folds, "--seed") if folds else None
    seed = only(table, seeds, "--seed") if set(seeds) - {fold} else None
    others = [
        at
        for at, name in enumerate(table.header)
        if name and at not in repeats + state_columns(table) and plain(name) not in DERIVED_COLUMNS
    ]
    if settings := _settings_across(table, chosen, repeats, others):
        refuse_settings_named_as_derived(table, repeats, settings)
        cells = [(at, lambda row, at=at: from_text_cell(table.header[at])) for at in settings]
        return _rows(table, seed, fold, cells, "score")
    score = _score_column(table, chosen, others)
    unused = [at for at in others if at != score]
    if _stage_columns(table) and setting_columns(table):  # a study has grouped its runs itself
        unused = []
    namer = setting_namer(table, chosen, file_name, repeats, unused)
    return _rows(table, seed, fold, [(score, namer)], columns.title(table.header[score]))


def _stage_columns(table: Table) -> list[int]:
    return [at for at in called(table, [{"stage"}]) if set(cells_at(table, at)) <= STUDY_STAGES]


def _rows(
    table: Table,
    seed: int | None,
    fold: int | None,
    cells: Sequence[tuple[int, Namer]],
    metric: str,
) -> Iterator[Run]:
    states = state_columns(table)
    stages = _stage_columns(table)
    for row in table:
        if any(row.cells[at] != "confirm" for at in stages):  # a study's own runs.csv
            continue
        if any(plain(row.cells[at]) in SUMMARY_SEEDS for at in (seed, fold) if at is not None):
            continue
        for position, namer in cells:
            if (setting := namer(row)).lower() == "total":
                raise summary_error(row, setting)
            yield run_at(row, position, states, setting, *seed_and_fold(row, seed, fold), metric)


def _seeds_across(
    table: Table, chosen: Chosen, file_name: str | None, numbers: list[int], seeds: int | None
) -> Iterator[Run]:
    """A column for each seed or fold. Folds may have a row for each of their `seeds`."""
    by_metric: dict[str, list[tuple[int, str, int]]] = {}
    for at in numbers:
        if parts := numbered(table.header[at]):
            by_metric.setdefault(parts[2], []).append((at, *parts[:2]))
    metrics = [m for m in by_metric if not chosen.score or plain(m) == plain(chosen.score)]
    if len(metrics) != 1:
        raise InputError(
            f"{table.path} has a column for each seed of: "
            f"{', '.join(metric or '(no name)' for metric in by_metric)}. "
            + ("Choose one with --score." if len(by_metric) > 1 else "Leave out --score.")
        )
    others = [at for at in range(len(table.header)) if at not in (*numbers, seeds)]
    repeats = [] if seeds is None else [seeds]
    namer, states = setting_namer(table, chosen, file_name, repeats, others), state_columns(table)
    for row in table:
        if plain(setting := namer(row)) in SUMMARY_WORDS:
            raise summary_error(row, setting)
        for at, kind, number in by_metric[metrics[0]]:
            seed, fold = (label_at(row, seeds), number) if kind == "fold" else (number, None)
            yield run_at(row, at, states, setting, seed, fold, metrics[0] or "score")


def _settings_across(
    table: Table, chosen: Chosen, repeats: list[int], others: list[int]
) -> list[int]:
    """The settings' columns, in a sheet with a row for each seed. Otherwise none."""
    if chosen.setting or chosen.score or setting_columns(table) or called(table, columns.SCORE):
        return []
    labels = [tuple(cells[at] for at in repeats) for _, cells in table.records]
    with_numbers = [at for at in others if any(map(_NUMBER.match, cells_at(table, at)))]
    are_metrics = any(columns.is_metric(table.header[at]) for at in others)
    texts = [cells_at(table, at) for at in others if at not in with_numbers]
    has_groups = any(all(cells) and 1 < len(set(cells)) < len(cells) for cells in texts)
    if len(with_numbers) < 2 or len(set(labels)) < len(labels) or are_metrics or has_groups:
        return []
    # A setting whose every run failed has no number. Free text is a column of remarks.
    return [at for at in others if at in with_numbers or _all_failed(table, at)]


def _all_failed(table: Table, position: int) -> bool:
    return any(cells_at(table, position)) and all(
        state_of(row, [], position) != "finished" for row in table
    )


def _first_column_counts_runs(table: Table) -> bool:
    """As in a sheet with an empty corner, and 'seed 1', 'seed 2'… below it."""
    cells = [cell for cell in cells_at(table, 0) if plain(cell) not in SUMMARY_SEEDS]
    is_index = all(cell.isdecimal() for cell in cells)
    if is_index and (table.header[0] or setting_columns(table)):
        return False
    return all(map(numbered, cells))


def _score_column(table: Table, chosen: Chosen, others: list[int]) -> int:
    if chosen.score:
        return named(table, chosen.score, "--score")
    settings = setting_columns(table, chosen)
    left = [
        at for at in others if at not in settings and not columns.is_parameter(table.header[at])
    ]
    logged = [at for at in left if table.header[at].startswith(("metrics.", "values_"))]
    metrics = [at for at in left if columns.is_metric(table.header[at])]
    return only(table, called(table, columns.SCORE) or logged or metrics or left, "--score")
