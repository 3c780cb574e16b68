"""What a frozen encoder made of a corpus's clips, at a rate of its own."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sedcore.data.labels import Seconds
from sedcore.data.windows import Indices

Vectors = NDArray[np.float16]
"""(steps, layers, dims). Step i of a clip stands for the time from i to i + 1 steps."""

GIVEN = "given"
"""In place of an encoder's name: the embeddings that the corpus brings."""


class Encoder(NamedTuple):
    """Where embeddings come from."""

    name: str
    """A Hugging Face name, a folder's absolute path, or `GIVEN`."""
    revision: str
    """The hub's commit, or a digest of the folder's files. Of given ones, only their shape."""

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_absolute()

    def __str__(self) -> str:
        return f"{self.name} {self.revision}"


@dataclass(frozen=True)
class Embeddings:
    encoder: Encoder
    vectors: Vectors
    """Every clip's steps, one after another."""
    step_seconds: Seconds
    edges: Indices
    """Clip i has the steps from `edges[i]` up to `edges[i + 1]`."""
    first_frames: Indices
    """Clip i's first row in the corpus's frames. Ascending."""
    frame_seconds: Seconds

    @property
    def shape(self) -> tuple[int, int]:
        """(layers, dims)"""
        return self.vectors.shape[1], self.vectors.shape[2]

    def steps_in(self, frames: int) -> int:
        return max(1, round(frames * self.frame_seconds / self.step_seconds))

    def rows(self, starts: Indices, lengths: Indices, size: int) -> Indices:
        """(windows, steps): for each of a window's equal parts, the step that sounds at its middle.

        Where a short clip's frames begin again, so do its steps.
        """
        clips = np.searchsorted(self.first_frames, starts, side="right") - 1
        steps = self.steps_in(size)
        middles = (np.arange(steps) + 0.5) * size / steps % lengths[:, None]
        seconds = ((starts - self.first_frames[clips])[:, None] + middles) * self.frame_seconds
        rows = self.edges[clips, None] + (seconds / self.step_seconds).astype(np.int64)
        return np.asarray(np.minimum(rows, self.edges[clips + 1, None] - 1))
