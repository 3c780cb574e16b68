"""Lan and DeMets's O'Brien–Fleming spending: how strict each look at the data must be."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

GRID_POINTS = 801
WIDEST_Z = 12.0  # a bound beyond this is never crossed in double precision


def spent(alpha: float, share: float) -> float:
    """The two-sided error that may be used up once this `share` of the seeds is in."""
    return float(4 * ndtr(ndtri(alpha / 4) / np.sqrt(share)))


@cache
def nominal_levels(alpha: float, sizes: tuple[int, ...]) -> tuple[float, ...]:
    """The p at or below which a comparison is decided, at each of these numbers of seeds."""
    if len(sizes) == 1:
        return (alpha,)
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
    def excess(bound: float) -> float:
        return float(2 * mass @ ndtr((positions - bound) / step)) - budget

    return widest if excess(widest) >= 0 else float(brentq(excess, 0, widest))
