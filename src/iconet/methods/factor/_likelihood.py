"""The likelihood of a sample and its gradients, a block of rows at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.sparse import csr_array

from iconet._arrays import Floats
from iconet._work import on_all_cores
from iconet.methods._cause_model import CauseModel
from iconet.methods.factor import _mechanism
from iconet.methods.factor._basis import Basis
from iconet.methods.factor._blocks import BLOCK, single
from iconet.methods.factor._mechanism import Frame, Weights

FILLS = 8  # Rows for a person with missing causes.


class Block(NamedTuple):
    """Part of the sample, padded with rows of no weight. People with missing causes have FILLS rows side by side."""

    causes: Floats  # [cause, row]
    scores: Floats  # [outcome, row]
    weight: Floats  # [row]: what the person counts for, shared among their fills
    is_fill: Floats  # [row]
    raw: Floats | None = None  # the basis at these causes, where it is worth keeping

    def functions(self, basis: Basis) -> Floats:
        return basis.raw(self.causes) if self.raw is None else self.raw


def as_blocks(
    causes: Floats, scores: Floats, counts: Floats, cause_model: CauseModel, origin: Floats, rng: np.random.Generator
) -> list[Block]:
    """People with complete causes, and people with fills, mixed through the blocks."""
    gaps, width = np.isnan(causes).any(1), len(origin)
    whole = np.c_[causes - origin, scores, counts, np.zeros(len(causes))][~gaps]
    shared = np.repeat(np.c_[scores, counts / FILLS, np.ones(len(causes))][gaps], FILLS, 0)
    fills = np.c_[cause_model.fill(causes[gaps], FILLS).reshape(-1, width) - origin, shared]
    padding = np.zeros((-(len(whole) + len(fills)) % BLOCK, whole.shape[1]))
    padding[:, width:-2] = np.nan
    table = rng.permutation(np.vstack([*map(single, (fills, whole, padding))]).reshape(-1, FILLS, whole.shape[1]))
    blocks = np.ascontiguousarray(table.reshape(-1, BLOCK, whole.shape[1]).swapaxes(1, 2))
    return [Block(block[:width], block[width:-2], block[-2], block[-1]) for block in blocks]


class Likelihood:
    """The model at one set of weights."""

    def __init__(self, frame: Frame, mixing: csr_array, weights: Weights) -> None:
        """`mixing` is that of the frame's basis, which is nearly all zeros."""
        self._basis, self._mixing, self._stored = frame.basis, mixing, (frame.compiled, weights.compiled)
        self._mixed = single(weights.of_sums @ mixing.T)

    def total(self, blocks: Iterable[Block]) -> tuple[float, Floats]:
        """The log likelihood, and its gradient in the flat weights."""

        def of_block(block: Block) -> tuple[float, Floats, Floats]:
            raw = block.functions(self._basis)
            value, slopes = _slopes(*self._stored, self._mixed @ raw, block.scores, block.weight, block.is_fill)
            of_sums, others = np.split(np.asarray(slopes), [len(self._mixed)])
            return float(value), of_sums @ raw.T, others.sum(1)

        total, of_mixed, of_others = 0.0, np.zeros(self._mixed.shape), np.zeros(())
        for value, mixed, others in on_all_cores(of_block, blocks):
            total, of_mixed, of_others = total + value, of_mixed + mixed, of_others + others.astype(float)
        return total, np.r_[(of_mixed @ self._mixing).ravel(), of_others]

    def simulated(self, block: Block, normal: Floats) -> tuple[Floats, Floats]:
        """Each row's gradient at outcomes drawn from the model. Their mean square is Fisher's information.

        `normal` is [2 + outcome, row]. Returns the features, [feature, row], and the gradient for each sum and then
        for each weight that is no part of one, [sum or weight, row].
        """
        raw = block.functions(self._basis)
        summed = self._mixed @ raw
        drawn = _drawn(*self._stored, summed, block.scores, normal)
        slopes = _slopes(*self._stored, summed, np.asarray(drawn), np.sqrt(block.weight), 0 * block.is_fill)[1]
        return self._mixing.T @ raw, np.asarray(slopes)


@jax.jit
def _slopes(
    frame: Frame, weights: Weights, summed: Array, scores: Array, weight: Array, is_fill: Array
) -> tuple[Array, Array]:
    """A block's log likelihood, and each row's gradient in its sums and in the other weights."""

    def total(summed: Array, others: Weights) -> Array:
        joint, _ = _mechanism.posterior(frame, others, _mechanism.rows(frame, others, summed), scores)
        each, shares = jax.nn.logsumexp(joint, 0).reshape(-1, FILLS), weight.reshape(-1, FILLS)
        together = (jax.nn.logsumexp(each, 1) - np.log(FILLS)) * shares.sum(1)
        return jnp.where(is_fill[::FILLS], together, (each * shares).sum(1)).sum()

    value, slopes = jax.value_and_grad(total, (0, 1))(summed, jax.tree.map(lambda a: jnp.repeat(a, BLOCK, -1), weights))
    return value, jnp.vstack([each.reshape(-1, BLOCK) for each in jax.tree.leaves(slopes)])


@jax.jit
def _drawn(frame: Frame, weights: Weights, summed: Array, scores: Array, normal: Array) -> Array:
    drawn = _mechanism.draw(frame, weights, _mechanism.rows(frame, weights, summed), normal)
    return jnp.where(jnp.isnan(scores), jnp.nan, drawn)
