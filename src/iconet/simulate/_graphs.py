"""Questionnaires whose items follow a known random graph."""

from typing import Literal

import numpy as np
import polars as pl
from scipy.special import ndtri

from iconet._arrays import Floats


class GraphWorld:
    """Each trait is a sum of its parents and noise, with four links on average. Weights lie between ±`weights`.

    With "skewed" traits the noise is exponential, and with "nonlinear" links a parent acts through a random bend.
    """

    def __init__(
        self,
        items: int,
        seed: int,
        kind: Literal["linear", "skewed", "nonlinear"] = "linear",
        weights: tuple[float, float] = (0.3, 1.0),
    ) -> None:
        rng, square = np.random.default_rng(seed), (items, items)
        linked = np.triu(rng.random(square) < 4 / (items - 1), 1)
        self.kind, self.names = kind, [f"q{number + 1}" for number in rng.permutation(items)]  # in causal order
        self.weights = linked * rng.uniform(*weights, square) * rng.choice([-1, 1], square)
        self._bends = rng.integers(0, 3, square)
        # The share of people below each cut: some items have a floor, and some a ceiling.
        self._below = ndtri([0.12, 0.36, 0.64, 0.88]) + rng.uniform(-0.7, 0.7, (items, 1))

    @property
    def edges(self) -> set[tuple[str, str]]:
        return {(self.names[source], self.names[target]) for source, target in np.argwhere(self.weights)}

    def traits(self, people: int, seed: int) -> pl.DataFrame:
        return self._table(self._traits(people, np.random.default_rng(seed)))

    def table(self, people: int, seed: int, missing: float = 0.0) -> pl.DataFrame:
        """The traits cut into answers from 1 to 5, with this share of them blanked."""
        rng = np.random.default_rng(seed)
        traits = self._traits(people, rng)
        standardised = (traits - traits.mean(1, keepdims=True)) / traits.std(1, keepdims=True)
        answers = np.array([1.0 + np.searchsorted(*each) for each in zip(self._below, standardised, strict=True)])
        return self._table(np.where(rng.random(answers.shape) < missing, np.nan, answers)).cast(pl.Int64)

    def _traits(self, people: int, rng: np.random.Generator) -> Floats:
        size = (len(self.names), people)
        traits = rng.exponential(size=size) - 1 if self.kind == "skewed" else rng.normal(size=size)
        for target, source in np.argwhere(self.weights.T):
            parent = traits[source]
            if self.kind == "nonlinear":
                z = (parent - parent.mean()) / parent.std()
                parent = (1.5 * np.tanh(1.5 * z), 1.7 * np.maximum(z, 0), 0.8 * z + 0.5 * np.minimum(z**2, 4))[
                    self._bends[source, target]
                ]
            traits[target] += self.weights[source, target] * parent
        return traits

    def _table(self, values: Floats) -> pl.DataFrame:
        table = pl.DataFrame(dict(zip(self.names, values, strict=True)), nan_to_null=True)
        return table.select(f"q{number + 1}" for number in range(len(self.names)))
