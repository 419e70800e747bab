"""The paper's networks (sections 4.2.2 and 4.2.3), written once for training in JAX and for answering in NumPy.

Rows lie along the last axis, where XLA's products are fastest.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from iconet._arrays import Floats, Ints

#: Of NumPy or of JAX.
Array: TypeAlias = Any
#: Each layer's weights [input, unit] and biases [unit].
Layers: TypeAlias = list[tuple[Array, Array]]


class Operations(NamedTuple):
    """An array namespace, and the three operations that a namespace does not settle."""

    xp: ModuleType
    product: Callable[[Array, Array], Array]  # weightsᵀ values
    relu: Callable[[Array], Array]
    sigmoid: Callable[[Array], Array]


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


def base(ops: Operations, layers: Layers, causes: Array, bounded: Array) -> Array:
    """One outcome from the causes. The last unit is a sigmoid for a bounded outcome, and else linear."""
    last = _through(ops, layers, causes, ops.xp.tanh)
    return ops.xp.where(bounded, ops.sigmoid(last), last)


def encode(ops: Operations, encoder: Layers, evidence: Array) -> Array:
    """The first bottleneck: the factor from the causes, the outcomes and the residuals."""
    return _through(ops, encoder, evidence, ops.relu)


def decode(ops: Operations, decoder: Layers, factor: Array, causes: Array) -> Array:
    """The merge layer and the second bottleneck: the outcomes from the factor and any causes."""
    return ops.sigmoid(_through(ops, decoder, ops.xp.vstack([factor, causes]), ops.relu))


def reconstruct(ops: Operations, iconet: tuple[Layers, Layers], evidence: Array, causes: Array) -> Array:
    return decode(ops, iconet[1], encode(ops, iconet[0], evidence), causes)


def _through(ops: Operations, layers: Layers, values: Array, activation: Callable[[Array], Array]) -> Array:
    for depth, (weights, biases) in enumerate(layers):
        values = ops.product(weights, activation(values) if depth else values) + biases[:, None]
    return values
