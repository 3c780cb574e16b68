"""The rows and columns of a sheet that are worked out from the others, and so hold no runs."""

import re
from collections.abc import Sequence
from itertools import permutations
from statistics import mean, median, pstdev, stdev

from sedcore.data.tables import Row, Table, plain
from study.statistics.results_cells import score_in
from study.statistics.run_states import state_of

SUMMARY_WORDS = {"total", "sum", "mean", "average", "avg", "sd", "std", "stdev"}
SUMMARY_SEEDS = SUMMARY_WORDS | {"meansd", "meanstd", "all", "min", "max", "median"}
DIFFERENCES = {"diff", "difference", "delta", "gain"}
DERIVED_COLUMNS = SUMMARY_SEEDS | DIFFERENCES


def refuse_settings_named_as_derived(
    table: Table, repeats: Sequence[int], settings: Sequence[int]
) -> None:
    """Max pooling, delta features and gain are settings too. Only the numbers can tell."""
    derived = [at for at, name in enumerate(table.header) if plain(name) in DERIVED_COLUMNS]
    runs = [
        row for row in table if not any(plain(row.cells[at]) in SUMMARY_SEEDS for at in repeats)
    ]
    for row in runs:
        for at in derived:
            if not _could_be_derived(row, at, settings):
                raise row.error(
                    f"'{table.header[at]}' is named as if worked out from the other columns, but "
                    "is not. If it is a setting, give it a longer name. If not, delete it."
                )


def _could_be_derived(row: Row, position: int, settings: Sequence[int]) -> bool:
    number = re.fullmatch(r"[-−+]?\d*[.,]?(\d*)\s?(%?)", text := row.cells[position])
    if not number or any(state_of(row, [], at) != "finished" for at in (position, *settings)):
        return True
    scores = [score_in(row, row.cells[at], at) for at in settings]
    results = _results(plain(row.table.header[position]), scores)
    last_digit = 10.0 ** -(len(number[1]) + 2 * len(number[2]))
    value = score_in(row, text, position)
    return any(abs(value - result) <= last_digit for result in results)


def _results(heading: str, scores: list[float]) -> list[float]:
    if heading in DIFFERENCES:
        pairs = list(permutations(scores, 2))
        return [a - b for a, b in pairs] + [a / b - 1 for a, b in pairs if b]
    if heading in ("min", "max"):
        return [min(scores) if heading == "min" else max(scores)]
    return [summary(scores) for summary in (sum, mean, median, stdev, pstdev)]
