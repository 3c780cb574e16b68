"""Whether a row of a results table is of a run that finished."""

import re
from collections.abc import Collection
from typing import Literal

from sedcore.data.tables import NO_VALUE, Row, Table, plain
from study.statistics.results_columns import bare, cells_at

State = Literal["finished", "interrupted", "diverged"]
"""An interrupted run may be repeated under its seed. A diverged one is never replaced."""

FINISHED = {"finished", "complete", "completed", "done", "ok", "success", "successful", "succeeded"}
INTERRUPTED = {
    *("failed", "fail", "failure", "crashed", "crash", "error", "errored", "nodefail"),
    *("killed", "aborted", "cancelled", "canceled", "interrupted", "preempted", "deleted"),
    *("timeout", "timedout", "oom", "outofmemory", "pruned", "stopped"),
    *("running", "scheduled", "waiting", "pending", "queued", "missing"),
    *("incomplete", "unfinished"),
}
DIVERGED = {"diverged", "nan", "inf", "infinity"}
YES, NO = {"true", "yes", "y", "1"}, {"false", "no", "n", "0"}

_STATUS: dict[str, State] = {
    **dict.fromkeys(FINISHED, "finished"),
    **dict.fromkeys(INTERRUPTED, "interrupted"),
    **dict.fromkeys(DIVERGED, "diverged"),
}
_STATUS_COLUMNS = {"status", "state", "runstatus", "runstate", "trialstate", "jobstate", "outcome"}
_EXIT_COLUMNS = {"exitcode", "exitstatus", "returncode"}
_FLAG_COLUMNS = {"finished", "completed", "done", "success", "succeeded"} | {
    "failed", "crashed", "killed", "pruned", "diverged"
}  # fmt: skip
_COLUMNS = _STATUS_COLUMNS | _EXIT_COLUMNS | _FLAG_COLUMNS | {"lifecyclestage"}


def state_columns(table: Table) -> list[int]:
    """A heading such as `job_status` needs a state below it, since `random_state` has none."""
    return [
        at
        for at, name in enumerate(table.header)
        if _kind(name) in _COLUMNS
        or (
            bare(name).endswith(("status", "state"))
            and any(_word(cell) in _STATUS.keys() - NO_VALUE for cell in cells_at(table, at))
        )
    ]


def _kind(heading: str) -> str:
    return re.sub("^(is|has|was)", "", bare(heading))


def _word(text: str) -> str:
    return plain(text.rpartition(".")[2])  # as in TrialState.COMPLETE


def state_of(row: Row, columns: Collection[int], score: int) -> State:
    """The worst that the state `columns` and the cell of the `score` say."""
    text = row.cells[score]
    of_score = _STATUS.get(plain(text), "finished")
    if of_score == "finished" and text.lower() in {*NO_VALUE, "–", "—"}:
        of_score = "interrupted"
    # Exports leave NaN for the score of any run that logged none, so the stated cause comes first.
    stated = {_state_at(row, at, of_score) for at in columns}
    return (
        "diverged"
        if "diverged" in stated
        else "interrupted"
        if "interrupted" in stated
        else of_score
    )


def _state_at(row: Row, position: int, of_score: State) -> State:
    name, text = row.table.header[position], row.cells[position]
    column, word = _kind(name), _word(text)
    if column == "lifecyclestage":
        return "interrupted" if word == "deleted" else "finished"
    if text.lower() in NO_VALUE and of_score != "finished":
        return of_score
    if column in _EXIT_COLUMNS:
        return "interrupted" if row.number_at(position) else "finished"
    if column in _FLAG_COLUMNS:
        word = text.lower().removesuffix(".0") or "no"
        if word not in YES | NO:
            raise row.error(f"{name} must be true or false, got '{text}'.")
        if column in FINISHED:
            return "finished" if word in YES else "interrupted"
        return _STATUS[column] if word in YES else "finished"
    if word not in _STATUS:
        raise row.error(
            f"the {name} '{text}' does not say whether the run finished. Write finished or failed."
        )
    return _STATUS[word]
