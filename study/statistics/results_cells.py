"""What the cells of a results table say: a score, a seed or fold, and so a run."""

import re
from collections.abc import Hashable
from typing import NamedTuple

from sedcore.data.tables import Row
from sedcore.errors import InputError
from study.statistics.results_columns import numbered
from study.statistics.results_settings import name_at
from study.statistics.run_states import State, state_of


class Run(NamedTuple):
    setting: str
    seed: Hashable
    fold: Hashable
    """None, unless the scores are of a cross-validation."""
    state: State
    score: float | None
    metric: str
    row: Row


def score_in(row: Row, text: str, position: int) -> float:
    """A spreadsheet saves 0.4 as 40% once the cell is formatted so."""
    number = row.number_in(text.removesuffix("%").strip(), row.table.header[position])
    return number / 100 if text.endswith("%") else number


def seed_and_fold(row: Row, seed: int | None, fold: int | None) -> tuple[Hashable, Hashable]:
    """The row's seed and fold. 'fold 2' is a fold under any heading."""
    if seed is None or fold is not None:
        return label_at(row, seed), label_at(row, fold)
    parts = numbered(row.cells[seed])
    return (None, parts[1]) if parts and parts[0] == "fold" else (label_at(row, seed), None)


def label_at(row: Row, position: int | None) -> Hashable:
    """1, 01, 1.0 and 'seed 1' are one seed."""
    if position is None:
        return None
    text = name_at(row, position)
    parts = numbered(re.sub(r"(?<=\d)[.,]0*$", "", text))
    return parts[1] if parts and not parts[2] and text[0] != "-" else text


def run_at(
    row: Row, at: int, states: list[int], setting: str, seed: Hashable, fold: Hashable, metric: str
) -> Run:
    state = state_of(row, states, at)
    score = score_in(row, row.cells[at], at) if state == "finished" else None
    return Run(setting, seed, fold, state, score, metric, row)


def summary_error(row: Row, setting: str) -> InputError:
    return row.error(
        f"this row looks like a summary of the others. Delete it, or rename '{setting}'."
    )
