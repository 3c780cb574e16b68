"""Which clips each step trains on. A pure function of the seed, so resuming needs no state."""

from collections.abc import Mapping

import numpy as np
import torch

from sedcore.data.windows import Indices
from sedcore.seeds import stream, stream_seed

Pools = Mapping[str, tuple[Indices, int]]
"""By name: window numbers, and how many of them each batch takes."""


def shuffled_passes(pool: Indices, first: int, count: int, seed: int, name: str) -> Indices:
    """`count` items, from position `first` on, of an endless run of shuffled passes."""
    passes = range(first // len(pool), (first + count - 1) // len(pool) + 1)
    items = np.concatenate([stream(seed, name, number).permutation(pool) for number in passes])
    return items[first % len(pool) :][:count]


def labelled_and_unlabelled(
    labelled: Indices, unlabelled: Indices, batch_size: int, labelled_share: float | None
) -> Pools:
    if labelled_share is None or not len(unlabelled):
        return {"union": (np.concatenate([labelled, unlabelled]), batch_size)}
    size = part_of(batch_size, labelled_share)
    return {"labelled": (labelled, size), "unlabelled": (unlabelled, batch_size - size)}


def part_of(clips: int, share: float) -> int:
    """Leaves at least one clip on either side."""
    return min(max(1, round(share * clips)), clips - 1)


def draw_batches(pools: Pools, steps: range, seed: int) -> list[Indices]:
    columns = [
        shuffled_passes(pool, steps.start * size, len(steps) * size, seed, name).reshape(-1, size)
        for name, (pool, size) in pools.items()
    ]
    return list(np.concatenate(columns, axis=1))


def torch_stream(device: torch.device, *name: int | str) -> torch.Generator:
    generator = torch.Generator("cpu" if device.type == "meta" else device)
    return generator.manual_seed(stream_seed(*name))
