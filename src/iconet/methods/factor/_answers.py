"""The fitted mechanism's answers, for any number of rows, in its own units."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.sparse import csr_array
from scipy.special import ndtri, softmax

from iconet._arrays import Floats
from iconet.methods._lattice import lattice
from iconet.methods.factor import _mechanism
from iconet.methods.factor._blocks import BLOCK, in_blocks, single
from iconet.methods.factor._mechanism import Factor, Frame, Weights

SCENARIOS = 64  # On a lattice. Their error is small beside the fitted model's.


class Answerer:
    """Causes are [row, cause], and hidden states [row, the factor's point and offset and each noise, scenario]."""

    def __init__(self, frame: Frame, weights: Weights) -> None:
        mixed = weights.of_sums @ frame.basis.mixing.T
        self._basis, kept = frame.basis.narrowed(np.abs(mixed).sum(0) > 0)
        self._mixed, self.stored = csr_array(single(mixed[:, kept])), (frame.compiled, weights.compiled)
        self._nothing = jax.device_put(np.zeros((BLOCK, len(frame.floor), SCENARIOS), np.float32))
        shares = lattice(SCENARIOS, len(weights.terms))
        point = frame.grid[np.searchsorted(softmax(-(frame.grid**2) / 2).cumsum()[:-1], shares[:, 0])]
        #: The hidden states of someone with no outcome known, as one row.
        self.anyone = np.vstack([point, np.zeros(SCENARIOS), ndtri(shares[:, 1:].T)], dtype=np.float32)[None]

    def sums(self, causes: Floats) -> Floats:
        """[row, sum]. A dense product's last digits would depend on a row's place."""
        return (self._mixed @ self._basis.raw(single(causes).T)).T

    def abduce(self, causes: Floats, scores: Floats) -> list[Floats]:
        """The factor [row, 1, scenario], the hidden states, and the log evidence."""
        return in_blocks(partial(_abduce, *self.stored), self.sums(causes), scores)

    def outcomes(self, causes: Floats, hidden: Floats, *added: Floats) -> Floats:
        """[row, outcome, scenario], with anything `added` to the latent scores."""

        def of_block(summed: Floats, own: Floats, more: Floats | Array = self._nothing) -> tuple[Array]:
            return (_outcomes(*self.stored, summed, own, more),)

        return in_blocks(of_block, self.sums(causes), hidden, *added)[0]

    def loadings(self, causes: Floats) -> Floats:
        """The correlation of each latent score with the factor, given the causes: [row, outcome]."""
        return in_blocks(partial(_loadings, *self.stored), self.sums(causes))[0]


def _parts(hidden: Array) -> tuple[Factor, Array]:
    """The hidden states as the mechanism takes them."""
    return Factor(hidden[:, 0].T, hidden[:, 1].T), hidden[:, 2:].T


@jax.jit
def _abduce(frame: Frame, weights: Weights, summed: Array, scores: Array) -> tuple[Array, Array, Array]:
    at = _mechanism.rows(frame, weights, summed.T)
    shares = jnp.asarray(lattice(SCENARIOS, 1 + scores.shape[1]), jnp.float32)
    joint, offsets = _mechanism.posterior(frame, weights, at, scores.T)
    chances = jax.nn.softmax(joint, 0)
    below = jnp.cumsum(chances, 0)
    chosen = (below[:-1] < shares[:, :1, None]).sum(1)
    factor = Factor(jnp.asarray(frame.grid)[chosen], jnp.take_along_axis(offsets, chosen, 0))
    noise = _mechanism.own_noise(frame, weights, at, scores.T, factor, shares[:, 1:, None])
    hidden = jnp.concatenate([jnp.stack(factor, 1), noise], 1)
    reported = factor.point + factor.offset
    if len(weights.link) == scores.shape[1]:  # Nothing refines the grid, so a point stands for its whole cell.
        ahead = (jnp.take_along_axis(below, chosen, 0) - shares[:, :1]) / jnp.take_along_axis(chances, chosen, 0)
        reported += (1 - 2 * ahead.clip(0, 1)) * frame.width
    return reported.T[:, None], hidden.T, jax.nn.logsumexp(joint, 0)


@jax.jit
def _outcomes(frame: Frame, weights: Weights, summed: Array, hidden: Array, added: Array) -> Array:
    return _mechanism.outcomes(frame, weights, _mechanism.rows(frame, weights, summed.T), *_parts(hidden), added.T).T


@jax.jit
def _loadings(frame: Frame, weights: Weights, summed: Array) -> tuple[Array]:
    """0 if both the loading and the noise are tiny."""
    at = _mechanism.rows(frame, weights, summed.T)
    return ((at.coefficients[1] / jnp.sqrt((at.coefficients[1:] ** 2).sum(0) + at.spread**2 + 0.02**2)).T,)
