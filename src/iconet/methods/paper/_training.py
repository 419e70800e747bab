"""Adam on the L1 loss, with no early stopping, compiled for runs of steps whose shape does not follow the row count."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from iconet._arrays import Floats, Ints
from iconet._recipe import Recipe

RUN = 128  # Steps in one compiled call: enough to hide its cost, and few enough that an interrupt is soon heard.
_ADAM = optax.scale_by_adam(eps=1e-7)  # Keras's ε.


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
    state = jax.device_put((weights, jax.jit(_ADAM.init)(weights)))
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
        return (jnp.abs(network(weights, *inputs) - targets).mean(0) * counted).sum() / jnp.maximum(people, 1)

    def step(state: Any, batch: tuple[Array, ...]) -> tuple[Any, None]:
        weights, moments = state
        gradient = jax.grad(loss)(weights, *batch)
        direction, moments = _ADAM.update(gradient, moments)
        # Empty batches fill the last run. Waiting for the first layer's gradient lets XLA update weights in place.
        size = rate * ((batch[0] > 0) & jnp.isfinite(jax.tree.leaves(gradient)[1].sum()))
        return (jax.tree.map(lambda weight, way: weight - size * way, weights, direction), moments), None

    return jax.lax.scan(step, state, batches)[0]
