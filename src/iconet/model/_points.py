"""Quasi-Monte Carlo points, which stand in for random draws so that answers are deterministic and precise.

SciPy has such points, but in `scipy.stats`, whose import alone takes longer than a what-if for thousands of people.
"""

from functools import cache

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Floats

FACTOR_WEIGHT = 20  # How much more the first coordinate counts: it is the factor, which every outcome meets.


@cache
def lattice(points: int, dimensions: int) -> Floats:
    """A shifted rank-1 lattice in the unit cube, [point, dimension]. `points` is a power of two.

    It is built component by component. Each coordinate takes each of `points` equal strata once, with the stride and
    shift under which smooth functions of it are least correlated with those of the earlier coordinates.
    """
    order = np.arange(points)
    strata = (np.multiply.outer(np.arange(1, points, 2), order)[:, None] + order[:, None]) % points
    candidates = (strata.reshape(-1, points) + 0.5) / points
    waves = [np.cos(np.pi * n * candidates) * 2**0.5 / n for n in range(1, 6)]
    functions = np.stack([2 * ndtri(candidates), (ndtri(candidates) ** 2 - 1) / 2, *waves], 1)
    chosen, overlap = [0], np.zeros(len(candidates))
    while len(chosen) < dimensions:
        weight = FACTOR_WEIGHT if len(chosen) == 1 else 1
        overlap += weight * ((functions @ functions[chosen[-1]].T) ** 2).sum((1, 2))
        chosen.append(int(np.argmin(overlap.round(6))))
    return candidates[chosen[:dimensions]].T
