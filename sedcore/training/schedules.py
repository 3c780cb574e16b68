"""Learning rates for short runs."""

import math


def one_cycle(progress: float, rise: float = 0.3) -> float:
    """A share of the peak: up from a 25th of it, then down to nothing, each in half a cosine."""
    if progress < rise:
        return 1 - 0.96 * (1 + math.cos(math.pi * progress / rise)) / 2
    return (1 + math.cos(math.pi * (progress - rise) / (1 - rise))) / 2
