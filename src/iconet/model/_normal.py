"""The standard normal distribution on an interval, safe far into the tails.

The difference of two `log_ndtr` would do the same, but under JAX it evaluates every branch of that function for every
element, and a fit spends most of its time here.
"""

from iconet.model._namespace import Array, namespace, special

FAR = 1e6  # Stands for the open end of an interval, since infinity has no gradient.
_DEEPEST = 9.0  # SDs out to which single precision still holds a tail's mass and its gradient.


def log_mass(low: Array, high: Array) -> Array:
    """log P(low < Z < high)."""
    xp, (below, up_to, moved) = namespace(low, high), _in_lower_tail(low, high)
    return xp.log(xp.maximum(up_to - below, 1e-6 * up_to)) - moved * (_DEEPEST + moved / 2)


def quantile_within(low: Array, high: Array, share: Array) -> Array:
    """The point with this share of the interval's mass below it."""
    xp, (below, up_to, moved) = namespace(low, high), _in_lower_tail(low, high)
    mirrored = low > -high
    point = special(below).ndtri(below + xp.where(mirrored, 1 - share, share) * (up_to - below)) - moved
    return xp.clip(xp.where(mirrored, -point, point), low, high)


def _in_lower_tail(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The interval mirrored to the lower tail and moved within reach: the mass below each end, and how far it moved."""
    xp = namespace(low, high)
    start, end = xp.minimum(low, -high), xp.minimum(high, -low)
    moved, erfc = xp.maximum(-_DEEPEST - end, 0), special(end).erfc
    return erfc(-(start + moved) * 0.5**0.5) / 2, erfc(-(end + moved) * 0.5**0.5) / 2, moved
