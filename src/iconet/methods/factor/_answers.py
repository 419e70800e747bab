"""The fitted mechanism's compiled answers."""

import jax
import jax.numpy as jnp
from jax import Array

from iconet.methods._lattice import lattice
from iconet.methods.factor import _mechanism
from iconet.methods.factor._mechanism import Factor, Frame, Weights

SCENARIOS = 64  # On a lattice. Their error is small beside the fitted model's.


@jax.jit
def abduce(frame: Frame, weights: Weights, causes: Array, scores: Array) -> tuple[Array, Array, Array]:
    """The factor [row, 1, scenario]; its point, offset and the noise [row, 2 + outcome, scenario]; log evidence."""
    at, shares = _at(frame, weights, causes), jnp.asarray(lattice(SCENARIOS, 1 + scores.shape[1]), jnp.float32)
    joint, offsets = _mechanism.posterior(frame, weights, at, scores.T)
    below = jnp.cumsum(jax.nn.softmax(joint, 0), 0)[:-1]
    chosen = (below < shares[:, :1, None]).sum(1)
    factor = Factor(jnp.asarray(frame.grid)[chosen], jnp.take_along_axis(offsets, chosen, 0))
    noise = _mechanism.own_noise(frame, weights, at, scores.T, factor, shares[:, 1:, None])
    hidden = jnp.concatenate([jnp.stack(factor, 1), noise], 1)
    return (factor.point + factor.offset).T[:, None], hidden.T, jax.nn.logsumexp(joint, 0)


@jax.jit
def outcomes(frame: Frame, weights: Weights, causes: Array, hidden: Array) -> tuple[Array]:
    """[row, outcome, scenario]."""
    factor, noise = Factor(hidden[:, 0].T, hidden[:, 1].T), hidden[:, 2:].T
    return (_mechanism.outcomes(frame, weights, _at(frame, weights, causes), factor, noise).T,)


@jax.jit
def loadings(frame: Frame, weights: Weights, causes: Array) -> tuple[Array]:
    """The correlation of each latent score with the factor, given the causes: [row, outcome]. 0 if both are tiny."""
    at = _at(frame, weights, causes)
    return ((at.coefficients[1] / jnp.sqrt((at.coefficients[1:] ** 2).sum(0) + at.spread**2 + 0.02**2)).T,)


def _at(frame: Frame, weights: Weights, causes: Array) -> _mechanism.Rows:
    return _mechanism.rows(frame, weights, _mechanism.sums(frame, weights, causes.T))
