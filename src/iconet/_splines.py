"""Linear B-splines of each cause, with a knot at each level or at a few quantiles. A cause's splines add up to 1."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from iconet._arrays import Bools, Floats, Ints
from iconet._scale import Scale

MOST_LEVELS = 12  # An ordered cause with more values gets knots at QUANTILES and near its ends.
QUANTILES = (0.2, 0.5, 0.8)


class Splines(NamedTuple):
    """The outer splines of an ordered cause carry on in a straight line past the last knots."""

    cause: Ints  # [spline]
    knots: Floats  # [spline]
    # [spline, linear term]: the combinations that give an ordered cause itself, or a nominal one's dummy variables.
    linear: Floats
    linear_cause: Ints  # [linear term]
    nominal: Bools  # [cause]
    commonest: Floats  # [cause]: the level with which a nominal cause's rare levels are merged

    @classmethod
    def of(cls, causes: Floats, scales: list[Scale], fewest: int = 1) -> "Splines":
        """A level or an end gets a spline of its own only if `fewest` people hold it, or lie beyond it."""
        knots, linear, commonest = [], [], np.zeros(len(scales))
        for j, (column, scale) in enumerate(zip(causes.T, scales, strict=True)):
            seen = column[~np.isnan(column)]
            values, holders = np.unique(seen, return_counts=True)
            if scale.nominal:
                commonest[j] = values[holders.argmax()]
                own = values[(holders >= fewest) | (values == commonest[j])]
            elif len(values) <= MOST_LEVELS and (holders >= fewest).sum() > 1:
                own = values[holders >= fewest]
            else:
                own = _rounded_quantiles(seen, fewest)
            knots.append(own)
            if len(own) == 1:
                linear.append(np.zeros((1, 1)))
            else:
                linear.append(np.eye(len(own))[:, 1:] if scale.nominal else (own - own.mean())[:, None])
        cause, linear_cause = (np.repeat(np.arange(len(knots)), [each.shape[at] for each in linear]) for at in (0, 1))
        nominal = np.array([scale.nominal for scale in scales])
        return cls(cause, np.concatenate(knots), block_diag(*linear), linear_cause, nominal, commonest)

    def mean(self, causes: Floats, weights: Floats) -> Floats:
        """Each person's splines, [person, spline], from [person, imputation, cause] and [person, imputation]."""
        columns, people = [], np.arange(len(causes))[:, None]
        for j, values in enumerate(np.moveaxis(causes, 2, 0)):
            size = np.count_nonzero(self.cause == j)
            lower, upper, share = self._between(j, values)
            cells = np.concatenate([people * size + lower, people * size + upper]).ravel()
            parts = np.concatenate([weights * (1 - share), weights * share]).ravel()
            columns.append(np.bincount(cells, parts, len(causes) * size).reshape(-1, size))
        return np.hstack(columns)

    def total(self, cause: int, values: Floats, weights: Floats) -> Floats:
        """The weighted sum of one cause's splines at these values, among zeros for the other causes: [spline]."""
        own, sums = np.flatnonzero(self.cause == cause), np.zeros(len(self.cause))
        weights = np.broadcast_to(weights, values.shape).ravel()
        lower, upper, share = self._between(cause, values.ravel())
        sums[own] = np.bincount(lower, weights * (1 - share), len(own)) + np.bincount(upper, weights * share, len(own))
        return sums

    def is_merged(self, cause: int, values: Floats) -> Bools:
        """Where a value is so rare that the splines take it for another."""
        knots = self.knots[self.cause == cause]
        if self.nominal[cause] or len(knots) == 1:
            return ~np.isin(values, knots)
        return np.zeros(values.shape, bool)

    def rests_on(self, cause: int, knot: float, values: Floats) -> Bools:
        """Where this knot's spline is not 0. A gap rests on none."""
        knots, (lower, upper, share) = self.knots[self.cause == cause], self._between(cause, values)
        return (((knots[lower] == knot) & (share != 1)) | ((knots[upper] == knot) & (share != 0))) & ~np.isnan(values)

    def _between(self, cause: int, values: Floats) -> tuple[Ints, Ints, Floats]:
        """The knots below and above each value, and the share of the way from one to the other."""
        knots = self.knots[self.cause == cause]
        if len(knots) == 1:
            only = np.zeros(values.shape, int)
            return only, only, np.zeros(values.shape)
        if self.nominal[cause]:
            values = np.where(self.is_merged(cause, values), self.commonest[cause], values)
        lower = np.searchsorted(knots[1:-1], values)
        return lower, lower + 1, (values - knots[lower]) / np.diff(knots)[lower]


def _rounded_quantiles(values: Floats, fewest: int) -> Floats:
    """Knots that are nobody's own value: multiples of a power of ten under a fifth of the SD."""
    fewest = min(fewest, (len(values) + 1) // 2)
    low, high = np.sort(values)[[fewest - 1, -fewest]]
    if low == high:
        return np.array([low])
    grid = 10 ** np.floor(np.log10(values.clip(low, high).std() / 5))
    # The ends are rounded inwards, so that those people still lie at or beyond them.
    first, last = np.ceil(low / grid - 1e-9), np.floor(high / grid + 1e-9)
    inner = np.round(np.quantile(values, QUANTILES) / grid).clip(first, last)
    return np.unique(np.r_[first, inner, last]) * grid
