"""Clips of any length as windows of one length, for training and for inference alike."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


class Windows(NamedTuple):
    clip: Indices
    """Which clip each window comes from."""
    start: Indices
    """Its first row in the array of frames."""
    length: Indices
    """Its real frames; fewer than the window's size for a short clip."""


def tile(starts: Indices, lengths: Indices, size: int) -> Windows:
    """Covers each clip. A long clip's last window ends with it, and overlaps the one before."""
    counts = -(-lengths // size)
    clip = np.repeat(np.arange(len(lengths)), counts)
    rank = np.arange(len(clip)) - np.repeat(np.cumsum(counts) - counts, counts)
    length = np.minimum(lengths[clip], size)
    return Windows(clip, starts[clip] + np.minimum(rank * size, lengths[clip] - length), length)
