"""Which clips each step trains on. A pure function of the seed, so resuming needs no state."""

import numpy as np

from sedcore.data.windows import Indices
from sedcore.seeds import stream


def shuffled_passes(pool: Indices, first: int, count: int, seed: int, name: str) -> Indices:
    """`count` items, from position `first` on, of an endless run of shuffled passes."""
    passes = range(first // len(pool), (first + count - 1) // len(pool) + 1)
    items = np.concatenate([stream(seed, name, number).permutation(pool) for number in passes])
    return items[first % len(pool) :][:count]


def draw_batches(
    labelled: Indices,
    unlabelled: Indices,
    *,
    steps: range,
    batch_size: int,
    labelled_share: float | None,
    seed: int,
) -> list[Indices]:
    if labelled_share is None or not len(unlabelled):
        parts = [("union", np.concatenate([labelled, unlabelled]), batch_size)]
    else:
        size = min(max(1, round(labelled_share * batch_size)), batch_size - 1)
        parts = [("labelled", labelled, size), ("unlabelled", unlabelled, batch_size - size)]
    columns = [
        shuffled_passes(pool, steps.start * size, len(steps) * size, seed, name).reshape(-1, size)
        for name, pool, size in parts
    ]
    return list(np.concatenate(columns, axis=1))
