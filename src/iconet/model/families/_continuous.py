"""Continuous scores: y or log y is the latent score, whose noise may be skewed or heavy-tailed."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Bools, Floats, Ints
from iconet.model._namespace import Array, namespace

FREEDOM = 50.0  # The likelihood has the tails of Student's t with about this many degrees, so no one row can bend it.
_FURTHEST = 1e4  # In SDs. A score further out would overflow single precision.


class Point(NamedTuple):
    """The noise is `value`."""

    value: Array
    log_jacobian: Array  # of the map from the score to the noise
    seen: Array

    def exact(self) -> tuple[Array, Array]:
        return self.value, self.seen

    def log_likelihood(self, shift: Array) -> Array:
        xp = namespace(self.value)
        log_density = -FREEDOM / 2 * xp.log1p((self.value - shift) ** 2 / FREEDOM)
        return ((log_density + self.log_jacobian) * self.seen).sum(-2)

    def noise(self, shift: Floats, uniform: Floats) -> Floats:
        return np.where(self.seen, self.value - shift, ndtri(uniform))


class Continuous(NamedTuple):
    """The noise has the sinh-arcsinh distribution of Jones and Pewsey (2009), moved to a median of 0.

    Its `shape` is the skewness and the tail weight. Zeros give the normal distribution.
    """

    outcomes: Ints
    logged: Bools  # [outcome, 1]
    location: Floats  # [outcome, 1]: the mean of y or log y
    scale: Floats  # [outcome, 1]: and its standard deviation

    @property
    def owners(self) -> Ints:
        return self.outcomes

    def encode(self, outcomes: Floats) -> Floats:
        own = outcomes[self.outcomes]
        own = np.where(self.logged, np.log(own.clip(1e-30)), own)
        return ((own - self.location) / self.scale).clip(-_FURTHEST, _FURTHEST)

    def decode(self, scores: Floats) -> Floats:
        # Rounding to single precision hides the last digits, which depend on the number of rows.
        own = scores.astype(np.float32) * self.scale + self.location
        return np.exp(own.clip(None, 300), out=own, where=self.logged) if self.logged.any() else own

    def observe(self, shape: Array, scores: Array, centre: Array, spread: Array) -> Point:
        xp, (skew, tail) = namespace(shape, centre), _bounded(shape)
        seen = ~xp.isnan(scores)
        bent, slope = _sinh_arcsinh((xp.nan_to_num(scores) - centre) * (seen / spread), tail, skew)
        unit = 1 / (tail * xp.cosh(skew))  # The map's slope at the median is then 1.
        return Point((bent + xp.sinh(skew)) * unit, xp.log(slope * (unit / spread)), seen)

    def scores(self, shape: Floats, centre: Floats, spread: Floats, noise: Floats) -> Floats:
        skew, tail = _bounded(shape)
        bent = noise * (tail * np.cosh(skew)) - np.sinh(skew)
        return centre + spread * _sinh_arcsinh(bent, 1 / tail, -skew / tail)[0]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"outcomes": self.outcomes, "logged": self.logged, "location": self.location, "scale": self.scale}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Continuous":
        return cls(arrays["outcomes"], arrays["logged"], arrays["location"], arrays["scale"])


def _bounded(shape: Array) -> tuple[Array, Array]:
    """The skewness and the tail weight, within bounds that keep the density to one peak."""
    xp = namespace(shape)
    return 1.2 * xp.tanh(shape[0]), xp.exp(xp.tanh(shape[1]))


def _sinh_arcsinh(values: Array, power: Array, shift: Array) -> tuple[Array, Array]:
    """sinh(power × arcsinh(values) − shift) and its slope, through exp and log, which run fastest."""
    xp = namespace(values, power)
    root, sign = xp.sqrt(1 + values**2), xp.where(values < 0, -1, 1)
    grown = xp.exp(power * sign * xp.log(sign * values + root) - shift)
    return (grown - 1 / grown) / 2, power * (grown + 1 / grown) / (2 * root)
