"""Independent random streams, so that changing one thing leaves all other draws as they were."""

import numpy as np

from sedcore.files import digest


def stream_seed(*name: int | str) -> int:
    return int(digest(*name), 16) >> 1


def stream(*name: int | str) -> np.random.Generator:
    return np.random.default_rng(stream_seed(*name))
