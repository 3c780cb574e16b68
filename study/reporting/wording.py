"""Numbers and facts in words."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sedcore.errors import counted
from sedcore.scoring.metrics import METRICS

if TYPE_CHECKING:
    from study.ledger.manifest import DataSummary

NOTHING = "–"
SPLIT_TITLES = {"val": "validation", "test": "test"}


def number(value: float | None, form: str = ".3f") -> str:
    return NOTHING if value is None else format(value, form).replace("-", "−")


def p_value(value: float | None) -> str:
    return number(value, ".1e" if value is not None and value < 0.001 else ".3f")


def interval(low: float | None, high: float | None, form: str = ".3f") -> str:
    return NOTHING if low is None else f"[{number(low, form)}, {number(high, form)}]"


def mean_and_sd(mean: float | None, sd: float | None) -> str:
    return number(mean) if sd is None else f"{number(mean)} ± {number(sd)}"


def metric_title(column: object) -> str:
    """`test_event_f1` is 'test event F1'. A column of the user's own keeps its name."""
    prefix, _, metric = str(column).partition("_")
    if prefix in SPLIT_TITLES and metric in METRICS:
        return f"{SPLIT_TITLES[prefix]} {METRICS[metric].title}"
    return str(column)


def assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{field}={value}" for field, value in values.items())


def coverage(usable: int, listed: int) -> str:
    if usable == listed:
        return counted(usable, "clip")
    return f"{usable:,} of {listed:,} listed clips"


def describe_data(data: "DataSummary") -> str:
    splits = (
        f"{usable:,} {name}" if usable == listed else f"{usable:,} of {listed:,} {name}"
        for name, (usable, listed) in data.clips.items()
    )
    return f"{data.name}: {counted(len(data.classes), 'class')}; {', '.join(splits)} clips"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"
    return f"{seconds:.0f} s"
