"""The standard normal distribution on an interval, safe far into the tails, and a skewed version of it."""

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import erfc, ndtri

_DEEPEST = 9.0  # SDs out to which single precision still holds the tail's mass and its gradient.


def _in_lower_tail(low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The interval mirrored to the lower tail and moved within reach: the mass below each end, and how far it moved."""
    start, end = jnp.minimum(low, -high), jnp.minimum(high, -low)
    moved = jnp.maximum(-_DEEPEST - end, 0)
    return erfc(-(start + moved) * 0.5**0.5) / 2, erfc(-(end + moved) * 0.5**0.5) / 2, moved


def log_mass(low: Array, high: Array) -> Array:
    """log P(low < Z < high)."""
    below, upto, moved = _in_lower_tail(low, high)
    return jnp.log(jnp.maximum(upto - below, 1e-6 * upto)) - moved * (_DEEPEST + moved / 2)


def quantile_within(low: Array, high: Array, share: Array) -> Array:
    """The point with this share of the interval's mass below it."""
    below, upto, moved = _in_lower_tail(low, high)
    mirrored = low > -high
    point = ndtri(below + jnp.where(mirrored, 1 - share, share) * (upto - below)) - moved
    return jnp.where(mirrored, -point, point).clip(low, high)


def _sinh_arcsinh(values: Array, power: Array, shift: Array) -> tuple[Array, Array]:
    """sinh(power × arcsinh(values) − shift) and its slope, written with the functions that XLA runs fastest."""
    root = jnp.sqrt(1 + values**2)
    sign = jnp.where(values < 0, -1, 1)
    grown = jnp.exp(power * sign * jnp.log(sign * values + root) - shift)
    return (grown - 1 / grown) / 2, power * (grown + 1 / grown) / (2 * root)


def _skew_and_tail(shape: Array) -> tuple[Array, Array]:
    """Bounded, so that the noise stays single-peaked. Zeros give the normal distribution."""
    return 1.2 * jnp.tanh(shape[0]), jnp.exp(jnp.tanh(shape[1]))


def unskewed(noise: Array, shape: Array) -> tuple[Array, Array]:
    """Standard normal values at the same quantiles as this noise, and the slope of that map, which is 1 at 0.

    The noise has Jones and Pewsey's sinh-arcsinh distribution, with median 0.
    """
    skew, tail = _skew_and_tail(shape)
    bent, slope = _sinh_arcsinh(noise, tail, skew)
    unit = 1 / (tail * jnp.cosh(skew))
    return (bent + jnp.sinh(skew)) * unit, slope * unit


def skewed(normal: Array, shape: Array) -> Array:
    """The noise at the same quantile as these standard normal values."""
    skew, tail = _skew_and_tail(shape)
    return _sinh_arcsinh(normal * tail * jnp.cosh(skew) - jnp.sinh(skew), 1 / tail, -skew / tail)[0]
