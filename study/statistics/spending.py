"""Lan and DeMets's O'Brien–Fleming spending: how strict each look at the data must be."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

GRID_POINTS = 801
HALVINGS = 48
WIDEST_Z = 12.0  # a bound beyond this is never crossed in double precision


def spent(alpha: float, share: float) -> float:
    """The two-sided error that may be used up once this `share` of the seeds is in."""
    from scipy.special import ndtr, ndtri

    return float(4 * ndtr(ndtri(alpha / 4) / np.sqrt(share)))


@cache
def nominal_levels(alpha: float, sizes: tuple[int, ...]) -> tuple[float, ...]:
    """The p at or below which a comparison is decided, at each of these numbers of seeds."""
    if len(sizes) == 1:
        return (alpha,)
    from scipy.special import ndtr

    # The sum of scores is a random walk; `mass` is that of the walks that have not yet stopped.
    positions, mass = np.zeros(1), np.ones(1)
    levels, earlier_share, earlier_spent = [], 0.0, 0.0
    for size in sizes:
        share = size / sizes[-1]
        spread, step = np.sqrt(share), np.sqrt(share - earlier_share)
        budget = spent(alpha, share) - earlier_spent
        bound = _bound(positions, mass, step, budget, WIDEST_Z * spread)
        levels.append(float(2 * ndtr(-bound / spread)))

        width = 2 * bound / GRID_POINTS
        following = np.linspace(-bound + width / 2, bound - width / 2, GRID_POINTS)
        kernel = np.exp(-0.5 * ((following[:, None] - positions) / step) ** 2)
        positions, mass = following, kernel @ mass * width / (step * np.sqrt(2 * np.pi))
        earlier_share, earlier_spent = share, spent(alpha, share)
    return tuple(levels)


def _bound(
    positions: NDArray[np.float64],
    mass: NDArray[np.float64],
    step: float,
    budget: float,
    widest: float,
) -> float:
    """The bound that the walks cross, in their next step, with the probability `budget`."""
    from scipy.special import ndtr

    low, high = 0.0, widest
    for _ in range(HALVINGS):  # quicker than importing scipy.optimize
        middle = (low + high) / 2
        crossing = 2 * mass @ ndtr((positions - middle) / step)
        low, high = (middle, high) if crossing > budget else (low, middle)
    return high
