"""The distillation teacher: the mean prediction of an ensemble, computed once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sedcore.assessing import score_split
from sedcore.data.corpus import Corpus
from sedcore.data.gathering import WindowReader, shared_tensor
from sedcore.data.layout import HELD_OUT_SPLITS
from sedcore.detector import Decoder, Detector
from sedcore.scoring.decoding import Probabilities
from sedcore.scoring.metrics import Scores
from sedcore.training.data import training_windows

MemberPredictions = dict[str, tuple[Probabilities, Probabilities]]
"""Tags and frames for the windows of `training` and of each held-out split."""


@dataclass(frozen=True)
class TeacherPredictions:
    """Probabilities for each training window."""

    tags: Probabilities
    """(windows, classes)"""
    frames: NDArray[np.float16]
    """(windows, frames, classes)"""


def predict_member(member: Detector, corpus: Corpus) -> MemberPredictions:
    frames = shared_tensor(corpus.frames, member.device)
    windows = {split: corpus.windows(split) for split in HELD_OUT_SPLITS if split in corpus.splits}
    windows["training"] = training_windows(corpus)[0]
    return {
        name: member.probabilities(WindowReader(frames, of_split, corpus.window))
        for name, of_split in windows.items()
    }


def combine(
    members: Iterable[MemberPredictions], corpus: Corpus, decoder: Decoder, metrics: Sequence[str]
) -> tuple[TeacherPredictions, dict[str, Scores]]:
    """The members' plain mean, and its scores on the held-out splits."""
    sums: MemberPredictions = {}
    count = 0
    for member in members:
        count += 1
        for name, (tags, frames) in member.items():
            tag_sum, frame_sum = sums.get(name, (np.float32(0), np.float32(0)))
            sums[name] = tag_sum + tags, frame_sum + frames
    size = np.float32(count)
    means = {name: (tags / size, frames / size) for name, (tags, frames) in sums.items()}
    tags, frames = means.pop("training")
    scores = {split: score_split(decoder, corpus, split, means[split], metrics) for split in means}
    return TeacherPredictions(tags, frames.astype(np.float16)), scores
