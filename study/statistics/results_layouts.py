"""The scores in a table of runs: a row for each run, or a wide sheet either way round."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from sedcore.data.tables import Row, Table, from_text_cell, plain
from sedcore.errors import InputError
from study.statistics import results_columns as columns
from study.statistics.results_columns import Chosen, called, cells_at, named, numbered, only
from study.statistics.results_settings import Namer, name_at, setting_columns, setting_namer
from study.statistics.run_states import State, state_columns, state_of

SUMMARY_WORDS = {
    "total",
    "sum",
    "mean",
    "average",
    "avg",
    "sd",
    "std",
    "stdev",
    "meansd",
    "meanstd",
}
SUMMARY_SEEDS = SUMMARY_WORDS | {"all", "min", "max", "median"}
DERIVED_COLUMNS = SUMMARY_SEEDS | {"diff", "difference", "delta", "gain"}
NO_SEED = "; a column of run names will do, for an unpaired test"
_NUMBER = re.compile(r"[-−+]?[.,]?\d")


class Run(NamedTuple):
    setting: str
    seed: Hashable
    fold: Hashable
    """None, unless the scores are of a cross-validation."""
    state: State
    score: float | None
    metric: str
    row: Row


def runs_in(table: Table, chosen: Chosen, file_name: str | None) -> Iterator[Run]:
    """`file_name` may stand for the setting, where this is one file of several."""
    seeds = [named(table, chosen.seed, "--seed")] if chosen.seed else called(table, columns.SEED)
    folds = called(table, columns.FOLD)
    repeats = [*dict.fromkeys(seeds + folds)]
    numbers = [at for at, name in enumerate(table.header) if numbered(name)]
    has_labels = any(re.search(r"\d", cell) for at in repeats for cell in cells_at(table, at))
    if len(numbers) > 1 and not has_labels:
        return _seeds_across(table, chosen, numbers, None)
    if len(numbers) > 1 and not folds and all("fold" in table.header[at].lower() for at in numbers):
        return _seeds_across(table, chosen, numbers, only(table, seeds, "--seed"))
    if not repeats and _first_column_counts_runs(table):
        seeds = repeats = [0]
    if not repeats:
        only(table, [], "--seed", NO_SEED)
    fold = only(table, folds, "--seed") if folds else None
    seed = only(table, seeds, "--seed") if set(seeds) - {fold} else None
    others = [
        at
        for at, name in enumerate(table.header)
        if name and at not in repeats + state_columns(table) and plain(name) not in DERIVED_COLUMNS
    ]
    if settings := _settings_across(table, chosen, repeats, others):
        cells = [(at, lambda row, at=at: from_text_cell(table.header[at])) for at in settings]
        return _rows(table, seed, fold, cells, "score")
    score = _score_column(table, chosen, others)
    namer = setting_namer(table, chosen, file_name, repeats, [at for at in others if at != score])
    return _rows(table, seed, fold, [(score, namer)], columns.title(table.header[score]))


def score_in(row: Row, text: str, position: int) -> float:
    """A spreadsheet saves 0.4 as 40% once the cell is formatted so."""
    number = row.number_in(text.removesuffix("%").strip(), row.table.header[position])
    return number / 100 if text.endswith("%") else number


def _rows(
    table: Table,
    seed: int | None,
    fold: int | None,
    cells: Sequence[tuple[int, Namer]],
    metric: str,
) -> Iterator[Run]:
    states, stages = state_columns(table), called(table, [{"stage"}])
    for row in table:
        if any(row.cells[at] in ("search", "teacher") for at in stages):  # a study's own runs.csv
            continue
        if any(plain(row.cells[at]) in SUMMARY_SEEDS for at in (seed, fold) if at is not None):
            continue
        for position, namer in cells:
            if (setting := namer(row)).lower() == "total":
                raise summary_error(row, setting)
            yield _run(row, position, states, setting, *_repeat(row, seed, fold), metric)


def _seeds_across(
    table: Table, chosen: Chosen, numbers: list[int], seeds: int | None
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
    namer, states = setting_namer(table, chosen, None, repeats, others), state_columns(table)
    for row in table:
        if plain(setting := namer(row)) in SUMMARY_WORDS:
            raise summary_error(row, setting)
        for at, kind, number in by_metric[metrics[0]]:
            seed, fold = (_label(row, seeds), number) if kind == "fold" else (number, None)
            yield _run(row, at, states, setting, seed, fold, metrics[0] or "score")


def _settings_across(
    table: Table, chosen: Chosen, repeats: list[int], others: list[int]
) -> list[int]:
    """The settings' columns, in a sheet with a row for each seed. Otherwise none."""
    if chosen.setting or chosen.score or setting_columns(table) or called(table, columns.SCORE):
        return []
    labels = [tuple(cells[at] for at in repeats) for _, cells in table.records]
    with_numbers = [at for at in others if any(map(_NUMBER.match, cells_at(table, at)))]
    are_metrics = any(columns.is_metric(table.header[at]) for at in others)
    is_wide = len(with_numbers) > 1 and len(set(labels)) == len(labels) and not are_metrics
    # A setting whose every run failed has no number. Free text is a column of remarks.
    return [at for at in others if at in with_numbers or _all_failed(table, at)] if is_wide else []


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


def _repeat(row: Row, seed: int | None, fold: int | None) -> tuple[Hashable, Hashable]:
    """The row's seed and fold. 'fold 2' is a fold under any heading."""
    if seed is None or fold is not None:
        return _label(row, seed), _label(row, fold)
    parts = numbered(row.cells[seed])
    return (None, parts[1]) if parts and parts[0] == "fold" else (_label(row, seed), None)


def _label(row: Row, position: int | None) -> Hashable:
    """1, 01, 1.0 and 'seed 1' are one seed."""
    if position is None:
        return None
    text = name_at(row, position)
    parts = numbered(re.sub(r"(?<=\d)[.,]0*$", "", text))
    return parts[1] if parts and not parts[2] and text[0] != "-" else text


def _run(
    row: Row, at: int, states: list[int], setting: str, seed: Hashable, fold: Hashable, metric: str
) -> Run:
    state = state_of(row, states, at)
    score = score_in(row, row.cells[at], at) if state == "finished" else None
    return Run(setting, seed, fold, state, score, metric, row)


def summary_error(row: Row, setting: str) -> InputError:
    return row.error(
        f"this row looks like a summary of the others. Delete it, or rename '{setting}'."
    )
