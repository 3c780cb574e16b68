"""What a system gives for a set of clips, before any threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sedcore.data.labels import Seconds
from sedcore.data.windows import Indices, Windows
from sedcore.scoring.frame_scores import FrameScores

Probabilities = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Outputs:
    """The clips' frames lie one after another, so that a whole split is decoded at once."""

    classes: tuple[str, ...]
    frames: NDArray[np.floating]
    """(frames, classes)"""
    frame_tags: NDArray[np.floating]
    """(frames, classes): the tag probabilities of the window that each frame comes from"""
    clip_tags: NDArray[np.floating]
    """(clips, classes)"""
    edges: Sequence[NDArray[np.float64]]
    """For each clip, the seconds at which its frames begin and the last one ends."""
    durations: Sequence[Seconds]

    @classmethod
    def of_windows(
        cls,
        classes: tuple[str, ...],
        windows: Windows,
        probabilities: tuple[Probabilities, Probabilities],
        durations: Sequence[Seconds],
        frame_seconds: Seconds,
    ) -> "Outputs":
        """Joins each clip's windows, so an event may run across them. The later window wins."""
        tags, frames = probabilities
        firsts = np.searchsorted(windows.clip, np.arange(len(durations)))
        used = windows.length.copy()
        followed = np.flatnonzero(np.diff(windows.clip) == 0)
        used[followed] = np.diff(windows.start)[followed]
        edges = [
            np.minimum(np.arange(length + 1) * frame_seconds, duration)
            for length, duration in zip(np.add.reduceat(used, firsts), durations, strict=True)
        ]
        joined = frames[np.arange(frames.shape[1]) < used[:, None]]
        clip_tags = np.maximum.reduceat(tags, firsts)
        return cls(classes, joined, tags.repeat(used, axis=0), clip_tags, edges, durations)

    @classmethod
    def of_frame_scores(
        cls, clips: Sequence[FrameScores], durations: Sequence[Seconds]
    ) -> "Outputs":
        """A class's highest score in a clip stands in for its tag."""
        clips = [clip.until(end) for clip, end in zip(clips, durations, strict=True)]
        tags = np.array([clip.scores.max(axis=0) for clip in clips])
        frame_tags = tags.repeat([len(clip.scores) for clip in clips], axis=0)
        frames = np.concatenate([clip.scores for clip in clips])
        edges = [clip.edges for clip in clips]
        return cls(tuple(clips[0].classes), frames, frame_tags, tags, edges, durations)

    @cached_property
    def bounds(self) -> Indices:
        """(clips + 1,): each clip's first frame, and the number of frames"""
        return np.cumsum([0, *(len(edges) - 1 for edges in self.edges)])

    @cached_property
    def clip_of_frame(self) -> Indices:
        return np.repeat(np.arange(len(self.edges)), np.diff(self.bounds))

    @cached_property
    def onsets(self) -> NDArray[np.float64]:
        """Of each frame, in seconds from its clip's start, to the millisecond."""
        return np.concatenate([edges[:-1] for edges in self.edges]).round(3)

    @cached_property
    def offsets(self) -> NDArray[np.float64]:
        return np.concatenate([edges[1:] for edges in self.edges]).round(3)
