"""Which further columns of a results table say how a run was trained.

The pages of MLflow and W&B export parameters, scores and their own records under bare names.
"""

import re

from sedcore.data.tables import NO_VALUE, Table
from study.statistics.results_columns import bare, cells_at, is_metric, is_parameter, words_in

USUAL_PARAMETER = re.compile(
    "(init|initial|base|max|min|peak)?(lr|learningrate)|(train)?batchsize|bs|wd|(weight|ema)?decay"
    "|dropout(rate)?|momentum|(n|num|max)?(epochs|layers)|(optimi[sz]er|scheduler)(name|type)?"
    "|alpha|beta|gamma|lambda|temperature|.*loss(weight|fn|name|type)"
)
OUTCOME_WORDS = {
    *("test", "val", "valid", "validation", "eval", "best", "final", "last", "mean", "avg"),
    *("sd", "std", "train", "training"),
}
"""A column of numbers with one of these words, or with a metric's, was measured."""
RECORD_WORDS = {
    *("id", "uuid", "uri", "url", "name", "number", "index", "unnamed", "run", "trial", "seed"),
    *("time", "timestamp", "runtime", "walltime", "duration", "elapsed", "date", "datetime"),
    *("seconds", "secs", "minutes", "hours", "created", "updated", "started", "ended", "start"),
    *("end", "epoch", "step", "iteration", "host", "hostname", "node", "gpu", "device", "memory"),
    *("user", "source", "sweep", "job", "commit", "path", "dir", "record", "stage", "status"),
    *("state", "error", "note", "notes", "comment", "comments", "remarks", "description", "tags"),
}
"""A heading that begins or ends with one of these says which run it was, or when and where."""


def holds_parameter(table: Table, position: int) -> bool:
    """Under an unknown name, a parameter has a few values that recur. A score seldom does."""
    name = table.header[position]
    if is_parameter(name) or USUAL_PARAMETER.fullmatch(bare(name)):
        return True
    words = words_in(re.sub(r"\(.*\)", "", name))
    if not words or name.startswith(("metrics.", "values_", "tags.", "summary", "system", "_")):
        return False
    values = [value_of(cell) for cell in cells_at(table, position) if cell.lower() not in NO_VALUE]
    is_measured = any(word in OUTCOME_WORDS or is_metric(word) for word in words)
    if is_measured and all(isinstance(value, float) for value in values):
        return False
    return RECORD_WORDS.isdisjoint((words[0], words[-1])) and 2 * len(set(values)) <= len(values)


def value_of(cell: str) -> float | str:
    """Equal for 0.001 and 1e-3."""
    try:
        return float(cell.removesuffix("%").replace(",", "."))
    except ValueError:
        return cell
