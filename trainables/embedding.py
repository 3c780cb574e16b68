"""A worker that holds a frozen encoder. It gets weights and audio from the driver alone."""

from collections.abc import Sequence

from sedcore.data.embeddings import Vectors
from sedcore.encoders.frozen import Frozen, Weights
from sedcore.encoders.pieces import Piece
from sedcore.hardware import Precision
from trainables.worker import ready_device


class Embedder:
    def load(self, threads: int, weights: Weights, precision: Precision) -> None:
        self._frozen = Frozen(weights, ready_device(threads), precision)

    def embed(self, pieces: Sequence[Piece]) -> list[Vectors]:
        return self._frozen.embed(pieces)
