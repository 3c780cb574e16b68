"""Clips of any length as windows of one length, for training and for inference alike."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
USUAL_CLIPS_IN_A_SHARE = 4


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


def fair_share(clip: Indices, rng: np.random.Generator) -> Indices:
    """The positions of the windows for one pass, given each window's clip.

    No clip gives more windows than a few usual clips do. A longer one gives others in each pass.
    """
    if not len(clip):
        return np.arange(0)
    _, counts = np.unique(clip, return_counts=True)
    most = USUAL_CLIPS_IN_A_SHARE * int(np.percentile(counts, 50, method="lower"))
    if counts.max() <= most:
        return np.arange(len(clip))
    by_clip = np.lexsort((rng.random(len(clip)), clip))
    rank = np.arange(len(clip)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(by_clip[rank < most])
