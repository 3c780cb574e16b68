"""Numbers and facts in words."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from sedcore.errors import counted

if TYPE_CHECKING:
    from study.ledger.manifest import DataSummary

NOTHING = "–"
SPLIT_TITLES = {"val": "validation", "test": "test"}


def number(value: float | None, form: str = ".3f") -> str:
    return NOTHING if value is None else format(value, form).replace("-", "−")


def p_value(value: float | None, level: float = 0) -> str:
    """One that misses `level` is never rounded down to it."""
    if value is None or value < 0.001:
        return number(value, ".1e")
    misses = value > level
    decimals = next((n for n in range(3, 9) if (round(value, n) > level) == misses), 9)
    return number(value, f".{decimals}f")


def metric_title(column: object) -> str:
    """`test_event_f1` is 'test event F1'. A column of the user's own keeps its name."""
    from sedcore.scoring.metrics import METRICS  # with NumPy, which `status` does without

    prefix, _, metric = str(column).partition("_")
    if prefix in SPLIT_TITLES and metric in METRICS:
        title = METRICS[metric].title
        if metric.startswith("tuned_"):
            return f"tuned {SPLIT_TITLES[prefix]} {title.removeprefix('tuned ')}"
        return f"{SPLIT_TITLES[prefix]} {title}"
    return str(column)


def listed(words: Iterable[str], most: int = 4, noun: str = "other") -> str:
    """'a, b and c', or 'a, b, c and 5 others'."""
    shown = list(words)
    if len(shown) > most:
        shown[most - 1 :] = [counted(len(shown) - most + 1, noun)]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def sentences(*texts: str) -> str:
    return " ".join(filter(None, texts))


def assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{field}={value}" for field, value in values.items())


def coverage(usable: int, in_all: int) -> str:
    if usable == in_all:
        return counted(usable, "clip")
    return f"{usable:,} of {in_all:,} listed clips"


def describe_data(data: "DataSummary") -> str:
    splits = (
        f"{usable:,} {name}" if usable == in_all else f"{usable:,} of {in_all:,} {name}"
        for name, (usable, in_all) in data.clips.items()
    )
    return f"{data.name}: {counted(len(data.classes), 'class')}; {', '.join(splits)} clips"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"
    return f"{seconds:.0f} s"
