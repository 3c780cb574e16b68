"""Independent random streams, so that changing one thing leaves all other draws as they were."""

import random

import numpy as np

from sedcore.files import digest


def stream_seed(*name: int | str) -> int:
    return int(digest(*name), 16) >> 1


def stream(*name: int | str) -> np.random.Generator:
    return np.random.default_rng(stream_seed(*name))


def seed_libraries(*name: int | str) -> None:
    """Restarts the global generators of torch, NumPy and `random`."""
    import torch

    seed = stream_seed(*name)
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)
