"""What every outcome family offers.

A family says how scores arise from latent scores z = centre + spread × ε, with standard normal noise ε. One object
serves all of a model's outcomes of its kind. Arrays are [..., outcome or latent score, row], and `shape` holds the
family's own parameters, [parameter, outcome, row or 1].
"""

from collections.abc import Mapping
from typing import Protocol, Self

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.model._namespace import Array


class Observation(Protocol):
    """What observed scores say of the standard normal noise: that it lies at a point, say, or in an interval.

    Where a `shift` is given, that holds of ε + shift.
    """

    def exact(self) -> tuple[Array, Array] | None:
        """The noise and whether it was seen, if scores give it exactly."""

    def log_likelihood(self, shift: Array) -> Array:
        """Summed over the outcomes, [..., row]. A missing score adds 0."""

    def noise(self, shift: Floats, uniform: Floats) -> Floats:
        """Draws of ε given the scores, by inverting its distribution at `uniform`."""


class Family(Protocol):
    @property
    def outcomes(self) -> Ints:
        """The positions of its outcomes in the study."""

    @property
    def owners(self) -> Ints:
        """The same for each of its latent scores."""

    def encode(self, outcomes: Floats) -> Floats:
        """From all outcomes in the study's units, [outcome, row], to its own in the units that `observe` takes."""

    def decode(self, scores: Floats) -> Floats:
        """Its own outcomes back in the study's units."""

    def observe(self, shape: Array, scores: Array, centre: Array, spread: Array) -> Observation:
        """From scores to noise. NaN stands for a missing score."""

    def scores(self, shape: Floats, centre: Floats, spread: Floats, noise: Floats) -> Floats:
        """From noise to scores."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The names are part of the model file's format."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self: ...
