"""The CRNN of the DCASE 2023 task 4 baseline, with or without an encoder's embeddings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sedcore.errors import require, require_positive
from sedcore.models.embedding_tagger import LayerMix, pooled_to
from sedcore.models.gated_block import GatedBlock, dropped_out
from sedcore.models.gru import BidirectionalGru
from sedcore.models.network import (
    BandNorm,
    Logits,
    Network,
    at_frame_rate,
    attention_over_time,
    without_autocast,
)
from sedcore.models.stacks import require_blocks

DECIBELS_PER_NEPER = 20 / math.log(10)
DECIBEL_RANGE = (-50, 80)


@dataclass(frozen=True, kw_only=True)
class CrnnShape:
    """The three tuples hold one value for each block."""

    channels: tuple[int, ...] = (16, 32, 64, 128, 128, 128, 128)
    time_pools: tuple[int, ...] = (2, 2, 1, 1, 1, 1, 1)
    band_pools: tuple[int, ...] = (2, 2, 2, 2, 2, 2, 2)
    units: int = 128
    """Of the GRU, in each direction."""
    layers: int = 2
    dropout: float = 0.5
    """In each block, and after the GRU."""
    band_norm: bool = False
    """A batch norm of each mel band, in place of scaling each clip by its own extremes."""
    embedding_dropout: float = 0.0
    embedding_scale: float = 1.0
    """Below 1, the many dimensions of the embeddings no longer drown the CNN's few."""

    def __post_init__(self) -> None:
        require_blocks(self, "time_pools", "band_pools")
        require_positive(self, "units", "layers", "embedding_scale")
        for field in ("dropout", "embedding_dropout"):
            require(self, field, 0 <= getattr(self, field) < 1, "at least 0 and below 1")


def scaled_decibels(features: Tensor) -> Tensor:
    """From the natural log of magnitudes to clamped decibels, each clip scaled to [−1, 1]."""
    decibels = (features * DECIBELS_PER_NEPER).clamp_(*DECIBEL_RANGE)
    low, high = decibels.amin(dim=(1, 2), keepdim=True), decibels.amax(dim=(1, 2), keepdim=True)
    return (decibels - low) * (2 / (high - low + 1e-8)) - 1


class Crnn(Network, architecture="crnn"):
    def __init__(
        self,
        *,
        shape: dict[str, Any],
        bands: int,
        classes: int,
        embedding_shape: Sequence[int] | None = None,
    ) -> None:
        super().__init__(shape=shape, bands=bands, classes=classes, embedding_shape=embedding_shape)
        self.shape = sizes = CrnnShape(**shape)
        self.stride = math.prod(sizes.time_pools)
        self.scaled = BandNorm(bands) if sizes.band_norm else scaled_decibels
        self.blocks = nn.Sequential()
        pools = zip(sizes.time_pools, sizes.band_pools, strict=True)
        inputs = 1
        for outputs, pool in zip(sizes.channels, pools, strict=True):
            self.blocks.append(GatedBlock(inputs, outputs, pool, sizes.dropout))
            inputs, bands = outputs, math.ceil(bands / pool[1])
        width = inputs * bands
        self.gru = BidirectionalGru(width, sizes.units, sizes.layers)
        self.dropout = nn.Dropout(sizes.dropout)
        self.frame = nn.Linear(2 * sizes.units, classes)
        self.attention = nn.Linear(2 * sizes.units, classes)
        self.reads_embeddings = embedding_shape is not None
        if embedding_shape is not None:
            layers, dims = embedding_shape
            self.mix, self.join = LayerMix(layers, dims), nn.Linear(width + dims, width)
        self.to(memory_format=torch.channels_last)

    def forward(self, features: Tensor, valid: Tensor, embeddings: Tensor | None = None) -> Logits:
        frames = valid.shape[1]
        maps = self.blocks(self.scaled(features)[..., None].permute(0, 3, 1, 2))
        steps = maps.permute(0, 2, 3, 1).flatten(2)
        if self.reads_embeddings:
            pooled = pooled_to(self.mix(embeddings), frames, self.stride)
            pooled = (pooled * self.shape.embedding_scale).to(steps.dtype)
            if self.training and self.shape.embedding_dropout:
                pooled = dropped_out(pooled, self.shape.embedding_dropout)
            steps = self.join(torch.cat([steps, pooled], dim=2))
        with without_autocast(steps.device):  # on CUDA it would give the GRU float16
            states = self.dropout(self.gru.states(steps.to(features.dtype)))
            frame = self.frame(states)
            # As the authors have it, the classes first share out each frame's attention.
            shares = self.attention(states).log_softmax(dim=2)
            weights = attention_over_time(shares, valid[:, :: self.stride])
            clip = (weights * frame.sigmoid()).sum(dim=1).logit(eps=1e-6)
        return Logits(clip, at_frame_rate(frame, self.stride, frames))
