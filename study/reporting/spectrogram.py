"""A recording's spectrogram above the events found in it."""

import warnings
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from sedcore.data.features import FeatureSettings, extract
from sedcore.files import replacing
from sedcore.scoring.metrics import Detection
from study.reporting.drawing import BLUE, STYLE

MOST_COLUMNS = 3_000


def draw_spectrogram(path: Path, audio: Path, features: FeatureSettings, found: Detection) -> None:
    frames, _ = extract(audio, features)
    step = -(-len(frames) // MOST_COLUMNS)
    columns = np.maximum.reduceat(frames, np.arange(0, len(frames), step)).astype(np.float32)
    classes = found.frame_scores.classes
    with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # of missing glyphs
        event_inches = 0.4 + 0.22 * len(classes)
        figure = Figure((10, 3 + event_inches))
        above, below = figure.subplots(2, sharex=True, height_ratios=[2.5, event_inches])
        extent = 0, found.duration, 0, features.mel_bands
        above.imshow(columns.T, origin="lower", aspect="auto", extent=extent, cmap="magma")
        above.set(title=audio.name, ylabel="mel band")
        for row, label in enumerate(classes):
            spans = [(e.onset, e.offset - e.onset) for e in found.events if e.label == label]
            below.broken_barh(spans, (row - 0.35, 0.7), color=BLUE)
        below.set_yticks(range(len(classes)), classes)
        below.set(ylim=(len(classes) - 0.5, -0.5), xlabel="seconds")
        with replacing(path) as scratch:
            figure.savefig(scratch, format="png", dpi=130)
