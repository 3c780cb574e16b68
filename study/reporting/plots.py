"""The report's pictures, as PNG."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.ledger.names import Column
from study.ledger.results import Results
from study.reporting.document import Picture
from study.reporting.drawing import (
    BLUE,
    GREY,
    INK,
    STYLE,
    WIDTH_INCHES,
    Drawn,
    first_of,
    panels,
    picture,
    rows,
    wrapped,
)
from study.reporting.scores import samples_of
from study.reporting.search_plot import search
from study.reporting.view import ENSEMBLE_ROW, View
from study.reporting.wording import metric_title, sentences
from study.statistics.samples import Sample

VERDICT_COLOURS = {"better": BLUE, "worse": "#b2182b", "equivalent": "#1b7837"}
MOST_ROWS = 40
MOST_PANELS = 9
MOST_CURVES = 10
MOST_BANDS = 4
"""More would hide each other."""


def pictures(results: Results, view: View) -> list[Picture]:
    with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # of missing glyphs
        plots = _differences, _seeds, _thresholds, _curves, search
        return [drawn for plot in plots for drawn in plot(results, view)]


def _differences(results: Results, view: View) -> Drawn:
    tested = [c for c in view.comparisons(results.comparisons) if c.result]
    if not (shown := tested[:MOST_ROWS]):
        return
    labels = [f"{view.quoted(c.a)} − {view.quoted(c.b)}" for c in shown]
    figure, axes = rows(labels, view.titled(f"difference in {metric_title(results.column)}"))
    axes.axvline(0, color=INK, linewidth=0.8)
    if margin := view.scale * (results.manifest.protocol.margin or 0):
        axes.axvspan(-margin, margin, color=VERDICT_COLOURS["equivalent"], alpha=0.1, linewidth=0)
    for row, c in enumerate(shown):
        colour = VERDICT_COLOURS.get(c.verdict, GREY)
        axes.plot(view.scale * np.array(c.interval), [row, row], color=colour)
        axes.plot(view.scale * np.array(c.difference), row, "D", color=colour, ms=5)
        beside = axes.get_yaxis_transform()
        axes.text(1.02, row, c.verdict, color=colour, va="center", transform=beside)
    caption = sentences(
        "Each difference in means, with its 95 % interval. The intervals are uncorrected, so one "
        "can miss zero and still be inconclusive.",
        "The green band is the margin, within which settings are equivalent." * bool(margin),
        first_of(len(shown), len(tested), "comparisons"),
    )
    yield picture("differences", "How large the differences are", caption, figure)


def _seeds(results: Results, view: View) -> Drawn:
    samples = samples_of(results, results.column)
    scored = [name for name in view.in_order(samples) if samples[name].n]
    if not (shown := scored[:MOST_ROWS]):
        return
    figure, axes = rows([*map(view.marked, shown)], view.titled(metric_title(results.column)))
    for row, sample in enumerate(samples[name] for name in shown):
        scores = view.scale * np.array([*sample.scores.values()])
        heights = row + np.linspace(-0.3, -0.1, sample.n)
        axes.plot(scores, heights, "o", color=BLUE, alpha=0.5, ms=4, mew=0)
        axes.plot(scores.mean(), row + 0.15, "D", color=INK, ms=4)
        if sample.interval:
            axes.plot(view.scale * np.array(sample.interval), [row + 0.15] * 2, color=INK)
    ensemble = results.manifest.teacher if view.shows(ENSEMBLE_ROW) else None
    level = ensemble.metrics.get(str(results.column)) if ensemble else None
    if level is not None:
        axes.axvline(view.scale * level, color=GREY, linestyle="--")
    caption = sentences(
        "A blue dot is one seed. In black: the mean, with its 95 % interval.",
        "The dashed line is the teacher." * (level is not None),
        first_of(len(shown), len(scored), "settings"),
    )
    yield picture("seeds", "Every seed's score", caption, figure)


def threshold_differences(results: Results, view: View) -> dict[str, dict[float, Sample]]:
    """For each comparison and threshold, the difference in each seed that both settings ran."""
    split = results.column.split
    sweeps = {
        name: {
            r.slot.seed: dict(r.evaluations[split].sweep) for r in runs if split in r.evaluations
        }
        for name, runs in results.settings().items()
    }
    differences = {
        f"{view.quoted(c.a)}\n− {view.quoted(c.b)}": _by_x(
            (threshold, seed, score - other[threshold])
            for seed, sweep in sweeps[c.a].items()
            if (other := sweeps[c.b].get(seed))
            for threshold, score in sweep.items()
        )
        for c in view.comparisons(results.comparisons)
    }
    return {title: samples for title, samples in differences.items() if samples}


def _thresholds(results: Results, view: View) -> Drawn:
    differences = threshold_differences(results, view)
    if not (shown := list(differences)[:MOST_PANELS]):
        return
    title = metric_title(Column(results.column.split, "event_f1"))
    figure, grid = panels(len(shown), view.titled(f"difference in {title}"), inches=1.9)
    for axes, pair in zip(grid, shown, strict=True):
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.axvline(0.5, color=GREY, linestyle=":")
        _line(axes, differences[pair], view, has_band=True, color=BLUE)
        axes.set_title("\n".join(wrapped(line, 32) for line in pair.split("\n")))
        axes.set(xlim=(0, 1), xticks=[0.1, 0.3, 0.5, 0.7, 0.9])
    figure.supxlabel("threshold on the frame probabilities", fontsize="medium")
    caption = sentences(
        "Each difference when both settings detect events at the same threshold: the mean over "
        "seeds, with its 95 % interval. The usual threshold, 0.5, is dotted. A line that "
        "crosses zero means that the threshold picks the winner.",
        first_of(len(shown), len(differences), "comparisons"),
    )
    yield picture("thresholds", "How the differences depend on the threshold", caption, figure)


def _curves(results: Results, view: View) -> Drawn:
    metric = "val_tagging_f1" if results.column.metric == "tagging_f1" else "val_event_f1"
    settings, names = results.settings(), view.in_order(samples_of(results, results.column))
    curves = {
        name: _by_x(
            (point["epoch"], run.slot.seed, point[metric])
            for run in settings[name]
            if run.record and run.record.status == "finished"
            for point in run.record.curve
            if metric in point
        )
        for name in names[:MOST_CURVES]
    }
    if not (curves := {name: curve for name, curve in curves.items() if len(curve) > 1}):
        return
    figure, has_bands = Figure((WIDTH_INCHES, 3.4)), len(curves) <= MOST_BANDS
    axes = figure.subplots()
    for curve in curves.values():
        _line(axes, curve, view, has_band=has_bands)
    axes.set(xlabel="epoch", ylabel=view.titled(metric_title(metric)))
    axes.locator_params(axis="x", integer=True)
    axes.grid(axis="y")
    labels = [wrapped(view.marked(name), 32) for name in curves]
    figure.legend(axes.lines, labels, loc="outside right upper")
    caption = sentences(
        f"The mean over seeds at threshold 0.5{', with its 95 % interval' * has_bands}. A curve "
        "that still rises at its end was trained too briefly.",
        first_of(MOST_CURVES, len(names), "settings"),
    )
    yield picture("curves", "Validation scores during training", caption, figure)


def _by_x(points: Iterable[tuple[float, int, float]]) -> dict[float, Sample]:
    """Of (x, seed, y)."""
    seeds: dict[float, dict[Hashable, float | None]] = defaultdict(dict)
    for x, seed, y in points:
        seeds[x][seed] = y
    return {x: Sample.of(seeds[x]) for x in sorted(seeds)}


def _line(
    axes: Axes, samples: Mapping[float, Sample], view: View, *, has_band: bool, **style: Any
) -> None:
    means = view.scale * np.array([sample.mean for sample in samples.values()], float)
    [line] = axes.plot(list(samples), means, marker="." if len(samples) <= 30 else "", **style)
    if has_band:
        ends = np.array([sample.interval or (np.nan, np.nan) for sample in samples.values()])
        low, high = view.scale * ends.T
        axes.fill_between(list(samples), low, high, color=line.get_color(), alpha=0.15, lw=0)
