"""Which column of a results table plays which part, whatever tool or person wrote it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from sedcore.data.tables import NoHeaderError, Table, plain, read_table
from sedcore.errors import InputError, nearest

Names = Sequence[Collection[str]]
"""What a column may be called. A later group counts only where no earlier one is found."""

GROUPS = ("system", "model", "method", "config", "variant", "condition", "experiment", "group")
SETTING = (*GROUPS, "name", "runname", "modelname", "systemname", "experimentname")
SEED: Names = (
    {"seed"},
    {"randomseed", "rngseed", "randomstate", "seedeverything"},
    {"run", "repeat", "rep", "repetition"},
)
FOLD: Names = ({"fold", "cvfold", "kfold", "foldid", "foldindex", "testfold"},)
SCORE: Names = ({"score"}, {"testtunedeventf1"}, {"value", "f1", "result", "testeventf1"})
COUNT: Names = ({"n"}, {"count", "seeds", "nseeds", "numseeds", "runs", "nruns", "folds", "nfolds"})
FILE_NAME = "file"

_TOOL_PREFIX = re.compile(r"(params|metrics|tags(\.mlflow)?|config|summary)[./]|(params|values)_")
_NUMBERED = re.compile(
    r"(seed|run|repeat|rep|trial|fold|split|^s|^)[ _#.=-]*(\d+)(?:\.0)?(?![^\W_])"
)
_WORD = re.compile(r"\w")
_ERRORS = {"loss", "error", "err", "er", "wer", "eer", "mse", "mae", "rmse"}
_METRICS = _ERRORS | {"f1", "score", "accuracy", "acc", "precision", "recall", "auc", "map", "psds"}
_QUALIFIERS = r"test|val|valid|validation|train|dev|eval|best|event|segment|tagging|macro|micro"
_KNOWN = {*SETTING, "setting", "mean", "sd", "std"}.union(*SEED, *FOLD, *SCORE, *COUNT, _METRICS)


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """The columns that the user has named."""

    setting: Sequence[str] = ()
    """Several make one name together. `file` is the file's own name."""
    seed: str | None = None
    score: str | None = None


def read_results_table(path: Path, chosen: Chosen) -> Table:
    """The header is the first line with two known names, or else the first with several cells."""
    known = _KNOWN | {bare(name) for name in (*chosen.setting, chosen.seed, chosen.score) if name}

    def with_known_names(cells: list[str]) -> dict[str, int] | None:
        names = {bare(cell) for cell in cells if bare(cell) in known or numbered(cell)}
        has_seeds = len(cells) > 2 and any(names.intersection(group) for group in (*SEED, *FOLD))
        is_row = any(re.fullmatch(r"\d*[.,]\d+", cell) for cell in cells)
        return {} if has_seeds or (len(names) > 1 and not is_row) else None

    def with_several_cells(cells: list[str]) -> dict[str, int] | None:
        return {} if sum(map(bool, cells)) > 1 else None

    for layout in (with_known_names, with_several_cells):
        try:
            table = read_table(path, layout)
        except NoHeaderError:
            continue
        # Rules and rows of units, such as "-,%,%", hold no letter or digit.
        return replace(
            table, records=[row for row in table.records if _WORD.search("".join(row[1]))]
        )
    raise InputError(
        f"{path} needs a header with the columns setting, seed and score (or setting, mean, sd "
        "and n), separated by tabs, commas or semicolons."
    )


def title(name: str) -> str:
    """Without the prefix that MLflow, W&B or Optuna gives a column."""
    prefix = _TOOL_PREFIX.match(name)
    return name[prefix.end() :] if prefix else name


@lru_cache(maxsize=1024)
def bare(name: str) -> str:
    """'params.trainer.seed' is 'seed', and 'F1 (%)' is 'f1'."""
    return plain(re.sub(r"^([a-z_]+\.)+(?=[a-z])", "", title(name.lower())))


def is_parameter(name: str) -> bool:
    return name.startswith(("params.", "params_", "config.", "config/"))


def is_metric(name: str) -> bool:
    return re.sub(rf"^({_QUALIFIERS})+|(?<=psds)\d$|(?<=f1)score$", "", bare(name)) in _METRICS


def is_error_rate(name: str) -> bool:
    """Whether the name says that lower is better."""
    return not _ERRORS.isdisjoint(words_in(name))


def words_in(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def numbered(name: str) -> tuple[str, int, str] | None:
    """'F1 seed 3' is ('seed', 3, 'f1'): the kind of repeat, its number, and the metric."""
    text = title(name.lower())
    if not (match := _NUMBERED.search(text)) or (len(match[1]) < 2 and match[0] != text):
        return None
    kind = "fold" if match[1] in ("fold", "split") else "seed"
    return kind, int(match[2]), (text[: match.start()] + text[match.end() :]).strip(" _-./:()")


def called(table: Table, names: Names) -> list[int]:
    """The positions of the columns with these names."""
    for group in names:
        if found := [at for at, name in enumerate(table.header) if bare(name) in group]:
            return found
    return []


def named(table: Table, name: str, option: str) -> int:
    """The position of a column that the user has named with `option`."""
    for form in (str, title, plain, bare):
        if found := [at for at, cell in enumerate(table.header) if form(cell) == form(name)]:
            return only(table, found, option)
    hint = nearest(name, filter(None, table.header))
    raise InputError(f"{table.path} has no column '{name}' for {option}. {hint}")


def absent(table: Table, option: str, advice: str = "") -> InputError:
    return InputError(
        f"{table.path} has no column for the {option.lstrip('-')}. Name one with {option}{advice}. "
        f"Its columns are: {_listed(table, range(len(table.header)))}."
    )


def only(table: Table, positions: Sequence[int], option: str) -> int:
    """The one column for the part that `option` names."""
    if not positions:
        raise absent(table, option)
    if len(positions) > 1:
        raise InputError(
            f"{table.path}: several columns could be the {option.lstrip('-')}: "
            f"{_listed(table, positions)}. Choose one with {option}."
        )
    return positions[0]


def cells_at(table: Table, position: int) -> list[str]:
    return [cells[position] for _, cells in table.records]


def _listed(table: Table, positions: Sequence[int]) -> str:
    return ", ".join(filter(None, (table.header[at] for at in positions)))[:400]
