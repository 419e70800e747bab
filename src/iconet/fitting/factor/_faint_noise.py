"""Continuous outcomes that the causes and the factor explain almost wholly, as in the paper's worlds."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet.model._likelihood import Structure
from iconet.model._parameters import LOG_SPREAD_RANGE

FAINT = 0.1  # Noise of fewer SDs than this is mostly misfit, so its shape and size are not modelled.
# A continuous outcome's least spread falls by this factor each round, down to the last value. One that started there
# would let a single outcome capture the factor before the terms that explain it are in.
ANNEALING, LAST_LEAST_SPREAD = 0.25, 0.001


class OwnNoise(NamedTuple):
    spreads: Ints  # the terms that are the constants of the log spreads, for the latent scores that have one
    is_continuous: Bools  # [latent score]

    def is_faint(self, coefficients: Floats) -> bool:
        return self._is_below(coefficients, FAINT)

    def is_explained(self, structure: Structure, coefficients: Floats) -> bool:
        """Whether none is left above the least spread, even as the next round will lower that."""
        return self._is_below(coefficients, structure.least_spread[:, 0] * ANNEALING)

    def is_gone(self, structure: Structure, coefficients: Floats) -> bool:
        """Whether the whole spread is under twice the last least spread."""
        return self._is_below(coefficients, 2 * LAST_LEAST_SPREAD - structure.least_spread[:, 0])

    def annealed(self, structure: Structure, coefficients: Floats) -> tuple[Structure, Floats]:
        """With a lower least spread, and the whole spread as it was."""
        least, coefficients = structure.least_spread, coefficients.copy()
        lower = np.where(self.is_continuous[:, None], np.maximum(least * ANNEALING, LAST_LEAST_SPREAD), least)
        coefficients[self.spreads] = np.log(self._above_least(coefficients) + (least - lower)[: len(self.spreads), 0])
        return structure._replace(least_spread=lower), coefficients

    def _is_below(self, coefficients: Floats, limit: Floats | float) -> bool:
        return bool(self.is_continuous.all() and (self._above_least(coefficients) < limit).all())

    def _above_least(self, coefficients: Floats) -> Floats:
        return np.exp(coefficients[self.spreads].clip(*LOG_SPREAD_RANGE))
