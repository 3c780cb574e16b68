"""5 × 5 convolution by Winograd's minimal filtering, F(4 × 4, 5 × 5).

A 4 × 4 tile of outputs takes 64 products for each pair of channels, where the direct form takes
400. With many channels that outweighs the transforms. Rounding errors grow to about 1e-5 of the
output's scale in float32, which rules out bfloat16.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

KERNEL, TILE = 5, 4
SPAN = TILE + KERNEL - 1
POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2)  # and infinity
CELLS_PER_CHUNK = 4_096  # of time × bands; keeps the transformed tiles in the processor's cache


def pays_off(maps: Tensor, weight: Tensor) -> bool:
    return (
        maps.device.type == "cpu"
        and not torch.is_autocast_enabled("cpu")
        and weight.shape[2:] == (KERNEL, KERNEL)
        and min(weight.shape[:2]) >= 64
    )


def convolve(maps: Tensor, weight: Tensor) -> Tensor:
    """Like `conv2d(maps, weight, padding=2)`, in channels-last."""
    result: Tensor = _Convolution.apply(maps.permute(0, 2, 3, 1), weight)
    return result.permute(0, 3, 1, 2)


class _Convolution(torch.autograd.Function):
    """Transforms the input again going backward, since its tiles are four times its size."""

    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(maps, weight)
        return _correlate(maps, weight)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        maps, weight = context.saved_tensors
        transforms = _transforms(maps.dtype)
        products = maps.new_zeros(SPAN**2, *weight.shape[:2])
        for inputs, outputs in zip(_chunks(maps), _chunks(gradient), strict=True):
            spread = _tiles(outputs, TILE, transforms.output.T)
            products.baddbmm_(spread.mT, _tiles(inputs, SPAN, transforms.input))
        of_weight = (products.flatten(1).T @ transforms.kernel).view(weight.shape)
        return _correlate(gradient, weight.flip(2, 3).transpose(0, 1)), of_weight


def _correlate(maps: Tensor, weight: Tensor) -> Tensor:
    """On (clips, time, bands, channels)."""
    transforms = _transforms(maps.dtype)
    outputs, inputs = weight.shape[:2]
    kernels = (transforms.kernel @ weight.permute(2, 3, 1, 0).reshape(KERNEL**2, -1)).view(
        -1, inputs, outputs
    )
    clips, time, bands, _ = maps.shape
    result = maps.new_empty(clips, -(-time // TILE), TILE, -(-bands // TILE), TILE, outputs)
    for chunk, target in zip(_chunks(maps), result.split(_chunk_size(maps)), strict=True):
        tiles = transforms.output @ (_tiles(chunk, SPAN, transforms.input) @ kernels).flatten(1)
        by_cell = target.permute(2, 4, 0, 1, 3, 5)
        by_cell.copy_(tiles.view(by_cell.shape))
    return result.flatten(3, 4).flatten(1, 2)[:, :time, :bands].contiguous()


def _tiles(maps: Tensor, size: int, transform: Tensor) -> Tensor:
    """Cuts out a `size` × `size` square around each tile. Gives (64, tiles, channels)."""
    _, time, bands, channels = maps.shape
    margin = (size - TILE) // 2
    padded = F.pad(maps, (0, 0, margin, margin + -bands % TILE, margin, margin + -time % TILE))
    squares = padded.unfold(1, size, TILE).unfold(2, size, TILE).permute(4, 5, 0, 1, 2, 3)
    return (transform @ squares.reshape(size**2, -1)).view(SPAN**2, -1, channels)


def _chunk_size(maps: Tensor) -> int:
    return max(1, CELLS_PER_CHUNK // (maps.shape[1] * maps.shape[2]))


def _chunks(maps: Tensor) -> tuple[Tensor, ...]:
    return torch.split(maps, _chunk_size(maps))


class _Transforms(NamedTuple):
    input: Tensor
    kernel: Tensor
    output: Tensor


@cache
def _transforms(dtype: torch.dtype) -> _Transforms:
    """The Toom–Cook matrices, each acting on both axes of a flattened square."""

    def evaluation(terms: int) -> Any:
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    along_one_axis = np.linalg.inv(evaluation(SPAN)).T, evaluation(KERNEL), evaluation(TILE).T
    return _Transforms(*(torch.tensor(np.kron(m, m), dtype=dtype) for m in along_one_axis))
