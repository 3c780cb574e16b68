"""What the report's pictures have in common."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from study.reporting.document import Picture

STYLE: Any = {
    "text.parse_math": False,  # a setting's name may hold dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
BLUE, GREY, INK = "#2166ac", "#8c8c8c", "#222222"
WIDTH_INCHES = 8.5
PANELS_ABREAST = 3

Drawn = Iterator[Picture]
"""One picture, or none where the study has nothing for it."""


def picture(name: str, title: str, caption: str, figure: Figure) -> Picture:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=140)
    return Picture(name, title, caption, buffer.getvalue())


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def rows(labels: Sequence[str], x_label: str) -> tuple[Figure, Axes]:
    labels = [wrapped(label, 56) for label in labels]
    lines = 1 + max(label.count("\n") for label in labels)
    figure = Figure((WIDTH_INCHES, 0.9 + (0.16 + 0.15 * lines) * len(labels)))
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=x_label)
    axes.locator_params(axis="x", nbins=6)
    axes.grid(axis="x")
    return figure, axes


def panels(count: int, y_label: str, inches: float) -> tuple[Figure, list[Axes]]:
    """They share their y axis. `inches` is the height of one."""
    abreast = 2 if count == 4 else min(count, PANELS_ABREAST)
    down = -(-count // abreast)
    figure = Figure((WIDTH_INCHES, 0.6 + inches * down))
    grid = list(figure.subplots(down, abreast, sharey=True, squeeze=False).flat)
    for axes in grid[count:]:
        axes.remove()
    for axes in grid[:count]:
        axes.grid(axis="y")
    figure.supylabel(y_label, fontsize="medium")
    return figure, grid[:count]


def first_of(shown: int, total: int, things: str) -> str:
    return f"The first {shown} of {total:,} {things}." if shown < total else ""
