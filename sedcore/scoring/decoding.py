"""From a clip's probabilities to its events."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from sedcore.data.labels import Event, Seconds

THRESHOLD = 0.5
Probabilities = NDArray[np.float32]


def median_window(event_lengths: Sequence[Seconds], share: float, frame_seconds: Seconds) -> int:
    """The odd number of frames nearest to a `share` of the mean event length."""
    return 2 * int(share * float(np.mean(event_lengths)) / frame_seconds / 2) + 1


def smooth(frames: Probabilities, windows: Sequence[int]) -> Probabilities:
    smoothed = np.zeros_like(frames)
    longest = len(frames) - 1 + len(frames) % 2
    for column in np.flatnonzero(frames.any(axis=0)).tolist():
        track = np.ascontiguousarray(frames[:, column])
        smoothed[:, column] = median_filter(track, min(windows[column], longest))
    return smoothed


def decode(
    frames: Probabilities,
    classes: Sequence[str],
    windows: Sequence[int],
    frame_seconds: Seconds,
    duration: Seconds,
) -> list[Event]:
    """Thresholds smoothed probabilities and filters again. Times are whole milliseconds."""
    active = np.zeros((len(frames) + 2, len(classes)), bool)
    active[1:-1] = smooth((frames >= THRESHOLD).astype(np.float32), windows)
    columns, edges = np.nonzero((active[1:] != active[:-1]).T)
    times = np.minimum(edges * frame_seconds, duration).round(3).tolist()
    return sorted(
        Event(onset, offset, classes[column])
        for onset, offset, column in zip(times[::2], times[1::2], columns[::2], strict=True)
        if onset < offset
    )
