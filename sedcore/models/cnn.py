"""The convolutional models of Guided Learning: the student PS and the teacher PT."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sedcore.errors import require
from sedcore.models.block import ConvBlock
from sedcore.models.head import DisentangledAttention, features_per_class
from sedcore.models.network import BandNorm, Logits, Network, at_frame_rate, without_autocast
from sedcore.models.stacks import require_blocks


@dataclass(frozen=True, kw_only=True)
class CnnShape:
    """A stack of blocks. The four tuples hold one value for each."""

    channels: tuple[int, ...]
    kernels: tuple[int, ...]
    time_pools: tuple[int, ...]
    band_pools: tuple[int, ...]
    dropout: float = 0.0
    """After each pool."""
    input_noise: float = 0.0
    """Standard deviation of Gaussian noise on the normalised input, in training."""
    interleave_bands: bool = False
    """A rare class sees only the first features. If false, they come from the lowest band left."""

    def __post_init__(self) -> None:
        require_blocks(self, "kernels", "time_pools", "band_pools")
        require(self, "kernels", all(kernel % 2 for kernel in self.kernels), "odd")
        require(self, "dropout", 0 <= self.dropout < 1, "at least 0 and below 1")
        require(self, "input_noise", 0 <= self.input_noise < math.inf, "at least 0")


PS = CnnShape(
    channels=(160, 160, 160), kernels=(5, 5, 3), time_pools=(1, 1, 1), band_pools=(4, 4, 4)
)
PT = CnnShape(
    channels=(16, 16, 32, 32, 64, 64, 128, 128, 256),
    kernels=(3, 3, 3, 3, 3, 3, 3, 3, 1),
    time_pools=(1, 5, 1, 5, 1, 2, 1, 2, 1),
    band_pools=(1, 4, 1, 2, 1, 2, 1, 2, 1),
    dropout=0.3,
    input_noise=0.15,
)


class Cnn(Network, architecture="cnn"):
    def __init__(self, *, shape: dict[str, Any], bands: int, clips_alone: Sequence[int]) -> None:
        super().__init__(shape=shape, bands=bands, clips_alone=list(clips_alone))
        self.shape = CnnShape(**shape)
        self.input_norm = BandNorm(bands)
        self.blocks = nn.Sequential()
        pools = zip(self.shape.time_pools, self.shape.band_pools, strict=True)
        inputs = 1
        for outputs, kernel, pool in zip(
            self.shape.channels, self.shape.kernels, pools, strict=True
        ):
            self.blocks.append(ConvBlock(inputs, outputs, kernel, pool))
            if self.shape.dropout and pool != (1, 1):
                self.blocks.append(nn.Dropout(self.shape.dropout))
            inputs, bands = outputs, math.ceil(bands / pool[1])
        features = inputs * bands
        self.head = DisentangledAttention(features_per_class(clips_alone, features), features)
        self.to(memory_format=torch.channels_last)

    def forward(self, features: Tensor, valid: Tensor) -> Logits:
        features = self.input_norm(features)
        if self.training and self.shape.input_noise:
            features = features + self.shape.input_noise * torch.randn_like(features)
        maps = self.blocks(features[..., None].permute(0, 3, 1, 2))
        stride = math.prod(self.shape.time_pools)
        with without_autocast(maps.device):
            order = (1, 3) if self.shape.interleave_bands else (3, 1)
            encoded = maps.permute(0, 2, *order).flatten(2).to(features.dtype)
            clip, frame = self.head(encoded, valid[:, ::stride])
        return Logits(clip, at_frame_rate(frame, stride, valid.shape[1]))
