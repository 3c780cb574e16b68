"""What the shapes of all stacks of convolutional blocks have in common."""

import math
from typing import Protocol

from sedcore.errors import require


class Stack(Protocol):
    @property
    def channels(self) -> tuple[int, ...]: ...
    @property
    def time_pools(self) -> tuple[int, ...]: ...
    @property
    def band_pools(self) -> tuple[int, ...]: ...


def require_blocks(stack: Stack, *fields: str) -> None:
    """The channels and each of these fields hold a size for each block."""
    blocks = len(stack.channels)
    for field in ("channels", *fields):
        sizes = getattr(stack, field)
        holds = len(sizes) == blocks > 0 and min(sizes) > 0
        require(stack, field, holds, f"a positive number for each block ({blocks} in channels)")


def convolved_values(stack: Stack, frames: int, bands: int) -> int:
    """The values that the convolutions put out for one clip."""
    total = 0
    for channels, time, band in zip(
        stack.channels, stack.time_pools, stack.band_pools, strict=True
    ):
        total += channels * frames * bands
        frames, bands = math.ceil(frames / time), math.ceil(bands / band)
    return total
