"""Audio of any length as pieces for an encoder, with one block of a file in memory at a time."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sedcore.data.audio import Samples, audio_blocks
from sedcore.data.labels import Seconds
from sedcore.encoders.family import SAMPLE_RATE, Family

PIECES_PER_JOB = 32


class Piece(NamedTuple):
    samples: Samples
    """A whole number of steps."""
    repeated_steps: int
    """How many of its first steps the piece before has covered."""
    is_last: bool


class Cutting(NamedTuple):
    step_samples: int
    steps: int
    """Of a full piece."""

    @classmethod
    def of(cls, family: Family, seconds: int) -> "Cutting":
        steps = math.ceil(seconds * SAMPLE_RATE / family.step_samples)
        return cls(family.step_samples, min(steps, family.most_steps))

    @property
    def step_seconds(self) -> Seconds:
        return self.step_samples / SAMPLE_RATE


def piece_seconds(window: int, frame_seconds: Seconds) -> int:
    """The usual clip's length, in whole seconds so that frame rates seldom disagree on it.

    Embeddings carry their position in the piece. Cutting a long recording to the length of the
    training clips shows a network only the positions that it has learned.
    """
    return max(1, math.ceil((window - 1) * frame_seconds - 0.05))


def cut(blocks: Iterable[Samples], cutting: Cutting) -> Iterator[Piece]:
    """A long file's last piece ends with it, and overlaps the one before.

    A last step that is less than half full is left out.
    """
    step, size = cutting.step_samples, cutting.steps * cutting.step_samples
    previous = pending = np.zeros(0, np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block])
        while len(pending) >= size + step / 2:
            previous, pending = pending[:size], pending[size:]
            yield Piece(previous, 0, is_last=False)
    steps = max(1, math.floor(len(pending) / step + 0.5))
    tail = np.pad(pending, (0, step))[: steps * step]
    samples = np.concatenate([previous, tail])[-size:]
    yield Piece(samples, len(samples) // step - steps, is_last=True)


def in_jobs(paths: Iterable[Path], cutting: Cutting) -> Iterator[list[Piece]]:
    pieces = chain.from_iterable(cut(audio_blocks(path, SAMPLE_RATE), cutting) for path in paths)
    while job := list(islice(pieces, PIECES_PER_JOB)):
        yield job
