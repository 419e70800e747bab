"""What the sample leaves unknown about the weights, as one draw from their posterior for each scenario."""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from scipy.sparse import csr_array

from iconet._arrays import Floats, Ints
from iconet.methods.factor import _mechanism
from iconet.methods.factor._answers import Answerer
from iconet.methods.factor._blocks import BLOCK, blocks, filled, single
from iconet.methods.factor._mechanism import Frame, Weights


class Doubt(NamedTuple):
    positions: Ints  # among the flat weights
    draws: Floats  # [scenario, position]: distances from the fitted weights

    @classmethod
    def drawn(cls, positions: Ints, root: Floats, scenarios: int, rng: np.random.Generator) -> "Doubt":
        normal = rng.normal(size=(scenarios, len(root)))
        return cls(positions, ((normal - normal.mean(0)) / normal.std(0)) @ root)


class Wobble:
    """How far each scenario's draw moves its latent scores.

    To first order, as the posterior itself is: the draws of a ridge's weights would otherwise not cancel.
    """

    def __init__(self, doubt: Doubt, frame: Frame, weights: Weights, answerer: Answerer) -> None:
        sums, features = weights.of_sums.shape
        at, (bends, outcomes, heads, _) = weights.holding(np.arange(len(weights.flat()))), weights.bends.shape
        # A weight's slope is its feature times that of its source, which is a sum or a bend.
        source, feature = np.divmod(np.arange(len(weights.flat())), features)
        source[at.bends], feature[at.bends] = sums + np.arange(bends)[:, None, None, None], 0
        used, feature[doubt.positions] = np.unique(feature[doubt.positions], return_inverse=True)
        self._basis, kept = frame.basis.narrowed(np.abs(frame.basis.mixing[:, used]).sum(1) > 0)
        self._answerer, self._mixing = answerer, csr_array(single(frame.basis.mixing[np.ix_(kept, used)].T))
        # Most heads hang on few weights, and any sums will show which.
        probe = _slopes(*answerer.stored, np.random.default_rng(0).standard_normal((BLOCK, sums), np.float32))
        reaches, self._heads = np.any(np.asarray(probe), -1), []
        for h, k in np.ndindex(heads, outcomes):
            able = np.r_[np.flatnonzero(np.repeat(reaches[h, k, :sums], features)), at.bends[:, k, h, 0]]
            if (own := np.isin(doubt.positions, able)).any():
                positions = doubt.positions[own]
                self._heads.append((h, k, source[positions], feature[positions], doubt.draws[:, own].T))

    def __call__(self, causes: Floats, hidden: Floats) -> Floats:
        """[row, outcome, scenario]."""
        moved, summed = np.zeros_like(hidden[:, 2:], order="C"), self._answerer.sums(causes)
        features = self._mixing @ self._basis.raw(single(causes).T)
        for at in blocks(len(causes)):
            states = hidden[at]
            slopes = np.asarray(_slopes(*self._answerer.stored, filled(summed[at])))[..., : len(states)]
            powers = _mechanism.hermite(states[:, 0] + states[:, 1], len(slopes) - 1)
            for h, k, sources, own, draws in self._heads:
                # In double precision, whose rounding hides that the last digits depend on a row's place.
                head = np.multiply(slopes[h, k, sources], features[own, at], dtype=float).T @ draws
                moved[at, k] += (powers[h] if h < len(powers) else states[:, 2 + k]) * head.astype(np.float32)
        return moved


@jax.jit
def _slopes(frame: Frame, weights: Weights, summed: Array) -> Array:
    return _mechanism.slopes(frame, weights, summed.T)
