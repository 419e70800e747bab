"""The parameters of the model, and the predictors that they give at a row of causes.

As in distributional regression, each latent score k has several predictors: its mean c_k0, its loading c_k1, the
coefficients c_k2… of the factor's higher polynomials, and the log of its spread σ_k. Each is

    η(x) = β·f(x) + Σ_m γ_m g_m(β_k0·f(x) / s_k) + Σ_u α_u tanh(d_u·f(x))

with basis functions f, functions g of the score's own standardised mean (a single-index model), and hidden units.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from iconet.model._namespace import Array, namespace

#: Positions among the predictors. The higher polynomials lie between the last two; with no factor, neither is there.
MEAN, LOADING, LOG_SPREAD = 0, 1, -1
INDEX_FUNCTIONS = 3
LOG_SPREAD_RANGE = (-12, 4)  # Wide enough for any data, and safe in single precision.


class Parameters(NamedTuple):
    """The last axis of each is the basis function, or has length 1. After `at`, it is the row."""

    linear: Array  # β: [predictor, latent score, function]
    directions: Array  # d: [hidden unit, function]
    index: Array  # γ: [index function, predictor, latent score, 1]
    hidden: Array  # α: [hidden unit, predictor, latent score, 1]
    shapes: tuple[Array, ...]  # each family's own, [parameter, outcome, 1]

    def at(self, functions: Array) -> "Parameters":
        """With β·f(x) and d·f(x) in place of β and d, from basis functions as [function, row].

        What follows from here does not depend on the causes' number, so one compilation serves every study.
        """
        linear = self.linear.reshape(-1, len(functions)) @ functions
        return self._replace(linear=linear.reshape(*self.linear.shape[:2], -1), directions=self.directions @ functions)

    def parts(self) -> list[Array]:
        return [self.linear, self.directions, self.index, self.hidden, *self.shapes]

    @classmethod
    def of_parts(cls, parts: list[Array]) -> "Parameters":
        linear, directions, index, hidden, *shapes = parts
        return cls(linear, directions, index, hidden, tuple(shapes))

    def to_arrays(self) -> dict[str, np.ndarray]:
        named = {"linear": self.linear, "directions": self.directions, "index": self.index, "hidden": self.hidden}
        return named | {f"shape_{number}": shape for number, shape in enumerate(self.shapes)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], families: int) -> "Parameters":
        shapes = tuple(arrays[f"shape_{number}"] for number in range(families))
        return cls(arrays["linear"], arrays["directions"], arrays["index"], arrays["hidden"], shapes)


def predictors(at: Parameters, index_scale: Array) -> Array:
    """η(x), [predictor, latent score, row], from parameters `at` those rows."""
    xp = namespace(at.linear)
    of_index = (at.index * index_functions(at.linear[MEAN] / index_scale)[:, None]).sum(0)
    return at.linear + of_index + (at.hidden * xp.tanh(at.directions)[:, None, None]).sum(0)


def index_functions(mean: Array) -> Array:
    """g: the standardised mean as it is, bent at its middle, and bent twice.

    They let one parameter say what would take one for each cause: that the factor scales every effect alike, say. The
    numbers give each bend mean 0, variance 1 and no straight part, for a standard normal mean.
    """
    xp = namespace(mean)
    return xp.stack([mean, (xp.sqrt(1 + mean**2) - 1.35) / 0.41, (xp.tanh(mean) - 0.606 * mean) / 0.165])
