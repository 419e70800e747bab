"""A column's ends and reach, rounded wherever they would be the exact value of a few people.

Grids are 1, 2 or 5 times a power of ten, and count steps where the scale has steps, so they follow the column's units.
"""

import math
from collections.abc import Iterator

import numpy as np

from iconet._arrays import Floats
from iconet.study._thresholds import FEW_LEVELS, FEWEST, SMALLEST_CELL

TAIL = FEWEST + SMALLEST_CELL  # The lowest and highest scores that decide the results. The others only size the grid.
CELLS = 5  # Of the grid, at least, between the median and the value that is rounded.
FEWEST_STEPS = 5  # In a cell of the grid.
_SLACK = 1e-9  # For floating-point error, in cells or steps.


def rounded_ends(scores: Floats, step: float, open_above: bool = False) -> tuple[float, float]:
    """Ends that hold every score. One that many people sit on stays, as do those of a short scale.

    If `open_above`, a thin upper tail is taken to go on, by the distance from the FEWEST-th highest score to the top.

    >>> ages = np.r_[[18] * 20, 19:88]
    >>> rounded_ends(ages, 1), rounded_ends(ages, 1, open_above=True)
    ((18.0, 90.0), (18.0, 100.0))
    """
    order = np.sort(scores)
    lowest, highest = float(order[0]), float(order[-1])
    if step and round((highest - lowest) / step) < FEW_LEVELS:
        return lowest, highest
    low, high, origin = lowest, highest, _origin(lowest, step)
    if _is_rare(lowest, order):
        low = _next_on_grid(lowest, -1, next(_grids(lowest, order, step)), origin)
        if lowest >= 0:  # Answers that are never negative stay so.
            low = max(low, min(origin % step, lowest) if step else 0.0)
    if _is_rare(highest, order):
        beyond = highest + float(highest - order[-FEWEST]) if open_above else highest
        high = _next_on_grid(beyond, +1, next(_grids(highest, order, step)), origin)
    return low, high


def rounded_reach(order: Floats, step: float, level: float) -> tuple[float, float]:
    """A low and a high value that FEWEST of the sorted scores reach. `level` is any one of the scale's steps.

    >>> rounded_reach(np.r_[[18] * 20, 19:88], 1, 18)
    (18.0, 75.0)
    """
    origin, median = _origin(level, step), float(np.median(order))

    def inward(value: float, direction: int) -> float:
        if value == median or not _is_rare(value, order):
            return value
        # In a small sample a coarse grid would pass the median, and the two values might then change places.
        rounded = (_next_on_grid(value, direction, grid, origin) for grid in _grids(value, order, step))
        return next((each for each in rounded if direction * (median - each) > 0), value)

    return inward(float(order[FEWEST - 1]), +1), inward(float(order[-FEWEST]), -1)


def _is_rare(value: float, scores: Floats) -> bool:
    return int(np.count_nonzero(scores == value)) < SMALLEST_CELL


def _origin(level: float, step: float) -> float:
    """The point nearest to 0 that lies a whole number of steps from this level."""
    origin = math.remainder(level, step) if step else 0.0
    return origin if abs(origin) > _SLACK * step else 0.0


def _grids(value: float, scores: Floats, step: float) -> Iterator[float]:
    """The spacing of a coarse grid for this value, and then of ever finer ones."""
    lower, median, upper = np.quantile(scores, [0.25, 0.5, 0.75]).tolist()
    widest = max(abs(value - median), upper - lower) / CELLS
    widest = (max(widest / step, FEWEST_STEPS) if step else widest) * (1 + _SLACK)
    first = math.floor(math.log10(widest))
    for power in range(first, -1 if step else first - np.finfo(float).precision, -1):
        yield from (digit * 10.0**power * (step or 1) for digit in (5, 2, 1) if digit * 10.0**power <= widest)


def _next_on_grid(value: float, direction: int, grid: float, origin: float) -> float:
    """The first point of the grid above (+1) or below (−1) the value. A value that lies on the grid moves too."""
    cells = direction * (math.floor(direction * (value - origin) / grid + _SLACK) + 1)
    return float(f"{origin + cells * grid:.15g}")  # So that 3 × 0.1 is 0.3.
