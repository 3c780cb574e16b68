"""Many clips' events as arrays, and how they are read off thresholded frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sedcore.data.labels import Event
from sedcore.data.windows import Indices
from sedcore.scoring.outputs import Outputs

Flags = NDArray[np.bool_]


class Spans(NamedTuple):
    clip: Indices
    track: Indices
    """Usually the class's column. Events on different tracks have nothing to do with each other."""
    onset: NDArray[np.float64]
    offset: NDArray[np.float64]

    @classmethod
    def of_events(cls, clips: Sequence[Sequence[Event]], classes: Sequence[str]) -> "Spans":
        column = {label: number for number, label in enumerate(classes)}
        events = [event for of_clip in clips for event in of_clip]
        return cls(
            np.repeat(np.arange(len(clips)), [len(of_clip) for of_clip in clips]),
            np.array([column[event.label] for event in events], np.int64),
            np.array([event.onset for event in events], np.float64),
            np.array([event.offset for event in events], np.float64),
        )

    def as_events(self, clips: int, classes: Sequence[str]) -> list[list[Event]]:
        events: list[list[Event]] = [[] for _ in range(clips)]
        for clip, track, onset, offset in zip(*(part.tolist() for part in self), strict=True):
            events[clip].append(Event(onset, offset, classes[track]))
        return [sorted(of_clip) for of_clip in events]

    def where(self, chosen: Flags | Indices) -> "Spans":
        return Spans(self.clip[chosen], self.track[chosen], self.onset[chosen], self.offset[chosen])


def median_filtered(outputs: Outputs, active: Flags, window: int) -> Flags:
    """Filters (frames, tracks) twice, each clip mirrored at its ends, as SciPy does.

    The median of thresholded frames is the thresholded median, and needs only a running sum.
    """
    if window == 1:
        return active
    first, end = (outputs.bounds[outputs.clip_of_frame + side] for side in (0, 1))
    reach = np.minimum(window // 2, (end - first - 1) // 2)
    frame = np.arange(len(active))
    low, high = np.maximum(frame - reach, first), np.minimum(frame + reach + 1, end)
    mirrored_low, mirrored_high = 2 * low - (frame - reach), 2 * high - (frame + reach + 1)
    sums = np.zeros((len(active) + 1, active.shape[1]), np.int32)
    for _ in range(2):
        np.cumsum(active, axis=0, out=sums[1:])
        votes = 2 * (sums.take(high, axis=0) - sums.take(low, axis=0))
        votes -= sums.take(mirrored_high, axis=0) - sums.take(mirrored_low, axis=0)
        active = votes > reach[:, None]
    return active


def spans_of(outputs: Outputs, active: Flags) -> tuple[Spans, Indices]:
    """Each run of active frames in (frames, tracks), and the frame in its middle."""
    tracks = np.ascontiguousarray(active.T)
    goes_on = tracks[:, 1:] & tracks[:, :-1]
    goes_on[:, outputs.bounds[1:-1] - 1] = False
    begins, ends = tracks.copy(), tracks.copy()
    begins[:, 1:] &= ~goes_on
    ends[:, :-1] &= ~goes_on
    track, first = np.divmod(np.flatnonzero(begins), len(active))
    last = np.flatnonzero(ends) % len(active)
    spans = Spans(outputs.clip_of_frame[first], track, outputs.onsets[first], outputs.offsets[last])
    lasting = spans.onset < spans.offset
    return spans.where(lasting), (first + last)[lasting] // 2
