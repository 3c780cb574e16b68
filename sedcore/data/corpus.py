"""A corpus in memory: its classes, splits, labels and features."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sedcore.data.embeddings import Embeddings
from sedcore.data.features import FeatureSettings, Frames
from sedcore.data.labels import Event, Seconds
from sedcore.data.windows import Indices, Windows, tile
from sedcore.files import digest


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
    flawed: dict[str, str] = field(default_factory=dict)
    """Clips that are used although they are damaged or silent, each with the flaw."""
    paths: list[Path] = field(default_factory=list)
    file_rates: list[int] = field(default_factory=list)
    contents: list[str] = field(default_factory=list)
    """Each audio file's digest."""
    units: list[tuple[str, ...]] = field(default_factory=list)
    """The recordings or mixed sources that each clip shares with other clips, if any."""
    are_recordings: bool = False
    """The clips are whole recordings, which were dealt to the splits."""
    embeddings: Path | None = None
    """A folder of .npy files or an HDF5 file, with an array for each clip."""
    audio_digest: str = ""
    """Stands for the files' content, whatever the features and the place."""

    @cached_property
    def label_digest(self) -> str:
        return digest([sorted(tags) for tags in self.tags], self.events)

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
    embeddings: Embeddings | None = None

    def windows(self, split: str) -> Windows:
        return tile(self.splits[split].starts, self.splits[split].lengths, self.window)

    @property
    def tagged_split(self) -> str:
        """The split whose windows serve as weakly labelled clips."""
        return "weak" if "weak" in self.splits else "strong"

    def window_tags(self, split: str) -> NDArray[np.bool_]:
        """(windows, classes): from the times of a clip's events if it has any, else its tags."""
        clips, windows = self.splits[split], self.windows(split)
        tags = np.zeros((len(windows.clip), len(self.classes)), bool)
        bounds = np.searchsorted(windows.clip, np.arange(len(clips) + 1))
        for clip, (first, end) in enumerate(pairwise(bounds)):
            if not clips.events[clip]:
                tags[first:end] = [label in clips.tags[clip] for label in self.classes]
            starts = windows.start[first:end] - clips.starts[clip]
            ends = starts + windows.length[first:end]
            for event in clips.events[clip]:
                frames = event_frames(event, self.features.frame_seconds)
                overlaps = (starts < frames.stop) & (frames.start < ends)
                tags[first:end, self.classes.index(event.label)] |= overlaps
        return tags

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
        if "weak" in self.splits:
            return [self.splits["weak"].tags.count({label}) for label in self.classes]
        tags = self.window_tags("strong")
        return [int(count) for count in tags[tags.sum(axis=1) == 1].sum(axis=0)]


def event_frames(event: Event, frame_seconds: Seconds) -> range:
    """An event covers at least one frame."""
    first = round(event.onset / frame_seconds)
    return range(first, max(first + 1, round(event.offset / frame_seconds)))


def usual_length(lengths: Indices, frame_seconds: Seconds, longest: Seconds) -> int:
    """Long enough for 95 % of the clips, so that a few outliers do not slow every batch."""
    frames = int(np.percentile(lengths, 95, method="lower"))
    return max(2, min(frames, round(longest / frame_seconds)))
