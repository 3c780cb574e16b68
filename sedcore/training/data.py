"""A corpus's training clips on a device, as numbered windows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sedcore.data.corpus import Corpus, event_frames
from sedcore.data.gathering import WindowReader, shared_tensor
from sedcore.data.layout import TRAINING_SPLITS
from sedcore.data.windows import Indices, Windows, fair_share
from sedcore.errors import InputError
from sedcore.models.network import Logits
from sedcore.seeds import stream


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
    frames: Tensor
    """(clips, frames, classes): 1 where a class sounds; zero but for strong clips"""
    strong: Tensor
    """(clips,), boolean: true where `frames` are labels"""
    embeddings: Tensor | None
    """(clips, steps, layers, dims), with an encoder. The steps divide the frames evenly."""
    labelled_count: int
    """Known to the host, so that a batch can be cut without waiting for a GPU"""

    def cut(self) -> tuple["Batch", "Batch"]:
        """The labelled and the unlabelled clips, of a batch that has them in that order."""
        return self.part(slice(self.labelled_count)), self.part(slice(self.labelled_count, None))

    def part(self, rows: slice) -> "Batch":
        """Of a batch whose labelled clips come first."""
        parts = {name: v[rows] for name, v in self._asdict().items() if isinstance(v, Tensor)}
        count = sum(row < self.labelled_count for row in range(len(self.tags))[rows])
        return self._replace(labelled_count=count, **parts)


def joined(*parts: Batch) -> Batch:
    columns = {
        name: torch.cat([getattr(part, name) for part in parts])
        for name, value in parts[0]._asdict().items()
        if isinstance(value, Tensor)
    }
    return parts[0]._replace(labelled_count=sum(p.labelled_count for p in parts), **columns)


def logits_of(network: nn.Module, batch: Batch) -> Logits:
    embeddings = [batch.embeddings] if getattr(network, "reads_embeddings", False) else []
    logits: Logits = network(batch.features, batch.valid, *embeddings)
    return logits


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
    """(windows, frames, classes) for the strong split. Labels repeat with the padding."""
    if "strong" not in corpus.splits:
        return np.zeros((0, corpus.window, len(corpus.classes)), bool)
    split, windows = corpus.splits["strong"], corpus.windows("strong")
    targets = np.zeros((len(windows.clip), corpus.window, len(corpus.classes)), bool)
    bounds = np.searchsorted(windows.clip, np.arange(len(split) + 1))
    for clip, (first, end) in enumerate(pairwise(bounds)):
        roll = np.zeros((split.lengths[clip], len(corpus.classes)), bool)
        for event in split.events[clip]:
            frames = event_frames(event, corpus.features.frame_seconds)
            roll[max(frames.start, 0) : frames.stop, corpus.classes.index(event.label)] = True
        for window in range(first, end):
            start, length = windows.start[window] - split.starts[clip], windows.length[window]
            targets[window] = roll[start + np.arange(corpus.window) % length]
    return targets


class TrainingData:
    def __init__(self, corpus: Corpus, device: torch.device, with_embeddings: bool = False) -> None:
        if with_embeddings and corpus.embeddings is None:
            raise InputError("the config names an encoder, and the corpus has no embeddings.")
        self.corpus, self.device = corpus, device
        self.embeddings = corpus.embeddings if with_embeddings else None
        self.frames = shared_tensor(corpus.frames, device)
        self.windows, numbers = training_windows(corpus)
        self.weak, self.unlabeled, self.strong = (numbers[name] for name in TRAINING_SPLITS)
        self.tagged = numbers[corpus.tagged_split]
        """The weak windows or, in a corpus without any, the strong ones."""
        self.strong_frames = strong_targets(corpus)

        tags = np.zeros((len(self.windows.clip), len(corpus.classes)), np.float32)
        if len(self.weak):
            tags[self.weak] = corpus.window_tags("weak")
        tags[self.strong] = self.strong_frames.any(axis=1)
        self.tags = torch.from_numpy(tags).to(device)
        self.is_labelled = ~np.isin(np.arange(len(tags)), self.unlabeled)
        self.labelled = torch.from_numpy(self.is_labelled).to(device)

        rows = np.zeros(len(tags), np.int64)  # row 0 is the silence that all other windows share
        rows[self.strong] = 1 + np.arange(len(self.strong))
        self._label_rows = torch.from_numpy(rows).to(device)
        labels = np.pad(self.strong_frames, ((1, 0), (0, 0), (0, 0)))
        self._frame_labels = torch.from_numpy(labels).to(device)
        self._reader = self.reader(self.windows)

    @property
    def embedding_shape(self) -> tuple[int, int]:
        """(layers, dims)"""
        if self.embeddings is None:
            raise InputError("there are no embeddings, since the config names no encoder.")
        return self.embeddings.shape

    def reader(self, windows: Windows) -> WindowReader:
        return WindowReader(self.frames, windows, self.corpus.window, self.embeddings)

    def thinned(self, pool: Indices, *name: int | str) -> Indices:
        """With only a random share of any weak recording that is far longer than the rest."""
        if not len(self.weak):
            return pool
        kept = fair_share(self.windows.clip[self.weak], stream(*name, "fair share"))
        return pool[~np.isin(pool, np.delete(self.weak, kept))]

    def batches(self, draws: Sequence[Indices]) -> Iterator[Batch]:
        """The window numbers of a whole epoch go to the device in one copy."""
        if not len(draws):
            return
        on_host = torch.from_numpy(np.concatenate(draws))
        sizes = [len(draw) for draw in draws]
        parts = zip(on_host.split(sizes), on_host.to(self.device).split(sizes), strict=True)
        for draw, windows in parts:
            rows = self._label_rows[windows]
            yield Batch(
                *self._reader.read(windows),
                tags=self.tags[windows],
                labelled=self.labelled[windows],
                windows=windows,
                frames=self._frame_labels.index_select(0, rows).float(),
                strong=rows > 0,
                embeddings=self._reader.embeddings(draw) if self.embeddings else None,
                labelled_count=int(self.is_labelled[draw.numpy()].sum()),
            )
