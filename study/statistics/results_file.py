"""Anyone's results as samples: a row for each seed, or mean, sd and n for each setting."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from search_spaces.schema import Test
from sedcore.data.tables import Row, Table, read_table
from sedcore.errors import InputError, nearest
from study.statistics.decision import Comparison, Pair, Protocol, look
from study.statistics.samples import Sample

SETTING = {"setting": ("system", "model", "method", "name", "config", "experiment")}
SEED = {"seed": ("run", "repeat", "fold")}
SCORE = {"score": ("value", "f1", "result", "testeventf1")}
SUMMARY = {"mean": ("average", "avg"), "sd": ("std", "stdev", "stddev"), "n": ("count", "seeds")}
NO_SCORE = {"failed", "diverged", "inf", "-inf"}
SUMMARY_SEEDS = {"total", "sum", "mean", "average", "avg", "sd", "std", "all"}
MAX_PAIRS = 5_000


def read_samples(path: Path, score: str | None = None) -> tuple[dict[str, Sample], str]:
    """The samples, and the name of the column that the scores came from."""
    if score:
        table = read_table(path, {**SETTING, **SEED, score: ()})
    else:
        table = read_table(path, SETTING | SEED | SCORE, SETTING | SUMMARY)
    if "seed" in table.columns:
        column = score or "score"
        samples = _per_seed(table, column)
        metric = table.header[table.columns[column]]
    else:
        samples, metric = _summaries(table), "score"
    for name, twin in itertools.pairwise(sorted(samples, key=str.casefold)):
        if name.casefold() == twin.casefold():
            raise InputError(f"{path}: '{name}' and '{twin}' differ only in case. Use one name.")
    if len(samples) < 2:
        raise InputError(f"{path} needs at least two settings to compare; it has {len(samples)}.")
    return samples, "score" if metric.lower() == "score" else metric


def _per_seed(table: Table, column: str) -> dict[str, Sample]:
    scores: dict[str, dict[Hashable, float | None]] = {}
    lines: dict[tuple[str, Hashable], int] = {}
    for row in table:
        extras = dict(zip(map(str.lower, table.header), row.cells, strict=True))
        if extras.get("stage") in ("search", "teacher"):  # a study's own runs.csv
            continue
        setting, seed = row.name("setting"), _seed(row)
        if setting.lower() == "total" or str(seed).lower() in SUMMARY_SEEDS:
            raise row.error("this row looks like a summary of the others. Delete it.")
        if (earlier := lines.setdefault((setting, seed), row.line)) != row.line:
            raise row.error(f"seed {seed} of '{setting}' is also on line {earlier}. Keep one.")
        has_none = (
            row.is_blank(column) or {row.text(column).lower(), extras.get("status")} & NO_SCORE
        )
        scores.setdefault(setting, {})[seed] = None if has_none else row.number(column)
    return {setting: Sample.of(by_seed) for setting, by_seed in scores.items()}


def _seed(row: Row) -> Hashable:
    """1, 01 and 1.0 are one seed."""
    whole, _, fraction = row.name("seed").replace(",", ".").partition(".")
    return int(whole) if whole.isdecimal() and not fraction.strip("0") else row.name("seed")


def _summaries(table: Table) -> dict[str, Sample]:
    samples = {}
    for row in table:
        setting, n = row.name("setting"), row.number("n")
        if setting in samples:
            raise row.error(f"'{setting}' has a row already. Keep one.")
        if n < 1 or not n.is_integer():
            raise row.error(f"n must be a whole number of at least 1, got {n:g}.")
        sd = row.number("sd") if n > 1 else None
        if sd is not None and sd < 0:
            raise row.error(f"sd must be at least 0, got {sd:g}.")
        samples[setting] = Sample(int(n), row.number("mean"), sd, planned=int(n))
    return samples


def parse_pair(text: str, names: Sequence[str]) -> Pair:
    """`A:B`, where the names may hold colons too."""
    splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == ":"]
    if not splits:
        raise InputError(f"--pair {text}: write it as A:B.")
    return next((pair for pair in splits if set(pair) <= set(names)), splits[0])


def compare_samples(
    samples: Mapping[str, Sample],
    metric: str,
    control: str | None,
    pairs: Sequence[Pair],
    *,
    test: Test | None,
    alpha: float,
    lower_is_better: bool,
) -> tuple[list[Comparison], Protocol]:
    if test == "paired" and any(sample.n and not sample.scores for sample in samples.values()):
        raise InputError("A paired test needs a score for each seed. Use welch or student.")
    protocol = Protocol(metric=metric, test=test, alpha=alpha, higher_is_better=not lower_is_better)
    return look(samples, _family(list(samples), control, pairs), protocol), protocol


def _family(names: Sequence[str], control: str | None, pairs: Sequence[Pair]) -> list[Pair]:
    """The given pairs, and each setting against the control. With neither, every pair."""
    for name in [*itertools.chain(*pairs), *([] if control is None else [control])]:
        if name not in names:
            raise InputError(f"There is no setting '{name}'. {nearest(name, names)}")
    if control is not None:
        pairs = [*pairs, *((name, control) for name in names if name != control)]
    if not pairs and len(names) * (len(names) - 1) > 2 * MAX_PAIRS:
        raise InputError(f"{len(names)} settings make over {MAX_PAIRS:,} pairs. Name a control.")
    return list(dict.fromkeys(pairs or itertools.combinations(names, 2)))
