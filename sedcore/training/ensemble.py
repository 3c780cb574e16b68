"""The ensemble that distillation learns from: the mean prediction of its members."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sedcore.data.corpus import Corpus
from sedcore.detector import Detector
from sedcore.scoring.outputs import Probabilities
from sedcore.training.data import training_windows

TRAINING = "training"
"""The part that holds the windows of all training splits: the students' targets."""


class EnsemblePredictions(NamedTuple):
    """Probabilities for each window of one part of a corpus."""

    tags: Probabilities
    """(windows, classes)"""
    frames: NDArray[Any]
    """(windows, frames, classes). The mean for training, the largest, is in half precision."""


def predict_member(
    member: Detector, corpus: Corpus, parts: Iterable[str]
) -> dict[str, EnsemblePredictions]:
    """A part is `training` or a held-out split."""
    windows = {
        part: training_windows(corpus)[0] if part == TRAINING else corpus.windows(part)
        for part in parts
    }
    return {
        part: EnsemblePredictions(*member.probabilities_in(corpus, of_part))
        for part, of_part in windows.items()
    }


def mean_of(
    members: Iterable[Mapping[str, EnsemblePredictions]],
) -> dict[str, EnsemblePredictions]:
    """The plain mean, with one member in memory at a time."""
    sums: dict[str, tuple[Any, Any]] = {}
    count = 0
    for member in members:
        count += 1
        for part, (tags, frames) in member.items():
            tag_sum, frame_sum = sums.get(part, (0, 0))
            sums[part] = tag_sum + tags, frame_sum + frames
    return {
        part: EnsemblePredictions(
            tags / count, (frames / count).astype(np.float16 if part == TRAINING else np.float32)
        )
        for part, (tags, frames) in sums.items()
    }
