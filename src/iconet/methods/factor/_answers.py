"""The fitted mechanism's compiled answers."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtri, softmax

from iconet._arrays import Floats
from iconet.methods._lattice import lattice
from iconet.methods.factor import _doubt, _mechanism
from iconet.methods.factor._doubt import Directions
from iconet.methods.factor._mechanism import Factor, Frame, Weights

SCENARIOS = 64  # On a lattice. Their error is small beside the fitted model's.


def anyone(frame: Frame, weights: Weights) -> Floats:
    """The hidden states of someone with no outcome known, [2 + outcome, scenario]."""
    shares, grid = lattice(SCENARIOS, len(weights.terms)), np.asarray(frame.grid)
    point = grid[np.searchsorted(softmax(-(grid**2) / 2).cumsum()[:-1], shares[:, 0])]
    return np.vstack([point, np.zeros(SCENARIOS), ndtri(shares[:, 1:].T)], dtype=np.float32)


@jax.jit
def abduce(frame: Frame, weights: Weights, causes: Array, scores: Array) -> tuple[Array, Array, Array]:
    """The factor [row, 1, scenario]; its point, offset and the noise [row, 2 + outcome, scenario]; log evidence."""
    at, shares = _at(frame, weights, causes), jnp.asarray(lattice(SCENARIOS, 1 + scores.shape[1]), jnp.float32)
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
def outcomes(frame: Frame, weights: Weights, causes: Array, hidden: Array) -> tuple[Array]:
    """[row, outcome, scenario]."""
    return (_mechanism.outcomes(frame, weights, _at(frame, weights, causes), *_parts(hidden)).T,)


@jax.jit
def wobble(frame: Frame, weights: Weights, directions: Directions, causes: Array, hidden: Array) -> tuple[Array]:
    """[row, outcome, scenario]."""
    return (_doubt.wobble(frame, weights, directions, causes.T, *_parts(hidden)).T,)


@jax.jit
def doubted_outcomes(
    frame: Frame, weights: Weights, directions: Directions, causes: Array, hidden: Array, before: Array
) -> tuple[Array]:
    """Each draw of the weights starts from the person's own scores, so its wobble counts from that `before`.

    The first entry of `before` is how many times the draw counts.
    """
    added = before[:, :1].T * (_doubt.wobble(frame, weights, directions, causes.T, *_parts(hidden)) - before[:, 1:].T)
    return (_mechanism.outcomes(frame, weights, _at(frame, weights, causes), *_parts(hidden), added).T,)


@jax.jit
def loadings(frame: Frame, weights: Weights, causes: Array) -> tuple[Array]:
    """The correlation of each latent score with the factor, given the causes: [row, outcome]. 0 if both are tiny."""
    at = _at(frame, weights, causes)
    return ((at.coefficients[1] / jnp.sqrt((at.coefficients[1:] ** 2).sum(0) + at.spread**2 + 0.02**2)).T,)


def _parts(hidden: Array) -> tuple[Factor, Array]:
    return Factor(hidden[:, 0].T, hidden[:, 1].T), hidden[:, 2:].T


def _at(frame: Frame, weights: Weights, causes: Array) -> _mechanism.Rows:
    return _mechanism.rows(frame, weights, _mechanism.sums(frame, weights, causes.T))
