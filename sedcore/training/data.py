"""A corpus's training clips on a device, as numbered windows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sedcore.data.corpus import Corpus
from sedcore.data.gathering import WindowReader, shared_tensor
from sedcore.data.layout import TRAINING_SPLITS
from sedcore.data.windows import Indices, Windows


class Batch(NamedTuple):
    features: Tensor
    """(clips, frames, bands)"""
    valid: Tensor
    """(clips, frames): false on padding"""
    tags: Tensor
    """(clips, classes): zero for unlabelled clips"""
    labelled: Tensor
    """(clips,), boolean"""
    windows: Tensor
    """(clips,): each one's number, for looking up targets of a method's own"""


def training_windows(corpus: Corpus) -> tuple[Windows, dict[str, Indices]]:
    """The windows of all training splits, and the numbers of each split's."""
    parts = {name: corpus.windows(name) for name in TRAINING_SPLITS if name in corpus.splits}
    numbers, first = {}, 0
    for name in TRAINING_SPLITS:
        count = len(parts[name].clip) if name in parts else 0
        numbers[name] = np.arange(first, first + count)
        first += count
    return Windows(*map(np.concatenate, zip(*parts.values(), strict=True))), numbers


def strong_targets(corpus: Corpus) -> NDArray[np.bool_]:
    """(windows, frames, classes) for the strong split. An event covers at least one frame."""
    if "strong" not in corpus.splits:
        return np.zeros((0, corpus.window, len(corpus.classes)), bool)
    split, windows = corpus.splits["strong"], corpus.windows("strong")
    targets = np.zeros((len(windows.clip), corpus.window, len(corpus.classes)), bool)
    for target, clip, start, length in zip(targets, *windows, strict=True):
        shift = start - split.starts[clip]
        for onset, offset, label in split.events[clip]:
            first = round(onset / corpus.features.frame_seconds)
            end = max(first + 1, round(offset / corpus.features.frame_seconds))
            covered = slice(max(first - shift, 0), max(min(end - shift, length), 0))
            target[covered, corpus.classes.index(label)] = True
    return targets


class TrainingData:
    def __init__(self, corpus: Corpus, device: torch.device) -> None:
        self.corpus = corpus
        self.device = device
        self.frames = shared_tensor(corpus.frames, device)
        self.windows, numbers = training_windows(corpus)
        self.weak, self.unlabeled, self.strong = (numbers[name] for name in TRAINING_SPLITS)
        self.strong_frames = strong_targets(corpus)

        tags = np.zeros((len(self.windows.clip), len(corpus.classes)), np.float32)
        of_clips = [[label in on for label in corpus.classes] for on in corpus.splits["weak"].tags]
        tags[self.weak] = np.array(of_clips)[self.windows.clip[self.weak]]
        tags[self.strong] = self.strong_frames.any(axis=1)
        self.tags = torch.from_numpy(tags).to(device)
        self.labelled = torch.from_numpy(~np.isin(np.arange(len(tags)), self.unlabeled)).to(device)
        self._reader = self.reader(self.windows)

    def reader(self, windows: Windows) -> WindowReader:
        return WindowReader(self.frames, windows, self.corpus.window)

    def batches(self, draws: Sequence[Indices]) -> Iterator[Batch]:
        """The window numbers of a whole epoch go to the device in one copy."""
        numbers = torch.from_numpy(np.concatenate(draws)).to(self.device)
        for windows in numbers.split([len(draw) for draw in draws]):
            features, valid = self._reader.read(windows)
            yield Batch(features, valid, self.tags[windows], self.labelled[windows], windows)
