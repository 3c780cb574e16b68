"""Convolution, batch norm, ReLU and max-pooling, in the cheapest order that gives that result.

ReLU commutes with a maximum, so it comes after the pool, on fewer values.
Where the norm's statistics are known beforehand, its scale goes into the convolution's weights.
"""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from sedcore.models import winograd

WIDE = 64  # channels from which patch statistics cost less than batch norm

_recomputed = partial(checkpoint, use_reentrant=False, preserve_rng_state=False)


class ConvBlock(nn.Module):
    conv: Any  # torch types a bias and the running statistics as optional; here they exist
    norm: Any

    def __init__(self, inputs: int, outputs: int, kernel: int, pool: tuple[int, int]) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
        self.norm = nn.BatchNorm2d(outputs)
        self.pool = pool

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return self._with_running_statistics(maps).relu_()
        if maps.is_cpu and self.conv.in_channels == 1 and self.conv.out_channels >= WIDE:
            return self._with_patch_statistics(maps).relu_()
        return self._pooled(
            self.norm(self._convolved(maps, self.conv.weight, self.conv.bias))
        ).relu_()

    def _with_running_statistics(self, maps: Tensor) -> Tensor:
        norm = self.norm
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        shift = norm.bias + (self.conv.bias - norm.running_mean) * scale
        return self._pooled(
            self._convolved(maps, self.conv.weight * scale.view(-1, 1, 1, 1), shift)
        )

    def _with_patch_statistics(self, maps: Tensor) -> Tensor:
        """The outputs are linear in the few inputs of a patch, and so are their moments."""
        clips, _, time, bands = maps.shape
        weight, norm = self.conv.weight.flatten(1), self.norm
        with torch.autocast("cpu", enabled=False):
            patches = F.unfold(maps, self.conv.kernel_size, padding=self.conv.padding)
            mean = patches.mean(dim=(0, 2))
            patches = patches - mean[:, None]
            count = clips * time * bands
            covariance = (patches @ patches.mT).sum(dim=0) / count
            variance = (weight @ covariance * weight).sum(dim=1).clamp(min=0)
            with torch.no_grad():
                norm.running_mean.lerp_(weight @ mean + self.conv.bias, norm.momentum)
                norm.running_var.lerp_(variance * count / max(count - 1, 1), norm.momentum)
                norm.num_batches_tracked += 1
            scaled = weight * (norm.weight * (variance + norm.eps).rsqrt())[:, None]

        def pooled_outputs(of_clip: Tensor) -> Tensor:
            return self._pooled((of_clip.T @ scaled.T).view(1, time, bands, -1).permute(0, 3, 1, 2))

        # The unpooled outputs are a step's largest tensor, so they exist for one clip at a time.
        pooled = torch.cat([_recomputed(pooled_outputs, of_clip) for of_clip in patches])
        shift: Tensor = norm.bias.to(pooled.dtype)
        return pooled + shift.view(-1, 1, 1)

    def _convolved(self, maps: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if winograd.pays_off(maps, weight):
            return winograd.convolve(maps, weight) + bias.view(-1, 1, 1)
        return F.conv2d(maps, weight, bias, padding=self.conv.padding)

    def _pooled(self, maps: Tensor) -> Tensor:
        return maps if self.pool == (1, 1) else F.max_pool2d(maps, self.pool, ceil_mode=True)
