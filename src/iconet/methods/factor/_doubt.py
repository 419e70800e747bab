"""What the sample leaves unknown about the weights, as one draw from their posterior for each scenario."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from iconet._arrays import Floats, Ints
from iconet.methods.factor import _mechanism
from iconet.methods.factor._mechanism import Factor, Frame, Weights


class Doubt(NamedTuple):
    positions: Ints  # among the flat weights
    draws: Floats  # [scenario, position]: distances from the fitted weights

    @classmethod
    def drawn(cls, positions: Ints, root: Floats, scenarios: int, rng: np.random.Generator) -> "Doubt":
        normal = rng.normal(size=(scenarios, len(root)))
        return cls(positions, ((normal - normal.mean(0)) / normal.std(0)) @ root)

    def directions(self, frame: Frame, weights: Weights) -> "Directions":
        flat = np.zeros((len(self.draws), len(weights.flat())))
        flat[:, self.positions] = self.draws
        each = [weights.holding(draw) for draw in flat]
        mixed = np.array([np.vstack([*draw.terms, draw.directions]) for draw in each]) @ frame.basis.mixing.T
        return Directions(mixed, np.array([draw.bends for draw in each]))


class Directions(NamedTuple):
    """The draws as the mechanism takes them."""

    sums: Any  # [scenario, sum, raw function]
    bends: Any  # [scenario, ...]


def wobble(
    frame: Frame, weights: Weights, directions: Directions, causes: Array, factor: Factor, noise: Array
) -> Array:
    """How far each scenario's draw moves its latent scores, [scenario, outcome, row].

    To first order, as the posterior itself is: the draws of a ridge's weights would otherwise not cancel.
    """

    def rows(summed: Array, bends: Array) -> _mechanism.Rows:
        return _mechanism.rows(frame, weights._replace(bends=bends), summed)

    linear = jax.linearize(rows, _mechanism.sums(frame, weights, causes), weights.bends)[1]
    moved = jax.vmap(linear)(
        jnp.matmul(directions.sums, frame.basis.raw(causes), precision="highest"), directions.bends
    )
    centre = jax.vmap(lambda at, value: at.centre(value[None])[0][0])(moved, factor.point + factor.offset)
    return centre + moved.spread * noise
