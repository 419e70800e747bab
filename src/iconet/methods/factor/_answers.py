"""The fitted mechanism's compiled answers, computed in blocks of one size."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from iconet._arrays import Floats
from iconet.methods._lattice import lattice
from iconet.methods.factor import _mechanism
from iconet.methods.factor._mechanism import Factor, Frame, Weights

SCENARIOS = 64  # On a lattice. Their error is small beside the fitted model's.
HUGE = 1e12  # Larger numbers would overflow single precision once squared.
BLOCK = 256  # XLA's last digits depend on an array's size, so other rows would otherwise change a person's answer.


def in_blocks(
    function: Callable[..., tuple[Array, ...]], frame: Frame, weights: Weights, *tables: Floats
) -> list[Floats]:
    rows, spare = len(tables[0]), -len(tables[0]) % BLOCK
    padded = [
        np.pad(table.clip(-HUGE, HUGE).astype(np.float32), [(0, spare)] + [(0, 0)] * (table.ndim - 1))
        for table in tables
    ]
    parts = [function(frame, weights, *(a[at : at + BLOCK] for a in padded)) for at in range(0, rows, BLOCK)]
    return [np.concatenate(part)[:rows] for part in zip(*parts, strict=True)]


@jax.jit
def abduce(frame: Frame, weights: Weights, causes: Array, scores: Array) -> tuple[Array, Array, Array]:
    """The factor [row, scenario]; its point and offset with the noise [row, 2 + outcome, scenario]; log evidence."""
    at, shares = _at(frame, weights, causes), jnp.asarray(lattice(SCENARIOS, 1 + scores.shape[1]), jnp.float32)
    joint, offsets = _mechanism.posterior(frame, weights, at, scores.T)
    below = jnp.cumsum(jax.nn.softmax(joint, 0), 0)[:-1]
    chosen = (below < shares[:, :1, None]).sum(1)
    factor = Factor(jnp.asarray(frame.grid)[chosen], jnp.take_along_axis(offsets, chosen, 0))
    noise = _mechanism.own_noise(frame, weights, at, scores.T, factor, shares[:, 1:, None])
    hidden = jnp.concatenate([jnp.stack(factor, 1), noise], 1)
    return (factor.point + factor.offset).T, hidden.T, jax.nn.logsumexp(joint, 0)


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
