"""A network with all that it takes to find events in audio."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from sedcore.data.corpus import Corpus
from sedcore.data.features import FeatureSettings, Frames, extract
from sedcore.data.gathering import WindowReader, shared_tensor
from sedcore.data.labels import Seconds
from sedcore.data.windows import Windows, tile
from sedcore.hardware import Precision, autocast
from sedcore.models.network import Network
from sedcore.scoring.decoding import THRESHOLD, Probabilities, decode, median_window, smooth
from sedcore.scoring.frame_scores import FrameScores, frame_edges
from sedcore.scoring.metrics import Detection, Scores, score

FRAMES_PER_BATCH = {"cpu": 4_000, "cuda": 64_000}


@dataclass(frozen=True)
class Decoder:
    """Turns the probabilities of windows into the events of their clips."""

    classes: tuple[str, ...]
    median_windows: tuple[int, ...]
    """In frames, for each class."""
    frame_seconds: Seconds

    @classmethod
    def fitted(cls, corpus: Corpus, median_share: float) -> "Decoder":
        seconds = corpus.features.frame_seconds
        lengths = map(corpus.event_lengths, corpus.classes)
        windows = tuple(median_window(of_class, median_share, seconds) for of_class in lengths)
        return cls(corpus.classes, windows, seconds)

    def detections(
        self,
        windows: Windows,
        tags: Probabilities,
        frames: Probabilities,
        durations: Sequence[Seconds],
    ) -> Iterator[Detection]:
        """A clip's windows are joined before smoothing, so an event may run across them."""
        gated = frames * (tags >= THRESHOLD)[:, None]
        bounds = np.searchsorted(windows.clip, np.arange(len(durations) + 1))
        for first, end, duration in zip(bounds, bounds[1:], durations, strict=False):
            starts = windows.start[first:end] - windows.start[first]
            length = windows.length[first]
            joined = np.empty((starts[-1] + length, len(self.classes)), np.float32)
            for start, window in zip(starts, gated[first:end], strict=True):
                joined[start : start + length] = window[:length]
            smoothed = smooth(joined, self.median_windows)
            present = np.flatnonzero(tags[first:end].max(axis=0) >= THRESHOLD)
            edges = frame_edges(len(joined), self.frame_seconds, duration)
            yield Detection(
                decode(smoothed, self.classes, self.median_windows, self.frame_seconds, duration),
                {self.classes[column] for column in present},
                FrameScores(edges, smoothed, self.classes),
                duration,
            )

    def score_split(
        self,
        corpus: Corpus,
        split: str,
        probabilities: tuple[Probabilities, Probabilities],
        metrics: Sequence[str],
    ) -> Scores:
        clips = corpus.splits[split]
        found = self.detections(corpus.windows(split), *probabilities, clips.durations)
        return score(metrics, clips.events, list(found))


@dataclass(frozen=True)
class Detector:
    network: Network
    features: FeatureSettings
    window: int
    """The frames that the network sees at once."""
    decoder: Decoder
    precision: Precision

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def detect(self, audio: Path | str) -> Detection:
        """The events, tags and frame scores of an audio file of any length."""
        return self.detect_in(*extract(Path(audio), self.features))

    def detect_in(self, frames: Frames, duration: Seconds) -> Detection:
        windows = tile(np.array([0]), np.array([len(frames)]), self.window)
        reader = WindowReader(shared_tensor(frames, self.device), windows, self.window)
        return next(self.decoder.detections(windows, *self.probabilities(reader), [duration]))

    @torch.no_grad()
    def probabilities(self, reader: WindowReader) -> tuple[Probabilities, Probabilities]:
        """Tags (windows, classes) and frames (windows, frames, classes)."""
        self.network.eval()
        shape = len(reader), len(reader.steps), len(self.decoder.classes)
        tags = torch.empty(shape[::2], device=self.device)
        frames = torch.empty(shape, device=self.device)
        batch_size = max(1, FRAMES_PER_BATCH[self.device.type] // shape[1])
        for batch in torch.arange(len(reader), device=self.device).split(batch_size):
            with autocast(self.device, self.precision):
                logits = self.network(*reader.read(batch))
            tags[batch], frames[batch] = logits.clip.float(), logits.frame.float()
        return tags.sigmoid_().cpu().numpy(), frames.sigmoid_().cpu().numpy()
