"""Convolution, batch norm, ReLU and max-pooling."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class ConvBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, pool: tuple[int, int]) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
        self.norm = nn.BatchNorm2d(outputs)
        self.pool = pool

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.norm(self.conv(maps))
        if self.pool != (1, 1):
            maps = F.max_pool2d(maps, self.pool, ceil_mode=True)
        return maps.relu_()
