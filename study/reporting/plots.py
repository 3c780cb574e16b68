"""The report's pictures, as PNG."""

import io
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from study.ledger.results import Results
from study.ledger.run import Run, sample_of
from study.reporting.wording import metric_title
from study.statistics.samples import Sample

STYLE: Any = {
    "text.parse_math": False,  # a setting's name may hold dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "figure.constrained_layout.use": True,
}
BLUE, GREY, INK = "#2166ac", "#8c8c8c", "#222222"
VERDICT_COLOURS = {"better": BLUE, "worse": "#b2182b"}
WIDTH_INCHES = 7.0
MOST_ROWS = 60
MOST_CURVES = 10


class Picture(NamedTuple):
    name: str
    caption: str
    png: bytes


def pictures(results: Results) -> list[Picture]:
    with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # of missing glyphs
        drawn = [*_seeds(results), *_forest(results), *_curves(results), *_search(results)]
        return [Picture(name, caption, _png(figure)) for name, caption, figure in drawn]


Drawn = Iterator[tuple[str, str, Figure]]


def _png(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=130)
    return buffer.getvalue()


def _rows(labels: list[str], x_label: str) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH_INCHES, 0.9 + 0.32 * len(labels)))
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=x_label)
    axes.grid(axis="x", color="#e6e6e6")
    axes.set_axisbelow(True)
    return figure, axes


def _leading(results: Results, most: int) -> tuple[dict[str, list[Run]], str]:
    """The settings that have a score; the best on validation if there are too many to draw."""
    means = {
        name: mean
        for name, runs in results.settings().items()
        if (mean := sample_of(runs, results.column.on_validation).mean) is not None
    }
    kept = sorted(means, key=lambda name: -means[name])[:most]
    remark = (
        f" The best {most} of {len(means)} settings on validation." if len(means) > most else ""
    )
    return {name: runs for name, runs in results.settings().items() if name in kept}, remark


def _seeds(results: Results) -> Drawn:
    settings, remark = _leading(results, MOST_ROWS)
    if not settings:
        return
    figure, axes = _rows(list(settings), metric_title(results.column))
    for row, runs in enumerate(settings.values()):
        sample = sample_of(runs, results.column)
        heights = row + np.linspace(-0.3, -0.1, sample.n)
        axes.plot(list(sample.scores.values()), heights, "o", color=BLUE, alpha=0.5, ms=4, mew=0)
        axes.plot(sample.interval or [], [row + 0.15] * len(sample.interval or []), color=INK)
        axes.plot(sample.mean or 0.0, row + 0.15, "D", color=INK, ms=4)
    if teacher := results.manifest.teacher:
        axes.axvline(teacher.metrics[str(results.column)], color=GREY, linestyle="--")
        remark += " The dashed line is the teacher."
    yield "seeds", f"Every seed, with the mean and its 95 % interval.{remark}", figure


def _forest(results: Results) -> Drawn:
    rows = [comparison.as_row() for comparison in results.comparisons if comparison.result]
    remark = f" The first {MOST_ROWS} of {len(rows)}." if len(rows) > MOST_ROWS else ""
    if not (rows := rows[:MOST_ROWS]):
        return
    labels = [f"{row['a']} − {row['b']}" for row in rows]
    figure, axes = _rows(labels, f"difference in {metric_title(results.column)}")
    axes.axvline(0, color=INK, linewidth=0.8)
    for height, row in enumerate(rows):
        colour = VERDICT_COLOURS.get(row["verdict"], GREY)
        axes.plot([row["ci_low"], row["ci_high"]], [height, height], color=colour)
        axes.plot(row["difference"], height, "D", color=colour, ms=5)
    caption = "Differences with 95 % intervals: blue is better, red worse, grey inconclusive."
    yield "differences", caption + remark, figure


def _curves(results: Results) -> Drawn:
    settings, remark = _leading(results, MOST_CURVES)
    if not any(run.record and run.record.curve for runs in settings.values() for run in runs):
        return
    metric = "val_tagging_f1" if results.column.metric.endswith("tagging_f1") else "val_event_f1"
    figure = Figure((WIDTH_INCHES, 3.2))
    axes = figure.subplots()
    lines = []
    for runs in settings.values():
        by_epoch: dict[float, dict[Hashable, float | None]] = defaultdict(dict)
        for slot, record in ((run.slot, run.record) for run in runs):
            for point in record.curve if record and record.status == "finished" else ():
                if metric in point:
                    by_epoch[point["epoch"]][slot.seed] = point[metric]
        samples = [Sample.of(scores) for scores in by_epoch.values()]
        means = np.array([sample.mean for sample in samples], float)
        lines += axes.plot(list(by_epoch), means, marker=".")
        low, high = np.array([sample.interval or (np.nan, np.nan) for sample in samples]).T
        axes.fill_between(list(by_epoch), low, high, color=lines[-1].get_color(), alpha=0.15, lw=0)
    axes.set(xlabel="epoch", ylabel=metric_title(metric))
    figure.legend(lines, list(settings), loc="outside right upper", frameon=False)
    yield "curves", f"Learning curves: the mean over seeds, with its 95 % interval.{remark}", figure


def _search(results: Results) -> Drawn:
    metric, space, finalists = (
        results.column.on_validation,
        results.manifest.space,
        results.settings(),
    )
    trials = [
        (runs[0].slot.values, mean, BLUE if name in finalists else GREY)
        for name, runs in results.settings("search").items()
        if (mean := sample_of(runs, metric).mean) is not None
    ]
    if not trials:
        return
    columns = min(len(space), 3)
    rows = -(-len(space) // columns)
    figure = Figure((WIDTH_INCHES, 2.5 * rows))
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False)
    for axes, (field, scale) in zip(panels.flat, space.items(), strict=False):
        for values, score, colour in trials:
            if (value := values.get(field)) is not None:
                x: Any = str(value) if scale == "choices" else value
                axes.plot([1 - x if scale == "one_minus_log" else x], [score], "o", color=colour)
        axes.set_xlabel(f"1 − {field}" if scale == "one_minus_log" else field)
        axes.margins(x=0.15)
        if scale.endswith("log") and axes.lines:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=6))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
    for axes in panels.flat[len(space) :]:
        axes.remove()
    panels[0, 0].set_ylabel(metric_title(metric))
    yield "search", "Each trial's score against each searched field. Finalists are blue.", figure
