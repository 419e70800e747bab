"""Counts with a spike at zero: the zero-inflated ordered probit of Harris and Zhao (2007)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.model._namespace import Array, namespace
from iconet.model._normal import FAR, log_mass, quantile_within
from iconet.model.families._ordinal import Interval, Ordinal


class TwoPart(NamedTuple):
    """The gate is open and the amount's noise lies in its interval; or else, if `may_be_shut`, the gate is shut."""

    amount: Interval
    threshold: Array  # above which the gate's noise opens it
    may_be_shut: Array  # The count is 0 or missing.

    def exact(self) -> None:
        return None

    def log_likelihood(self, shift: Array) -> Array:
        if_open, if_shut = self._log_chances(shift)
        xp = namespace(if_open)
        return xp.where(self.may_be_shut, xp.logaddexp(if_open, if_shut), if_open).sum(-2)

    def noise(self, shift: Floats, uniform: Floats) -> Floats:
        (of_amount, of_gate), (for_amount, for_gate) = _halves(shift), _halves(uniform)
        if_open, if_shut = self._log_chances(shift)
        shut = np.exp(if_shut - np.logaddexp(if_open, if_shut)) * self.may_be_shut
        is_shut, threshold = for_gate < shut, self.threshold - of_gate
        within = np.where(is_shut, for_gate, for_gate - shut) / np.where(is_shut, shut, 1 - shut)
        gate = quantile_within(np.where(is_shut, -FAR, threshold), np.where(is_shut, threshold, FAR), within)
        # Behind a shut gate, the amount could be anything.
        amount = Interval(np.where(is_shut, -FAR, self.amount.low), np.where(is_shut, FAR, self.amount.high))
        return np.concatenate([amount.noise(of_amount, for_amount), gate], -2)

    def _log_chances(self, shift: Array) -> tuple[Array, Array]:
        of_amount, of_gate = _halves(shift)
        threshold = self.threshold - of_gate
        return log_mass(threshold, FAR) + self.amount.log_masses(of_amount), log_mass(-FAR, threshold)


class ZeroInflated(NamedTuple):
    """y = amount × 1(gate > 0), for an ordinal amount, which can be 0 too.

    Each outcome has two latent scores: the amounts come first, and then the gates.
    """

    amount: Ordinal

    @property
    def outcomes(self) -> Ints:
        return self.amount.outcomes

    @property
    def owners(self) -> Ints:
        return namespace(self.outcomes).tile(self.outcomes, 2)

    def encode(self, outcomes: Floats) -> Floats:
        return self.amount.encode(outcomes)

    def decode(self, scores: Floats) -> Floats:
        return scores

    def observe(self, shape: Array, scores: Array, centre: Array, spread: Array) -> TwoPart:
        (amount_centre, gate_centre), (amount_spread, gate_spread) = _halves(centre), _halves(spread)
        amount = self.amount.observe(shape, scores, amount_centre, amount_spread)
        return TwoPart(amount, -gate_centre / gate_spread, ~(scores > self.amount.step / 2))

    def scores(self, shape: Floats, centre: Floats, spread: Floats, noise: Floats) -> Floats:
        of_amount, (gate_centre, gate_spread, gate_noise) = zip(*map(_halves, (centre, spread, noise)), strict=True)
        return self.amount.scores(shape, *of_amount) * (gate_centre + gate_spread * gate_noise > 0)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.amount.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "ZeroInflated":
        return cls(Ordinal.from_arrays(arrays))


def _halves(values: Array) -> tuple[Array, Array]:
    """The amounts' and the gates'. A single number holds for both."""
    return tuple(namespace(values).split(values, 2, -2)) if np.ndim(values) else (values, values)
