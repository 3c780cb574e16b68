"""What every network takes and gives."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn


class Logits(NamedTuple):
    clip: Tensor
    """(clips, classes)"""
    frame: Tensor
    """(clips, frames, classes), at the input's frame rate"""


class Network(nn.Module):
    """Maps features (clips, frames, bands) and a mask of the real frames to `Logits`.

    A subclass hands its constructor's arguments, as JSON values, to this one. A model file stores
    them with the class's name, and so can be loaded without running anything that it contains.
    """

    known: ClassVar[dict[str, type["Network"]]] = {}
    architecture: ClassVar[str]
    reads_embeddings = False
    """If true, `forward` takes a third argument: embeddings (clips, steps, layers, dims)."""

    def __init_subclass__(cls, architecture: str | None = None) -> None:
        cls.architecture = architecture or f"{cls.__module__}:{cls.__qualname__}"
        Network.known[cls.architecture] = cls

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.arguments = arguments


class BandNorm(nn.BatchNorm1d):
    """Batch norm of each mel band."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.flatten(0, 1)).view_as(features)


def attention_over_time(logits: Tensor, valid: Tensor) -> Tensor:
    """Weights (clips, frames, classes) that sum to 1 over each clip's real frames."""
    return logits.masked_fill(~valid[..., None], float("-inf")).softmax(dim=1)


def without_autocast(device: torch.device) -> AbstractContextManager[object]:
    return nullcontext() if device.type == "meta" else torch.autocast(device.type, enabled=False)


def at_frame_rate(logits: Tensor, stride: int, frames: int) -> Tensor:
    """Undoes pooling in time: each of the input's frames gets the logits of its pool."""
    if stride == 1:
        return logits
    return logits[:, torch.arange(frames, device=logits.device) // stride]
