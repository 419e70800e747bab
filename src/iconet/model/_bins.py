"""A cause's levels or bins, and the functions of them from which the imputation model is built."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Floats, Ints

# The rows of `Bins.basis`. Model files hold these numbers, so they never change.
CONSTANT, SCORE, VALUE, SCORE_SQUARED, VALUE_SQUARED, FIRST_INDICATOR = range(6)


@dataclass(frozen=True)
class Bins:
    """A standard normal trait, cut into the cause's levels or into groups of them."""

    values: Floats  # [bin]: the answer that stands for each, in the order of the trait
    shares: Floats  # [bin]: of the people
    nominal: bool

    @cached_property
    def cuts(self) -> Floats:
        """Where the trait passes from one bin to the next, [bin − 1]."""
        return ndtri(self.shares.cumsum()[:-1])

    @cached_property
    def trait_means(self) -> Floats:
        density = np.exp(-(self.cuts**2) / 2) / np.sqrt(2 * np.pi)
        return -np.diff(density, prepend=0, append=0) / self.shares

    @cached_property
    def scores(self) -> Floats:
        """Normal scores: the trait's mean in each bin, standardised."""
        return self._standardised(self.trait_means)

    @cached_property
    def basis(self) -> Floats:
        """[function, bin]. All but the constant have mean 0.

        The normal score and the value, and their squares less what a line explains, are standardised. An indicator
        of each bin follows, and then a step up at each bin.
        """
        lines = [self.scores, self.scores if self.nominal else self._standardised(self.values)]
        squares = [self._standardised(line**2 - (self.shares @ line**3) * line) for line in lines]
        indicators = np.eye(len(self.values)) - self.shares[:, None]
        steps = indicators[::-1].cumsum(0)[::-1]
        return np.vstack([np.ones(len(self.values)), *lines, *squares, indicators, steps])

    def evaluate(self, function: Floats, answers: Floats) -> Floats:
        """A function of the bins at any answers: linear between bins, and flat beyond the ends.

        A gap, or a nominal level that has no bin, gets the mean, 0.
        """
        found = np.interp(answers, self.values[self._ascending], function[self._ascending])
        return np.where(self.covers(answers), found, 0)

    def covers(self, answers: Floats) -> np.ndarray:
        return np.isin(answers, self.values) if self.nominal else ~np.isnan(answers)

    def nearest(self, answers: Floats) -> Ints:
        ascending = self.values[self._ascending]
        return self._ascending[np.searchsorted((ascending[1:] + ascending[:-1]) / 2, answers)]

    @cached_property
    def _ascending(self) -> Ints:
        return np.argsort(self.values)

    def _standardised(self, function: Floats) -> Floats:
        centred = function - self.shares @ function
        if np.allclose(centred, 0, atol=1e-12 * np.abs(function).max()):  # as the square of a binary cause is
            return np.zeros(len(function))
        return centred / np.sqrt(self.shares @ centred**2)


def normal_scores(bins: Sequence[Bins], causes: Floats) -> Floats:
    """[person, cause], with 0 for a gap."""
    return np.stack([own.evaluate(own.scores, column) for own, column in zip(bins, causes.T, strict=True)], 1)


def padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """One array for all causes, filled up with zeros."""
    stacked = np.zeros((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked


def bins_to_arrays(bins: Sequence[Bins]) -> dict[str, np.ndarray]:
    return {
        "bin_values": padded([own.values for own in bins]),
        "bin_shares": padded([own.shares for own in bins]),
        "nominal": np.array([own.nominal for own in bins]),
    }


def bins_from_arrays(arrays: Mapping[str, np.ndarray]) -> tuple[Bins, ...]:
    causes = zip(arrays["bin_values"], arrays["bin_shares"], arrays["nominal"], strict=True)
    return tuple(Bins(values[shares > 0], shares[shares > 0], bool(nominal)) for values, shares, nominal in causes)
