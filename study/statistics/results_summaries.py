"""Results that are already summarised: a row for each setting, with its mean, sd and n."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sedcore.data.tables import Row, Table, plain
from sedcore.errors import InputError
from study.statistics import results_columns as columns
from study.statistics.results_cells import score_in, summary_error
from study.statistics.results_columns import Chosen, called, cells_at, named, numbered, only
from study.statistics.results_settings import setting_namer
from study.statistics.run_states import state_columns, state_of
from study.statistics.samples import Sample

_MEAN = re.compile(r"(?<![a-z])(mean|average|avg)(?![a-z])", re.IGNORECASE)
_SD = re.compile(r"(?<![a-z])(standard.deviation|std?\W*dev|std|sd)(?![a-z])", re.IGNORECASE)
_MEAN_AND_SD = re.compile(r"\$?([^$]+?)[ $]*(?:±|\+/?[-−]|\\pm|\()[ $]*([\d.,e%\s-]+?)\)?\$?")
_NOT_AN_SD = re.compile(r"\b(se|sem|stderr|ci|standard error|interval)\b", re.IGNORECASE)


class Summary(NamedTuple):
    setting: str
    sample: Sample
    metric: str
    row: Row


def summaries_in(table: Table, chosen: Chosen, file_name: str | None) -> list[Summary]:
    """There are none if the table has the runs themselves, which allow a paired test."""
    has_runs = sum(bool(numbered(name)) for name in table.header) > 1
    if has_runs or chosen.seed or called(table, [*columns.SEED, *columns.FOLD]):
        return []
    if not (found := _means(table)):
        return []
    if chosen.score:
        of_metric = [at for at in found if plain(_metric(table.header[at])) == plain(chosen.score)]
        mean = only(table, of_metric or [named(table, chosen.score, "--score")], "--score")
    else:
        mean = only(table, [*found], "--score")
    if found.get(mean) is None and _NOT_AN_SD.search(heading := table.header[mean]):
        raise InputError(f"{table.path}: '{heading}' holds no standard deviation. Give mean ± sd.")
    return list(_rows(table, chosen, file_name, mean, found.get(mean)))


def _means(table: Table) -> dict[int, int | None]:
    """The columns of means, each with that of its sd, or None if its cells hold both."""
    headings = list(enumerate(table.header))
    sds = {plain(_metric(name)): at for at, name in headings if _SD.search(name)}
    found: dict[int, int | None] = {}
    for at, name in headings:
        metric = plain(_metric(name))
        if any(map(_split, cells_at(table, at))):
            found[at] = None
        elif metric in sds and not _SD.search(name) and (metric or _MEAN.search(name)):
            found[at] = sds[metric]
    if not found and "" in sds:  # as in "F1, sd"
        return {at: sds[""] for at, name in headings if columns.is_metric(name)}
    return found


def _metric(heading: str) -> str:
    """'f1' for 'f1_mean', 'Std. dev. f1' and 'f1 (mean ± sd)'."""
    return _SD.sub("", _MEAN.sub("", heading)).strip(" _.±+/-()")


def _rows(
    table: Table, chosen: Chosen, file_name: str | None, mean: int, sd: int | None
) -> Iterator[Summary]:
    counts = called(table, columns.COUNT)
    if len(counts) != 1:
        raise InputError(f"{table.path} needs one column n, for the number of seeds in each mean.")
    are_folds = "fold" in table.header[counts[0]].lower()
    others = [at for at in range(len(table.header)) if at not in (mean, sd, *counts)]
    namer, states = setting_namer(table, chosen, file_name, [], others), state_columns(table)
    for row in table:
        if (setting := namer(row)).lower() == "total":
            raise summary_error(row, setting)
        n = row.number_at(counts[0])
        if n < 1 or not n.is_integer():
            raise row.error(f"n must be a whole number of at least 1, got {n:g}.")
        sample = Sample(0, None, None, planned=int(n), are_folds=are_folds)
        if state_of(row, states, mean) == "finished":
            centre, spread = _mean_and_sd(row, mean, sd, n)
            sample = Sample(int(n), centre, spread, planned=int(n), are_folds=are_folds)
        yield Summary(setting, sample, _metric(table.header[mean]) or "score", row)


def _mean_and_sd(row: Row, mean: int, sd: int | None, n: float) -> tuple[float, float | None]:
    text = row.cells[mean]
    parts = _split(text) if sd is None else (text, row.cells[sd])
    if n == 1:
        return score_in(row, parts[0] if parts else text, mean), None
    if not parts:
        raise row.error(f"{row.table.header[mean]} must be like 40.2 ± 0.6, got '{text}'.")
    if (spread := score_in(row, parts[1], mean if sd is None else sd)) < 0:
        raise row.error(f"sd must be at least 0, got {spread:g}.")
    return score_in(row, parts[0], mean), spread


def _split(text: str) -> tuple[str, str] | None:
    """The two numbers of '40.2 ± 0.6' or '40.2 (0.6)'. A percent sign is meant for both."""
    match = _MEAN_AND_SD.fullmatch(text) if len(text) < 80 else None
    if not match or not re.fullmatch(r"[-−+]?[\d.,]+(e-?\d+)?\s?%?", match[1].strip()):
        return None
    mean, sd = (part.strip().removesuffix("%") + "%" * ("%" in text) for part in match.groups())
    return mean, sd
