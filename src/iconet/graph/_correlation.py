"""Correlations of the continuous traits behind the answers, each from the people who answered both questions.

An ordinal column is taken for a latent normal trait with thresholds. The correlation of two such columns is a power
series in that of their traits, with Hermite coefficients from the thresholds. Inverting it gives every polychoric,
polyserial and Pearson correlation at once, from one product of matrices.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from iconet._arrays import Floats, Ints

MOST_LEVELS = 64  # A column with more different values is continuous, as is one with fewer than 3 people per value.
TERMS = 200  # Of the series: enough for two binary items whose traits correlate 0.98.
_GRID = np.sin(np.linspace(-1, 1, 257) * 1.55)  # Trait correlations, closer together near ±1.
# A continuity correction: people whose answers follow the traits exactly. Without it, two rare answers that nobody
# gave together would get a correlation of −1.
PSEUDO_COUNT = 2.0


@dataclass(frozen=True)
class Traits:
    scores: Floats  # [person, column]: the trait's mean at each answer, with NaN for a gap
    reliability: Floats  # [column]: the share of the trait's variance that the answers keep
    curves: Floats  # [column, column, grid point]: the correlation of the scores at each one of the traits

    @classmethod
    def behind(cls, values: Floats, weights: Floats | None = None) -> Self:
        """Each person counts `weights` times, which is above 0."""
        weights = np.ones(len(values)) if weights is None else weights
        scores, series = np.empty(values.shape, order="F"), np.empty((values.shape[1], TERMS))
        for j, column in enumerate(values.T):
            scores[:, j], series[j] = _scored(np.ascontiguousarray(column), weights)
        powers = _GRID ** np.arange(1, TERMS + 1)[:, None]
        curves = np.maximum.accumulate(np.stack([series * own @ powers for own in series]), -1)
        pseudo_share = PSEUDO_COUNT / weights.sum()
        return cls(scores, series[:, 0] ** 2, (curves + pseudo_share * _GRID) / (1 + pseudo_share))

    def correlation(self, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """With each person counted `weights` times. Also returns the people behind each correlation."""
        products, squares, people = pair_moments(self.scores, weights)
        seen = (products / np.sqrt(squares * squares.T).clip(1e-12))[..., None]
        above = (self.curves < seen).sum(-1, keepdims=True).clip(1, len(_GRID) - 1)
        low, high = (np.take_along_axis(self.curves, at, -1) for at in (above - 1, above))
        between = ((seen - low) / (high - low)).clip(0, 1)
        found = (_GRID[above - 1] + between * np.diff(_GRID)[above - 1])[..., 0]
        np.fill_diagonal(found, 1)
        return found, people


def covariance(values: Floats, weights: Floats | None = None) -> Floats:
    """Of the answers as they are coded."""
    products, _, people = pair_moments(values - np.nanmean(values, 0), weights)
    found = products / people.clip(1)
    spread = np.sqrt(np.diag(found)).clip(1e-12)
    units = np.outer(spread, spread)
    return found if np.ptp(people) == 0 else positive_definite(found / units, 1e-6) * units


def positive_definite(correlation: Floats, least: float) -> Floats:
    """Correlations that were estimated pair by pair, with no eigenvalue below about `least`."""
    eigenvalues, eigenvectors = np.linalg.eigh(correlation)
    clipped = eigenvectors * eigenvalues.clip(least) @ eigenvectors.T
    return clipped / np.sqrt(np.outer(np.diag(clipped), np.diag(clipped)))


def natural_order(column: Floats, levels: Floats, others: Floats) -> Ints:
    """Unordered levels, ordered along the direction in which the other columns' scores tell them apart best."""
    members = column == levels[:, None]
    sizes = np.sqrt(members.sum(1))
    contrasts = members @ others / sizes[:, None]
    places = np.linalg.eigh(contrasts @ contrasts.T)[1][:, -1] / sizes
    return np.argsort(places if places[0] <= 0 else -places, kind="stable")


def _scored(column: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Standardised scores, and their Hermite coefficients as a function of the trait."""
    seen = ~np.isnan(column)
    levels, given = np.unique(column[seen], return_inverse=True)
    if len(levels) > min(MOST_LEVELS, seen.sum() / 3) or len(levels) < 2:
        return (column - np.nanmean(column)) / (np.nanstd(column) or 1), np.eye(TERMS)[0]
    shares = np.bincount(given, weights[seen]) / weights[seen].sum()
    thresholds = scipy.special.ndtri(shares.cumsum()[:-1])
    # Orthonormal Hermite polynomials times the normal density, at each threshold.
    hermite = [np.zeros(len(thresholds)), np.exp(-(thresholds**2) / 2) / np.sqrt(2 * np.pi)]
    for k in range(1, TERMS):
        hermite.append((thresholds * hermite[-1] - np.sqrt(k - 1) * hermite[-2]) / np.sqrt(k))
    means = -np.diff(np.pad(hermite[1], 1)) / shares
    means /= np.sqrt(shares @ means**2)
    return np.interp(column, levels, means), hermite[1:] @ np.diff(means) / np.sqrt(np.arange(1, TERMS + 1))


def pair_moments(values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Among the people who have both columns: their centred product, the first's centred square, and their number."""
    weight, seen = np.ones((len(values), 1)) if weights is None else weights[:, None], ~np.isnan(values)
    if seen.all():
        weighed, people = values * weight, np.full((values.shape[1],) * 2, weight.sum())
        products, sums = weighed.T @ values, weighed.sum(0)[:, None]
        squares = np.diag(products)[:, None]
    else:
        values, counted = np.where(seen, values, 0), seen * weight
        products, sums, squares = (values * weight).T @ values, values.T @ counted, values.T**2 @ counted
        people = seen.T.astype(float) @ counted
    return products - sums * sums.T / people.clip(1), (squares - sums**2 / people.clip(1)).clip(0), people
