"""A number for each outcome with its errors, which stay right through sums, differences and ratios."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from iconet._arrays import Floats


@dataclass(frozen=True)
class Estimate:
    value: Floats  # [outcome]
    #: For each kind of error, [source, outcome]: independent standard errors. Estimates that share a kind share them.
    errors: dict[str, Floats] = field(default_factory=dict)

    def __add__(self, other: "Estimate") -> "Estimate":
        shared = {kind: errors + other.errors[kind] for kind, errors in self.errors.items() if kind in other.errors}
        return Estimate(self.value + other.value, self.errors | other.errors | shared)

    def __mul__(self, factor: Any) -> "Estimate":
        return Estimate(self.value * factor, {kind: errors * factor for kind, errors in self.errors.items()})

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other * -1

    def log(self) -> "Estimate":
        """NaN where the value is not above 0."""
        value = np.where(self.value > 0, self.value, np.nan)
        return Estimate(np.log(value), (self * (1 / value)).errors)

    def with_interval(self, level: float, degrees_of_freedom: float) -> Floats:
        """[value, low, high; outcome]. NaN degrees of freedom give no interval."""
        variance = sum(((errors**2).sum(0) for errors in self.errors.values()), 0 * self.value)
        reach = stdtrit(degrees_of_freedom, (1 + level) / 2) * np.sqrt(variance)
        return np.array([self.value, self.value - reach, self.value + reach])


ZERO = Estimate(np.zeros(1))
