"""The hidden units between rounds. A unit is in use while its direction has a prior, and idle otherwise."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints

HIDDEN_UNITS = 8


class HiddenUnits(NamedTuple):
    """The positions of their terms."""

    inputs: Ints  # [unit, input]: its direction
    outputs: Ints  # [unit, use]

    def in_use(self, variance: Floats) -> Bools:
        return variance[self.inputs[:, 0]] > 0

    def redrawn(self, coefficients: Floats, variance: Floats, rng: np.random.Generator) -> Floats:
        """The coefficients, with a new direction from the prior for each idle unit to try."""
        coefficients, idle = coefficients.copy(), self.inputs[~self.in_use(variance)]
        coefficients[idle] = rng.normal(0, np.sqrt(self._input_variance), idle.shape)
        return coefficients

    def only(self, in_use: Bools, variance: Floats) -> Floats:
        """The prior variances, with these units in use and the others idle."""
        variance = variance.copy()
        variance[self.outputs[~in_use]], variance[self.inputs] = 0, self._input_variance * in_use[:, None]
        return variance

    def log_costs(self, coefficients: Floats, variance: Floats) -> Floats:
        """A direction was fitted to make its unit look good, so the unit's main use pays 1 for each input (AIC)."""
        costs, main = np.zeros(len(coefficients)), np.abs(coefficients[self.outputs]).argmax(1)
        costs[self.outputs[np.arange(len(main)), main]] = self.in_use(variance) * self.inputs.shape[1]
        return costs

    @property
    def _input_variance(self) -> float:
        """So that a direction's index has a variance near 2, and reaches well into the bends of tanh."""
        return 2 / self.inputs.shape[1]
