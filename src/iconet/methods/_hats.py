"""Each cause as a hat function at each of its levels, or at a few quantiles. A cause's hats add up to 1."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from iconet._arrays import Floats, Ints
from iconet._scale import Scale

MOST_LEVELS = 12  # A cause with more values gets hats at QUANTILES.
QUANTILES = (0, 0.2, 0.5, 0.8, 1)


class Hats(NamedTuple):
    cause: Ints  # [hat]
    knots: Floats  # [hat]
    lines: Floats  # [hat, line]: one line for an ordered cause, and one for each later level of a nominal one
    line_cause: Ints  # [line]

    @classmethod
    def design(cls, causes: Floats, scales: list[Scale]) -> "Hats":
        knots, lines = [], []
        for column, scale in zip(causes.T, scales, strict=True):
            values = np.unique(seen := column[~np.isnan(column)])
            if not scale.nominal and len(values) > MOST_LEVELS:
                values = np.unique(np.quantile(seen, QUANTILES))
            knots.append(values)
            lines.append(np.eye(len(values))[:, 1:] if scale.nominal else (values - seen.mean())[:, None])
        cause, line_cause = (np.repeat(np.arange(len(knots)), [each.shape[at] for each in lines]) for at in (0, 1))
        return cls(cause, np.concatenate(knots), block_diag(*lines), line_cause)

    def held(self, causes: Floats) -> Floats:
        """Each person's mean hats, [person, hat], from [person, fill, cause]."""
        columns = []
        for j, values in enumerate(np.moveaxis(causes, 2, 0)):
            knots = self.knots[self.cause == j]
            place = np.interp(values, knots, np.arange(len(knots)))
            columns.append(np.maximum(1 - np.abs(place - np.arange(len(knots))[:, None, None]), 0).mean(2))
        return np.vstack(columns).T

    def total(self, cause: int, values: Floats, weights: Floats) -> Floats:
        """The weighted sum of the cause's hats, among zeros for the others: [hat].

        The outer hats carry on past the last knot, so that the further an average reaches, the less sure it is.
        """
        at, sums = np.flatnonzero(self.cause == cause), np.zeros(len(self.cause))
        if len(at) > 1:
            knots, weights, values = self.knots[at], np.broadcast_to(weights, values.shape).ravel(), values.ravel()
            below = np.searchsorted(knots[1:-1], values)
            upper = weights * (values - knots[below]) / np.diff(knots)[below]
            sums[at] = np.bincount(below, weights - upper, len(at)) + np.bincount(below + 1, upper, len(at))
        return sums
