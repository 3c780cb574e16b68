"""Attention pooling on disentangled features: the head of both Guided Learning models."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sedcore.models.network import Logits, attention_over_time


def features_per_class(clips_alone: Sequence[int], features: int) -> list[int]:
    """k_c = floor(d · (0.96 · n_c / max n + 0.04)), at least 1, in exact integers."""
    if not (most := max(clips_alone)):
        return [features] * len(clips_alone)
    return [max(1, features * (96 * n + 4 * most) // (100 * most)) for n in clips_alone]


class DisentangledAttention(nn.Module):
    """Class c sees only the first k_c features. Only the weights in use are parameters."""

    sizes: Tensor
    sees: Tensor
    position: Tensor

    def __init__(self, sizes: Sequence[int], features: int) -> None:
        super().__init__()
        sees = torch.arange(features) < torch.tensor(sizes)[:, None]
        self.register_buffer("sizes", torch.tensor(sizes), persistent=False)
        self.register_buffer("sees", sees, persistent=False)
        self.register_buffer("position", sees.flatten().cumsum(0) - 1, persistent=False)
        self.frame_weight = nn.Parameter(torch.zeros(sum(sizes)))
        self.frame_bias = nn.Parameter(torch.zeros(len(sizes)))
        glorot = [torch.empty(k).uniform_(-1, 1) * (6 / (k + 1)) ** 0.5 for k in sizes]
        self.clip_weight = nn.Parameter(torch.cat(glorot))
        self.clip_bias = nn.Parameter(torch.zeros(len(sizes)))

    def forward(self, features: Tensor, valid: Tensor) -> Logits:
        frame = F.linear(features, self._as_matrix(self.frame_weight), self.frame_bias)
        attention = attention_over_time(frame / self.sizes, valid)
        # The clip layer is linear, so it can come before the sum over time.
        evidence = F.linear(features, self._as_matrix(self.clip_weight))
        return Logits((attention * evidence).sum(dim=1) + self.clip_bias, frame)

    def _as_matrix(self, weights: Tensor) -> Tensor:
        return weights.index_select(0, self.position).view_as(self.sees) * self.sees
