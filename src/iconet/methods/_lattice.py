"""Evenly spread points that stand in for random draws, so that answers are deterministic and precise."""

from functools import cache

import numpy as np

from iconet._arrays import Floats


@cache
def lattice(points: int, dimensions: int) -> Floats:
    """A rank-1 lattice in the unit cube, [point, dimension]. `points` is a power of two.

    Each coordinate takes each of `points` equal strata once. Its stride is the one that covers the planes with the
    earlier coordinates best (by the P₂ criterion), and the plane with the first coordinate counts most.
    """
    strata = np.arange(points)[:, None] * np.arange(1, points, 2) % points
    waves = (strata / points - 0.5) ** 2 - 1 / 12
    overlap, chosen = waves.T @ waves, [0]
    while len(chosen) < dimensions:
        chosen.append(int(np.argmin((overlap[chosen].sum(0) + 3 * overlap[0]).round(9))))
    # Shifted apart, or the first point would lie at the low extreme of every coordinate at once.
    shifts = (np.arange(dimensions) * 0.618 * points).astype(int)
    return ((strata[:, chosen[:dimensions]] + shifts) % points + 0.5) / points
