"""The paper's networks (sections 4.2.2 and 4.2.3). Rows lie along the last axis, where XLA's products are fastest."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from iconet._arrays import Floats, Ints

#: Each layer's weights [input, unit] and biases [unit].
Layers: TypeAlias = list[tuple[Any, Any]]


class Stored(NamedTuple):
    """Layers as the model file holds them."""

    widths: Ints
    flat: Floats  # each layer's weights and then its biases, along the last axis

    @classmethod
    def of(cls, layers: Layers) -> "Stored":
        widths = [len(layers[0][0]), *(len(biases) for _, biases in layers)]
        return cls(np.array(widths), np.concatenate([np.ravel(part) for layer in layers for part in layer]))

    def layers(self) -> Layers:
        """Any leading axis of `flat`, such as one for each outcome's base model, leads each array."""
        shapes = [(inputs + 1, units) for inputs, units in pairwise(self.widths)]
        parts = np.split(self.flat, np.cumsum(np.prod(shapes, 1))[:-1], -1)
        tables = [part.reshape(*part.shape[:-1], *shape) for part, shape in zip(parts, shapes, strict=True)]
        return [(table[..., :-1, :], table[..., -1, :]) for table in tables]


def fresh(widths: Sequence[int], rng: np.random.Generator) -> Layers:
    """Glorot's uniform weights and zero biases, which are the defaults of Keras, in which the paper was written."""
    return [
        ((rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))).astype(np.float32), np.zeros(shape[1], np.float32))
        for shape in pairwise(widths)
    ]


def base(layers: Layers, causes: Array, bounded: Array) -> Array:
    """One outcome from the causes. The last unit is a sigmoid for a bounded outcome, and else linear."""
    last = _through(layers, causes, jnp.tanh)
    return jnp.where(bounded, jax.nn.sigmoid(last), last)


def encode(encoder: Layers, evidence: Array) -> Array:
    """The first bottleneck: the factor from the causes, the outcomes and the residuals."""
    return _through(encoder, evidence, jax.nn.relu)


def decode(decoder: Layers, factor: Array, causes: Array) -> Array:
    """The merge layer and the second bottleneck: the outcomes from the factor and any causes."""
    return jax.nn.sigmoid(_through(decoder, jnp.vstack([factor, causes]), jax.nn.relu))


def reconstruct(iconet: tuple[Layers, Layers], evidence: Array, causes: Array) -> Array:
    return decode(iconet[1], encode(iconet[0], evidence), causes)


def _through(layers: Layers, values: Array, activation: Callable[[Array], Array]) -> Array:
    for depth, (weights, biases) in enumerate(layers):
        # GPUs round matrix products coarsely unless told.
        values = jnp.matmul(weights.T, activation(values) if depth else values, precision="highest") + biases[:, None]
    return values
