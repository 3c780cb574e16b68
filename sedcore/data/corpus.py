"""A corpus in memory: its classes, splits, labels and features."""

from dataclasses import dataclass

import numpy as np

from sedcore.data.features import FeatureSettings, Frames
from sedcore.data.labels import Event, Seconds
from sedcore.data.windows import Indices, Windows, tile


@dataclass(frozen=True)
class Split:
    """The usable clips of one split. All sequences run parallel to `clips`."""

    clips: list[str]
    durations: list[Seconds]
    starts: Indices
    """Each clip's first row in the corpus's frames."""
    lengths: Indices
    tags: list[set[str]]
    events: list[list[Event]]
    """Empty lists where the split has no strong labels."""
    skipped: dict[str, str]
    """Listed clips whose audio is missing or unreadable, each with the cause."""

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def listed(self) -> int:
        return len(self.clips) + len(self.skipped)


@dataclass(frozen=True)
class Corpus:
    classes: tuple[str, ...]
    features: FeatureSettings
    frames: Frames
    """Every clip's frames, one after another."""
    splits: dict[str, Split]
    window: int
    """The frames of the usual clip: what a network sees at once."""
    fingerprint: str
    """Stands for the audio and the labels, wherever they lie and however they were saved."""
    notes: tuple[str, ...] = ()
    """What a user should know about these files."""

    def windows(self, split: str) -> Windows:
        return tile(self.splits[split].starts, self.splits[split].lengths, self.window)

    def event_lengths(self, label: str) -> list[Seconds]:
        """From the strong training set, else from validation, never from test."""
        for name in ("strong", "validation"):
            clips = self.splits[name].events if name in self.splits else []
            events = [event for of_clip in clips for event in of_clip if event.label == label]
            if events:
                return [event.offset - event.onset for event in events]
        return [0.0]

    def clips_alone(self) -> list[int]:
        """For each class, the weak clips that are labelled with it and nothing else."""
        return [self.splits["weak"].tags.count({label}) for label in self.classes]


def usual_length(lengths: Indices, frame_seconds: Seconds, longest: Seconds = 30.0) -> int:
    """Long enough for 95 % of the clips, so that a few outliers do not slow every batch."""
    frames = int(np.percentile(lengths, 95, method="lower"))
    return max(2, min(frames, round(longest / frame_seconds)))
