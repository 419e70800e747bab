"""Adam on the L1 loss, with no early stopping, compiled for runs of steps whose shape does not follow the row count."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from iconet._arrays import Floats, Ints
from iconet._recipe import Recipe
from iconet.paper._networks import Operations

RUN = 128  # Steps in one compiled call: enough to hide its cost, and few enough that an interrupt is soon heard.
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7  # Of Adam (Kingma and Ba, 2015), as Keras has them.
# GPUs round matrix products coarsely unless told.
JAX = Operations(
    jnp, lambda weights, values: jnp.matmul(weights.T, values, precision="highest"), jax.nn.relu, jax.nn.sigmoid
)


def training(
    network: Callable[..., Array],
    weights: Any,
    inputs: Sequence[Floats],
    targets: Floats,
    counts: Floats,
    epochs: int,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Iterator[tuple[float, Any]]:
    """Yields the share done and the weights so far, which the next run uses up. The tables have their rows first.

    Each person's loss is weighed by their survey weight in `counts`.
    """
    tables = [table.astype(np.float32) for table in (targets, *inputs)]
    counted = np.r_[counts / counts.mean(), 0].astype(np.float32)
    # A batch larger than the sample shrinks only to a power of two, so that few sizes are ever compiled.
    size = min(recipe.batch_size, max(Recipe.batch_size, 1 << (len(targets) - 1).bit_length()))
    batches, steps = _batches(len(targets), size, epochs, rng), epochs * -(-len(targets) // size)
    mean, square = (jax.tree.map(np.zeros_like, weights) for _ in range(2))
    state = jax.device_put((weights, (np.float32(0), mean, square)))
    for done in range(0, steps, RUN):
        rows = np.full((RUN, size), -1)
        rows[: steps - done] = list(islice(batches, RUN))
        run = [np.ascontiguousarray(table[rows].swapaxes(1, 2)) for table in tables]
        jax.block_until_ready(state)  # type: ignore[no-untyped-call]
        state = _run(network, state, recipe.learning_rate, (rows >= 0).sum(1), counted[rows], *run)
        yield min((done + RUN) / steps, 1), state[0]


def _batches(people: int, size: int, epochs: int, rng: np.random.Generator) -> Iterator[Ints]:
    """Everyone once per epoch, in a new order. −1 fills the last batch."""
    for _ in range(epochs):
        yield from np.pad(rng.permutation(people), (0, -people % size), constant_values=-1).reshape(-1, size)


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _run(network: Callable[..., Array], state: Any, rate: float, *batches: Array) -> Any:
    def loss(weights: Any, people: Array, counted: Array, targets: Array, *inputs: Array) -> Array:
        return (jnp.abs(network(JAX, weights, *inputs) - targets).mean(0) * counted).sum() / jnp.maximum(people, 1)

    def step(state: Any, batch: tuple[Array, ...]) -> tuple[Any, None]:
        weights, moments = state
        gradient = jax.grad(loss)(weights, *batch)
        direction, moments = _adam(gradient, moments)
        # Empty batches fill the last run. Waiting for the first layer's gradient lets XLA update weights in place.
        size = rate * ((batch[0] > 0) & jnp.isfinite(jax.tree.leaves(gradient)[1].sum()))
        return (jax.tree.map(lambda weight, way: weight - size * way, weights, direction), moments), None

    return jax.lax.scan(step, state, batches)[0]


def _adam(gradient: Any, moments: Any) -> tuple[Any, Any]:
    """The direction of a step, and the new moments: the steps so far, and the gradient's running mean and square."""
    steps, mean, square = moments
    steps += 1
    mean = jax.tree.map(lambda old, new: BETA_1 * old + (1 - BETA_1) * new, mean, gradient)
    square = jax.tree.map(lambda old, new: BETA_2 * old + (1 - BETA_2) * new**2, square, gradient)

    def direction(mean: Array, square: Array) -> Array:
        return mean / (1 - BETA_1**steps) / (jnp.sqrt(square / (1 - BETA_2**steps)) + EPSILON)

    return jax.tree.map(direction, mean, square), (steps, mean, square)
