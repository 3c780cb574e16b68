"""Embeddings of single recordings, for a trained model that reads them."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from sedcore.data.embeddings import GIVEN, Embeddings, Encoder
from sedcore.data.labels import Seconds
from sedcore.encoders.frozen import Frozen, Weights
from sedcore.encoders.pieces import Cutting, in_jobs, piece_seconds
from sedcore.encoders.pretrained import find_again
from sedcore.errors import InputError
from sedcore.hardware import resolve_precision


class RecordingEmbedder:
    """Embeds as the training clips were embedded, which were `window` frames long."""

    def __init__(
        self, encoder: Encoder, window: int, frame_seconds: Seconds, device: torch.device
    ) -> None:
        if encoder.name == GIVEN:
            raise InputError(
                f"This model reads embeddings that came with its corpus (encoder: {GIVEN}), and "
                "sed-study cannot make those for new audio. Train with an encoder that it can "
                "run, or distil this model into a student that needs none."
            )
        self._encoder, self._frame_seconds = encoder, frame_seconds
        weights = Weights.read(find_again(encoder))
        self._frozen = Frozen(weights, device, resolve_precision("auto", device))
        self._cutting = Cutting.of(self._frozen.family, piece_seconds(window, frame_seconds))

    def __call__(self, audio: Path) -> Embeddings:
        with tempfile.TemporaryFile() as spill:  # a day of audio can outgrow the memory
            for job in in_jobs([audio], self._cutting):
                for part in self._frozen.embed(job):
                    spill.write(part.tobytes())
            spill.flush()
            vectors = np.asarray(np.memmap(spill, np.float16, "r")).reshape(-1, *part.shape[1:])
        step, edges = self._cutting.step_seconds, np.array([0, len(vectors)])
        return Embeddings(self._encoder, vectors, step, edges, np.array([0]), self._frame_seconds)
