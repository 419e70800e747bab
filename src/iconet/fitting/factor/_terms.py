"""The terms of a model, and the linear map from their coefficients to its parameters.

A term adds its coefficient, times a feature of the causes, to a target: one latent score's predictor, the same
predictor of them all, a hidden unit's input, or a parameter that does not depend on the causes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Bools, Floats, Ints
from iconet.fitting.factor._faint_noise import OwnNoise
from iconet.fitting.factor._features import Features
from iconet.fitting.factor._heredity import Heredity
from iconet.fitting.factor._hidden_units import HiddenUnits
from iconet.model._kinds import Kind
from iconet.model._parameters import Parameters


class Batch(NamedTuple):
    """Terms of one sort, whose share of non-zero coefficients and typical size are learnt from them all."""

    kind: Kind
    members: Ints
    is_usual: bool  # whether an analyst would think of it, as of a square or a product, and so it is more likely
    is_last_resort: bool  # Hidden units, and terms of the noise, can pass for almost any other misfit.


@dataclass(frozen=True)
class Terms:
    """Arrays are [term], unless they say otherwise."""

    features: Features
    base: Parameters  # at coefficients of 0
    targets: csr_array  # [target, each entry of the parameters but for their last axis]
    target: Ints
    feature: Ints
    start: Floats  # the coefficients at which fitting starts
    normal_variance: Floats  # of the terms that have a plain normal prior, and else 0
    batches: list[Batch]  # of the terms that have a spike and a slab
    heredity: Heredity
    can_change: Bools  # whether its feature involves a cause that is not merely adjusted for
    kurtosis: Floats  # of its feature
    noise: OwnNoise
    units: HiddenUnits

    @cached_property
    def group(self) -> Ints:
        """Members of a group are in or out together."""
        return np.unique(
            self.target * len(self.features.group) + self.features.group[self.feature], return_inverse=True
        )[1]

    def change(self, coefficients: Floats) -> Parameters:
        """What these coefficients add to the parameters."""
        used = np.flatnonzero(coefficients)
        shape = self.targets.shape[0], len(self.features.shape)
        table = csr_array((coefficients[used], (self.target[used], self.feature[used])), shape)
        entries, parts, done = (self.targets.T @ table @ self.features.mixing).toarray(), [], 0
        for part in self.base.parts():
            rows = slice(done, done := done + part[..., 0].size)
            parts.append(entries[rows, : part.shape[-1]].reshape(part.shape))
        return Parameters.of_parts(parts)

    def parameters(self, coefficients: Floats) -> Parameters:
        return Parameters.of_parts(list(map(np.add, self.base.parts(), self.change(coefficients).parts())))
