"""Which setting each row of a results table belongs to."""

import shlex
from collections.abc import Callable, Sequence

from sedcore.data.tables import NO_VALUE, Row, Table, from_text_cell
from sedcore.errors import InputError
from study.statistics import results_columns as columns
from study.statistics.results_columns import FILE_NAME, Chosen, bare, called, cells_at, named, only
from study.statistics.results_parameters import holds_parameter, value_of

Namer = Callable[[Row], str]


def setting_columns(table: Table, chosen: Chosen | None = None) -> list[int]:
    """Those that the user has named, or else those whose heading could mean the setting."""
    if chosen and chosen.setting:
        return (
            []
            if _is_file(table, chosen)
            else [named(table, n, "--setting") for n in chosen.setting]
        )
    return called(table, [{"setting"}]) or [
        at for name in columns.SETTING for at in called(table, [{name}])
    ]


def setting_namer(
    table: Table, chosen: Chosen, file_name: str | None, repeats: list[int], others: list[int]
) -> Namer:
    """`repeats` are the columns of seeds and folds, and `others` those with no part yet."""
    positions = setting_columns(table, chosen)
    if not chosen.setting:
        positions = _guessed(table, positions, repeats, others, may_lack=file_name is not None)
        _refuse_mixed_runs(table, positions, others)
    if len(positions) > 1:
        titles = {at: columns.title(table.header[at]) for at in positions}
        return lambda row: ", ".join(f"{titles[at]}={row.cells[at]}" for at in positions)
    if positions:
        return lambda row: name_at(row, positions[0])
    return lambda row: file_name or table.path.stem


def name_at(row: Row, position: int) -> str:
    if not (text := row.cells[position]):
        name = row.table.header[position] or "first cell"
        raise row.error(f"the {name} is empty. Fill it in, or delete the row.")
    return from_text_cell(text)


def _is_file(table: Table, chosen: Chosen) -> bool:
    return list(chosen.setting) == [FILE_NAME] and FILE_NAME not in map(bare, table.header)


def _guessed(
    table: Table, candidates: list[int], repeats: list[int], others: list[int], may_lack: bool
) -> list[int]:
    """Trackers give every run a name of its own, so the setting is the column that groups runs."""
    rows = len(table.records)
    counts = {at: len(set(cells_at(table, at))) for at in {*candidates, *others}}
    if not repeats:  # a row for each setting
        own = [at for at in candidates if counts[at] == rows]
        worded = [at for at in others if not "".join(cells_at(table, at)).isdecimal()]
        if may_lack and rows == 1 and not candidates:
            return []
        return [only(table, (own or candidates or worded or others)[:1], "--setting")]
    groupings = {_grouping(table, at): at for at in candidates[::-1] if 1 < counts[at] < rows}
    if groupings:
        return [only(table, sorted(groupings.values()), "--setting")]
    if candidates and bare(table.header[candidates[0]]) == "setting":
        return [only(table, candidates, "--setting")]
    fitting = [at for at in others if 1 < counts[at] < rows and _tells_apart(table, [at, *repeats])]
    is_constant = [at for at in candidates if counts[at] == 1]
    if may_lack and _tells_apart(table, repeats):  # one setting in each file
        return is_constant[:1]
    if fitting:
        options = " or ".join(f"--setting {shlex.quote(table.header[at])}" for at in fitting[:5])
        raise InputError(f"{table.path} does not say which runs are of one setting. Add {options}.")
    return [only(table, candidates[:1], "--setting")]


def _refuse_mixed_runs(table: Table, setting: list[int], others: list[int]) -> None:
    """Runs that were trained with different parameters are not seeds of one setting."""
    parameters = [at for at in others if holds_parameter(table, at)]
    for at in parameters:
        first: dict[tuple[str, ...], Row] = {}
        for row in table:
            if row.cells[at].lower() in NO_VALUE:
                continue
            earlier = first.setdefault(tuple(row.cells[of] for of in setting), row)
            if value_of(earlier.cells[at]) != value_of(row.cells[at]):
                names = [table.header[of] for of in setting] or [FILE_NAME]
                pooled, split = f"--setting {shlex.quote(names[0])}", shlex.quote(table.header[at])
                raise row.error(
                    f"{table.header[at]} is {row.cells[at]} here and {earlier.cells[at]} on line "
                    f"{earlier.line}, within one setting. Add {pooled * bool(setting)} --setting "
                    f"{split} to tell such runs apart, or {pooled} alone if it does not matter."
                )


def _grouping(table: Table, position: int) -> tuple[int, ...]:
    """Equal for two columns that divide the rows alike."""
    numbers: dict[str, int] = {}
    return tuple(numbers.setdefault(cell, len(numbers)) for cell in cells_at(table, position))


def _tells_apart(table: Table, positions: Sequence[int]) -> bool:
    keys = {tuple(cells[at] for at in positions) for _, cells in table.records}
    return len(keys) == len(table.records)
