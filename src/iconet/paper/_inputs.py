"""From the study's units to the networks' inputs and targets, and back. The paper says little of this."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet.model import Sample

# Scores fill [0, 1] but for this much at each end. At 0 itself, the L1 loss would drive the sigmoid of a floor-heavy
# score so far out that it never learns again.
MARGIN = 0.05


class Inputs(NamedTuple):
    """One input for each ordered cause, and one for each level of a nominal cause."""

    cause: Ints  # [input]
    level: Floats  # [input]: the nominal level that it stands for, else NaN
    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, sample: Sample) -> "Inputs":
        levels = [np.arange(scale.levels) if scale.nominal else [np.nan] for scale in sample.cause_scales]
        cause = np.repeat(np.arange(len(levels)), [len(each) for each in levels])
        plain = cls(cause, np.concatenate(levels), np.zeros(len(cause)), np.ones(len(cause)))
        values = plain.of(sample.causes)
        return plain._replace(centre=values.mean(0), spread=np.where(np.isnan(plain.level), values.std(0), 1))

    def of(self, causes: Floats) -> Floats:
        values = causes[:, self.cause]
        return (np.where(np.isnan(self.level), values, values == self.level) - self.centre) / self.spread


class Targets(NamedTuple):
    """For each outcome, the score at which a network gives 0, and the points that it takes to reach 1."""

    zero: Floats
    unit: Floats

    @classmethod
    def fit(cls, outcomes: Floats, sigmoid: Bools | bool) -> "Targets":
        """A linear unit gets standardised scores."""
        unit = np.ptp(outcomes, axis=0) / (1 - 2 * MARGIN)
        zero = outcomes.min(0) - MARGIN * unit
        return cls(np.where(sigmoid, zero, outcomes.mean(0)), np.where(sigmoid, unit, outcomes.std(0)))

    def of(self, outcomes: Floats) -> Floats:
        return (outcomes - self.zero) / self.unit

    def scores(self, values: Floats) -> Floats:
        return values * self.unit + self.zero
