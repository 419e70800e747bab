"""The standard normal distribution on an interval, safe far into the tails."""

import numpy as np
from scipy.special import ndtr, ndtri

from iconet._arrays import Floats
from iconet.model._namespace import Array, namespace, special

FAR = 1e6  # Stands for the open end of an interval, since infinity has no gradient.
_DEEPEST = 30.0  # SDs out to which double precision holds a tail's mass.


def log_mass(low: Array, high: Array) -> Array:
    """log P(low < Z < high)."""
    xp, (start, end) = namespace(low, high), _in_lower_tail(low, high)
    below, up_to = special(start).log_ndtr(start), special(end).log_ndtr(end)
    return up_to + xp.log(-xp.expm1(xp.minimum(below - up_to, -1e-6)))


def quantile_within(low: Floats, high: Floats, share: Floats) -> Floats:
    """The point with this share of the interval's mass below it."""
    (start, end), mirrored = _in_lower_tail(low, high), low > -high
    below, up_to = ndtr(start), ndtr(end)
    point = ndtri(below + np.where(mirrored, 1 - share, share) * (up_to - below))
    point = np.where(end < -_DEEPEST, end, point)
    return np.clip(np.where(mirrored, -point, point), low, high)


def _in_lower_tail(low: Array, high: Array) -> tuple[Array, Array]:
    """The interval or its mirror image, whichever lies lower, since masses keep their digits there."""
    xp = namespace(low, high)
    return xp.minimum(low, -high), xp.minimum(high, -low)
