"""The picture of a search: each trial's score against each of the searched fields."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from study.ledger.manifest import Scale
from study.ledger.results import Results
from study.reporting.drawing import BLUE, GREY, Drawn, panels, picture, wrapped
from study.reporting.setting_tables import WHOLE, Trial, search_column, trials_of
from study.reporting.view import View
from study.reporting.wording import metric_title
from study.statistics.crossed import Floats

MARKS: dict[str, Any] = {
    "stopped early: a shorter run's score": {"color": GREY, "marker": "x"},
    "trained in full": {"color": GREY, "marker": "o"},
    "finalist": {"color": BLUE, "marker": "o"},
}
LETTERS_ACROSS_A_PANEL = 30
MOST_TICKS = 4


def search(results: Results, view: View) -> Drawn:
    space = results.manifest.space
    if not (space and (trials := [trial for trial in trials_of(results, view) if trial.epochs])):
        return
    title = view.titled(metric_title(search_column(results)))
    figure, grid = panels(len(space), title, inches=2.2)
    for axes, (field, scale) in zip(grid, space.items(), strict=True):
        having = [trial for trial in trials if trial.values.get(field) is not None]
        places = _lay_out(axes, [trial.values[field] for trial in having], scale)
        scores = view.scale * np.array([trial.sample.mean for trial in having], float)
        for kind, mark in MARKS.items():
            of_kind = np.array([_kind(trial) == kind for trial in having], bool)
            axes.plot(places[of_kind], scores[of_kind], linestyle="", **mark)
        axes.set_xlabel(wrapped(field, 36))
    kinds = list(dict.fromkeys(map(_kind, trials)))
    keys = [Line2D([], [], linestyle="", **MARKS[kind]) for kind in kinds]
    figure.legend(keys, kinds, loc="outside upper center", ncols=len(kinds))
    caption = "Each trial appears once in each panel. All fields vary together, so a trend in one "
    yield picture("search", "What the search tried", caption + "panel is only a hint.", figure)


def _kind(trial: Trial) -> str:
    stopped, whole, finalist = MARKS
    return finalist if trial.outcome == finalist else whole if trial.epochs == WHOLE else stopped


def _lay_out(axes: Axes, values: Sequence[Any], scale: Scale) -> Floats:
    """Sets the x axis, whose ticks show the field's own values, and returns each value's place."""
    axes.margins(x=0.15)
    if scale == "choices":
        choices = list(dict.fromkeys(map(str, sorted(values, key=_numbers_first))))
        is_crowded = len(choices) * max(map(len, choices), default=0) > LETTERS_ACROSS_A_PANEL
        labels = [wrapped(choice, 20) for choice in choices]
        axes.set_xticks(range(len(choices)), labels, rotation=90 * is_crowded)
        return np.array([choices.index(str(value)) for value in values])
    if scale == "linear" or not values:
        axes.locator_params(axis="x", nbins=MOST_TICKS)
        return np.array(values, float)
    sizes = np.array(values, float) if scale == "log" else 1 - np.array(values, float)
    ticks = np.array(_log_ticks(sizes.min(), sizes.max()))
    sign, shown = (1, ticks) if scale == "log" else (-1, 1 - ticks)
    axes.set_xticks(sign * np.log(ticks), [f"{value:.10g}" for value in shown])
    return np.asarray(sign * np.log(sizes))


def _log_ticks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [x for power in powers for x in np.multiply((1, 2, 5), 10.0**power) if low <= x <= high]
    if len(ticks) < 2:
        return sorted({float(f"{end:.3g}") for end in (low, high)})
    return ticks[:: math.ceil(len(ticks) / MOST_TICKS)]


def _numbers_first(value: object) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (np.inf, str(value))
