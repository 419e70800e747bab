"""The likelihood of a sample, its descent and its information, compiled for shapes that do not follow the rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from iconet._arrays import Floats
from iconet.methods.factor import _mechanism
from iconet.methods.factor._mechanism import Frame, Weights

BLOCK = 512  # Rows per step of a pass: their work stays in the processor's cache.
FILLS = 8  # Rows for a person with missing causes.
RADIUS = 50.0  # Of a descent's first step, in posterior standard deviations.
TOLERANCE = 0.1  # A descent ends when it expects to gain less log likelihood than this.

# GPUs round matrix products coarsely unless told.
_precisely: Callable[[Callable[..., Any]], Callable[..., Any]] = jax.default_matmul_precision("highest")


class Blocks(NamedTuple):
    """The sample, padded with rows of no weight. People with missing causes have FILLS rows side by side."""

    causes: Any  # [block, cause, row]
    scores: Any  # [block, outcome, row]
    weight: Any  # [block, row]: what the person counts for, shared among their fills
    is_fill: Any  # [block, row]


def as_blocks(whole: Floats, filled: Floats, causes: int, rng: np.random.Generator) -> Blocks:
    """People with complete causes, and people with fills, mixed through the blocks.

    A row holds the causes, the scores, and what the person counts for. A person's fills follow each other.
    """
    parts = np.c_[filled[:, :-1], filled[:, -1] / FILLS, np.ones(len(filled))]
    padding = np.zeros((-(len(whole) + len(parts)) % BLOCK, parts.shape[1]))
    padding[:, causes:-2] = np.nan
    table = np.vstack([parts, np.pad(whole, ((0, 0), (0, 1))), padding], dtype=np.float32)
    table = rng.permutation(table.reshape(-1, FILLS, parts.shape[1])).reshape(-1, BLOCK, parts.shape[1]).swapaxes(1, 2)
    return Blocks(table[:, :causes], table[:, causes:-2], table[:, -2], table[:, -1])


def with_room(blocks: Blocks) -> Blocks:
    """Padded to 32 blocks, or 512 and then by doubling, so that a new number of rows seldom means compiling again."""
    room = 32
    while room < len(blocks.weight):
        room *= 16 if room < 512 else 2
    return Blocks(*(np.pad(part, [(0, room - len(part))] + [(0, 0)] * (part.ndim - 1)) for part in blocks))


def _log_likelihood(frame: Frame, weights: Weights, summed: Array, scores: Array) -> Array:
    joint, _ = _mechanism.posterior(frame, weights, _mechanism.rows(frame, weights, summed), scores)
    return jax.nn.logsumexp(joint, 0)


def _block_total(weights: Weights, frame: Frame, block: Blocks) -> Array:
    each = _log_likelihood(frame, weights, _mechanism.sums(frame, weights, block.causes), block.scores)
    each, weight = each.reshape(-1, FILLS), block.weight.reshape(-1, FILLS)
    together = (jax.nn.logsumexp(each, 1) - np.log(FILLS)) * weight.sum(1)
    return jnp.where(block.is_fill[::FILLS], together, (each * weight).sum(1)).sum()


class _Descent(NamedTuple):
    position: Array  # [slot]
    totals: Array  # [block + 1]: the log likelihood by block, then the log prior. Differences are summed, not totals.
    gradient: Array  # [weight]: of the log likelihood, for every weight, fitted or not
    slope: Array  # [slot]: of the log posterior
    inverse: Array  # [slot, slot]: BFGS's estimate of the inverse curvature
    radius: Array  # the longest step to try, in posterior standard deviations
    passes: Array


@jax.jit
@_precisely
def descend(
    frame: Frame, start: Weights, blocks: Blocks, used: int, slots: Array, axes: Array, prior: Array, passes: int
) -> tuple[Array, Array, Array]:
    """BFGS on the weights in `slots`, each with a normal prior of mean 0 and precision `prior`.

    It moves along `axes`, a square root of the posterior's covariance, so that it starts as Fisher scoring and needs
    few passes over the first `used` blocks. Returns the flat weights, the log likelihood by block, and its gradient.
    """
    origin = start.flat()

    def flat(position: Array) -> Array:
        return origin.at[slots].add(axes @ position)

    def evaluate(position: Array) -> tuple[Array, Array, Array]:
        values = flat(position)

        def add_block(b: Array, so_far: tuple[Array, Array]) -> tuple[Array, Array]:
            total, gradient = jax.value_and_grad(_block_total)(
                start.holding(values), frame, Blocks(*(a[b] for a in blocks))
            )
            return so_far[0].at[b].set(total), so_far[1] + gradient.flat()

        totals = jnp.zeros(len(blocks.weight) + 1).at[-1].set(-prior @ values[slots] ** 2 / 2)
        totals, gradient = jax.lax.fori_loop(0, used, add_block, (totals, jnp.zeros_like(values)))
        return totals, gradient, (gradient[slots] - prior * values[slots]) @ axes

    def step(old: _Descent) -> _Descent:
        direction = old.inverse @ old.slope
        share = jnp.minimum(1, old.radius / (jnp.linalg.norm(direction) + 1e-9))
        move, first = share * direction, old.passes == 0
        totals, gradient, slope = evaluate(old.position + move)
        gain, promised, length = (totals - old.totals).sum(), move @ old.slope, jnp.linalg.norm(move)
        inverse = jnp.where(first, old.inverse, _updated(old.inverse, move, old.slope - slope, share * old.slope))
        radius = jnp.where(first, old.radius, jnp.maximum(old.radius, length * jnp.where(gain > promised / 3, 3, 1)))
        ahead = _Descent(old.position + move, totals, gradient, slope, inverse, radius, old.passes)
        # After a step too far, go back to the top of the parabola through what is known.
        back = old._replace(radius=length * jnp.nan_to_num(promised / (promised - gain) / 2).clip(0.1, 0.5))
        accepted = first | (gain > 1e-4 * promised) & jnp.isfinite(slope).all()
        return jax.tree.map(lambda a, b: jnp.where(accepted, a, b), ahead, back)._replace(passes=old.passes + 1)

    def unfinished(state: _Descent) -> Array:
        promise = jnp.minimum(
            state.slope @ state.inverse @ state.slope / 2, state.radius * jnp.linalg.norm(state.slope)
        )
        return (state.passes == 0) | (state.passes < passes) & (promise > TOLERANCE)

    zeros, totals = jnp.zeros(len(slots)), jnp.zeros(len(blocks.weight) + 1)
    first = _Descent(zeros, totals, 0 * origin, zeros, jnp.eye(len(slots)), jnp.float32(RADIUS), jnp.int32(0))
    last = jax.lax.while_loop(unfinished, step, first)
    return flat(last.position), last.totals[:-1], last.gradient


def _updated(inverse: Array, move: Array, turn: Array, expected: Array) -> Array:
    """BFGS's update for a move that turned the slope so much, with Powell's damping towards the turn `expected`."""
    seen, foreseen = move @ turn, move @ expected
    trust = jnp.where(seen < 0.2 * foreseen, 0.8 * foreseen / (foreseen - seen), 1)
    turn = trust * turn + (1 - trust) * expected
    curvature, turned = move @ turn, inverse @ turn
    return (
        inverse
        + (jnp.outer((1 + turn @ turned / curvature) * move - turned, move) - jnp.outer(move, turned)) / curvature
    )


@jax.jit
def simulated_scores(frame: Frame, weights: Weights, block: Blocks, normal: Array) -> tuple[Array, Array]:
    """Each row's gradient at outcomes drawn from the model. Their mean square is Fisher's information.

    `normal` is [2 + outcome, row]. Returns the raw basis, [raw function, row], and the gradient for each sum and then
    for each weight that is no part of one, [sum or weight, row].
    """
    summed = _mechanism.sums(frame, weights, block.causes)
    drawn = _mechanism.draw(frame, weights, _mechanism.rows(frame, weights, summed), normal)
    drawn = jnp.where(jnp.isnan(block.scores), jnp.nan, drawn)

    def total(summed: Array, others: list[Array]) -> Array:
        return _log_likelihood(frame, Weights(weights.terms, weights.directions, *others), summed, drawn) @ jnp.sqrt(
            block.weight
        )

    heads, others = jax.grad(total, (0, 1))(summed, [jnp.repeat(each, BLOCK, -1) for each in weights[2:]])
    return frame.basis.raw(block.causes), jnp.vstack([heads, *(each.reshape(-1, BLOCK) for each in others)])
