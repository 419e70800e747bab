"""Each person's mean and interval, over their imputations and scenarios.

Values are [person, imputation, n, scenario], `weights` are [person, imputation], and summaries are [person, n].
"""

from typing import Any

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Bools, Floats


def mean(weights: Floats, values: Floats | Bools) -> Floats:
    weighed = values.mean(-1) * weights[..., None]
    # Along a contiguous last axis, NumPy adds in the same order however many people there are.
    return np.ascontiguousarray(weighed.swapaxes(1, 2)).sum(-1)


def interval(weights: Floats, values: Floats, centre: Floats, level: float, ends: Any) -> tuple[Floats, Floats]:
    """Equal tails, widened to take in the `centre` and kept within the `ends`. A single scenario gives NaN."""
    scenarios, tail = values.shape[-1], (1 - level) / 2
    if scenarios == 1:
        return np.full_like(centre, np.nan), np.full_like(centre, np.nan)
    draws = values.swapaxes(1, 2).reshape(*centre.shape, -1)
    # A draw stands for the middle of its share, and the interval reaches to the first one at or past its end.
    inner = max(tail - 0.5 / draws.shape[-1], 0)
    if values.shape[1] == 1:
        ranked, outside = np.sort(draws), int(inner * scenarios)
        low, high = ranked[..., outside], ranked[..., -1 - outside]
    else:
        low, high = _weighted_quantiles(draws, weights, (max(inner, 1e-9), 1 - inner))
    low, high = np.minimum(low, centre), np.maximum(high, centre)
    if tail < 0.5 / scenarios:  # Past the last scenario, it grows as a normal's would.
        stretch = ndtri(tail) / ndtri(0.5 / scenarios)
        low, high = centre - stretch * (centre - low), centre + stretch * (high - centre)
    return low.clip(*ends), high.clip(*ends)


def _weighted_quantiles(draws: Floats, weights: Floats, shares: tuple[float, float]) -> Floats:
    """[share, person, n]. NumPy's weighted quantile does the same, far more slowly."""
    scenarios, order = draws.shape[-1] // weights.shape[1], np.argsort(draws)
    below = np.take_along_axis(weights[:, None] / scenarios, order // scenarios, -1).cumsum(-1)
    ranks = np.stack([(below < share - 1e-12).sum(-1) for share in shares], -1)
    return np.moveaxis(np.take_along_axis(draws, np.take_along_axis(order, ranks, -1), -1), -1, 0)


def nearest_interval(weights: Floats, values: Floats, centre: Floats, level: float, ends: Any) -> tuple[Floats, Floats]:
    """The run of scores whose chance is nearest to the `level`, with tails as nearly equal as they can be.

    Equal tails around a whole-number score hold far more than their level, and a floor leaves one of them empty.
    """
    if 1 - level < 2 / values.shape[-1]:  # The ends lie at or past the last scenarios.
        return interval(weights, values, centre, level, ends)
    draws = values.swapaxes(1, 2).reshape(*centre.shape, -1)
    order = np.argsort(draws)
    ranked = np.take_along_axis(draws, order, -1)
    shares = np.take_along_axis(weights[:, None] / values.shape[-1], order // values.shape[-1], -1)
    up_to, is_new = shares.cumsum(-1), np.diff(ranked, prepend=-np.inf) > 0
    # The chances of a score under each draw, and over it.
    under = np.maximum.accumulate(np.where(is_new, up_to - shares, 0), -1)
    over = np.maximum.accumulate(np.where(np.roll(is_new, -1, -1), 1 - up_to, 0)[..., ::-1], -1)[..., ::-1]

    def nearest(tails: Floats, wanted: Floats | float) -> tuple[Floats, Floats]:
        at = np.abs(tails - wanted).round(9).argmin(-1, keepdims=True)
        return np.take_along_axis(ranked, at, -1)[..., 0], np.take_along_axis(tails, at, -1)

    high, above = nearest(over, 1 - level - nearest(under, (1 - level) / 2)[1])
    low, _ = nearest(under, 1 - level - above)
    return np.minimum(low, centre).clip(*ends), np.maximum(high, centre).clip(*ends)
