"""Ordinal and censored scores: an ordered probit, whose thresholds lie on a rising, piecewise linear link."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.model._namespace import Array, namespace
from iconet.model._normal import FAR, log_mass, quantile_within


class Interval(NamedTuple):
    """The noise lies between `low` and `high`."""

    low: Array
    high: Array

    def exact(self) -> None:
        return None

    def log_masses(self, shift: Array) -> Array:
        return log_mass(self.low - shift, self.high - shift)

    def log_likelihood(self, shift: Array) -> Array:
        return self.log_masses(shift).sum(-2)

    def noise(self, shift: Floats, uniform: Floats) -> Floats:
        return quantile_within(self.low - shift, self.high - shift, uniform)


class Ordinal(NamedTuple):
    """The score is y where h(y − step/2) < z < h(y + step/2), and the lowest and highest level are open.

    The link is h(y) = Σ_p exp(shape_p) × (r_p(y) − mean r_p), where the ramp r_p rises with y between two knots.
    A continuous score with a floor or a ceiling is one with very small steps.
    """

    outcomes: Ints
    knots: Floats  # [piece + 1, outcome, 1]. Pieces that an outcome does not need have no width.
    ramp_means: Floats  # [piece, outcome, 1], which centre the latent score
    step: Floats  # [outcome, 1]
    lowest: Floats  # [outcome, 1]
    highest: Floats  # [outcome, 1]

    @property
    def owners(self) -> Ints:
        return self.outcomes

    def encode(self, outcomes: Floats) -> Floats:
        return outcomes[self.outcomes].clip(self.lowest, self.highest)

    def decode(self, scores: Floats) -> Floats:
        return scores

    def link(self, shape: Array, values: Array) -> Array:
        """h(values), [..., outcome, row]."""
        xp = namespace(shape, values)
        ramps = xp.clip(values[..., None, :, :] - self.knots[:-1], 0, self.knots[1:] - self.knots[:-1])
        return (xp.exp(shape) * (ramps - self.ramp_means)).sum(-3)

    def observe(self, shape: Array, scores: Array, centre: Array, spread: Array) -> Interval:
        xp = namespace(shape, centre)
        missing, known = xp.isnan(scores), xp.nan_to_num(scores)
        below, above = known - self.step / 2, known + self.step / 2
        low = xp.where(missing | (below < self.lowest), -FAR, self.link(shape, below))
        high = xp.where(missing | (above > self.highest), FAR, self.link(shape, above))
        return Interval((low - centre) * (1 / spread), (high - centre) * (1 / spread))

    def scores(self, shape: Floats, centre: Floats, spread: Floats, noise: Floats) -> Floats:
        scores, thresholds = centre + spread * noise, self.link(shape, self.knots)
        in_steps = (self.knots - self.lowest) / self.step
        for k in range(len(self.outcomes)):
            scores[..., k, :] = np.interp(scores[..., k, :].T, thresholds[:, k, 0], in_steps[:, k, 0]).T
        return (self.lowest + scores.round() * self.step).clip(self.lowest, self.highest)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "outcomes": self.outcomes,
            "knots": self.knots,
            "ramp_means": self.ramp_means,
            "step": self.step,
            "lowest": self.lowest,
            "highest": self.highest,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Ordinal":
        return cls(*(arrays[name] for name in ("outcomes", "knots", "ramp_means", "step", "lowest", "highest")))
