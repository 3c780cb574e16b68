"""A network with all that it takes to find events in audio."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from sedcore.data.corpus import Corpus
from sedcore.data.embeddings import Embeddings, Encoder
from sedcore.data.features import FeatureSettings, Frames, extract
from sedcore.data.gathering import WindowReader, shared_tensor
from sedcore.data.labels import Seconds
from sedcore.data.windows import Windows, tile
from sedcore.errors import InputError
from sedcore.hardware import Precision, autocast
from sedcore.models.network import Network
from sedcore.scoring.decoding import Decoder
from sedcore.scoring.metrics import Decoding, Detection
from sedcore.scoring.outputs import Outputs, Probabilities

if TYPE_CHECKING:
    from sedcore.encoders.recordings import RecordingEmbedder

FRAMES_PER_BATCH = {"cpu": 4_000, "cuda": 64_000}


@dataclass(frozen=True)
class Detector:
    network: Network
    features: FeatureSettings
    window: int
    """The frames that the network sees at once."""
    decoder: Decoder
    """The published one."""
    precision: Precision
    tuned: Decoder | None = None
    """Fitted on the validation set, once a study has scored the model."""
    decoding: Decoding = "published"
    """Which of the two finds the events, unless a caller says otherwise."""
    encoder: Encoder | None = None
    """Whose embeddings the network reads, if it reads any."""

    @classmethod
    def on(
        cls, corpus: Corpus, network: Network, decoder: Decoder, precision: Precision
    ) -> "Detector":
        """For a network that learns from `corpus`."""
        read = corpus.embeddings if network.reads_embeddings else None
        encoder = read.encoder if read else None
        return cls(network, corpus.features, corpus.window, decoder, precision, encoder=encoder)

    @cached_property
    def embedder(self) -> "RecordingEmbedder | None":
        """Loaded on first use, since a corpus comes with its embeddings."""
        if self.encoder is None:
            return None
        from sedcore.encoders.recordings import RecordingEmbedder

        seconds = self.features.frame_seconds
        return RecordingEmbedder(self.encoder, self.window, seconds, self.device)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def choose_decoder(
        self, decoding: Decoding | None = None, threshold: float | None = None
    ) -> Decoder:
        """`threshold` takes the place of every class's frame threshold."""
        decoder = {"published": self.decoder, "tuned": self.tuned}[decoding or self.decoding]
        if decoder is None:
            raise InputError(
                "This model file has no tuned decoder. Run its study again, which trains nothing, "
                "and take the study's best_model.safetensors."
            )
        return decoder if threshold is None else decoder.at_threshold(threshold)

    def detect(self, audio: Path | str, decoder: Decoder | None = None) -> Detection:
        """The events, tags and frame scores of an audio file of any length."""
        frames, duration = extract(Path(audio), self.features)
        embeddings = self.embedder(Path(audio)) if self.embedder else None
        return self.detect_in(frames, duration, decoder, embeddings)

    def detect_in(
        self,
        frames: Frames,
        duration: Seconds,
        decoder: Decoder | None = None,
        embeddings: Embeddings | None = None,
    ) -> Detection:
        decoder = decoder or self.choose_decoder()
        windows = tile(np.array([0]), np.array([len(frames)]), self.window)
        reader = WindowReader(shared_tensor(frames, self.device), windows, self.window, embeddings)
        seconds, probabilities = self.features.frame_seconds, self.probabilities(reader)
        outputs = Outputs.of_windows(decoder.classes, windows, probabilities, [duration], seconds)
        found = decoder.findings(outputs)
        tags = found.tags[0] | {event.label for event in found.events[0]}
        return Detection(found.events[0], tags, found.frame_scores()[0], duration)

    def probabilities_in(
        self, corpus: Corpus, windows: Windows
    ) -> tuple[Probabilities, Probabilities]:
        frames, embeddings = shared_tensor(corpus.frames, self.device), corpus.embeddings
        at_hand = embeddings.encoder if embeddings else None
        if self.encoder and (not at_hand or at_hand.revision != self.encoder.revision):
            raise InputError(
                f"This model reads embeddings from {self.encoder}, "
                f"and the corpus has {f'those from {at_hand}' if at_hand else 'none'}."
            )
        return self.probabilities(WindowReader(frames, windows, corpus.window, embeddings))

    @torch.no_grad()
    def probabilities(self, reader: WindowReader) -> tuple[Probabilities, Probabilities]:
        """Tags (windows, classes) and frames (windows, frames, classes)."""
        self.network.eval()
        shape = len(reader), len(reader.steps), len(self.decoder.classes)
        tags = torch.empty(shape[::2], device=self.device)
        frames = torch.empty(shape, device=self.device)
        batch_size = max(1, FRAMES_PER_BATCH[self.device.type] // shape[1])
        for batch in torch.arange(len(reader), device=self.device).split(batch_size):
            embeddings = [reader.embeddings(batch)] if self.network.reads_embeddings else []
            with autocast(self.device, self.precision):
                logits = self.network(*reader.read(batch), *embeddings)
            tags[batch], frames[batch] = logits.clip.float(), logits.frame.float()
        return tags.sigmoid_().cpu().numpy(), frames.sigmoid_().cpu().numpy()
