"""One person's interval, from their scenarios."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Floats
from iconet.questions._counterfactual import Group


def bounds(group: Group, values: Floats, mean: Floats, level: float, ends: Any) -> tuple[Floats, Floats]:
    """From [person, fill, n, scenario] to two of [person, n]. They take in the mean, and keep within the `ends`."""
    if group.fitted.estimator.scenario_count == 1:
        return (np.full_like(mean, np.nan),) * 2
    scenarios, tail = values.shape[-1], (1 - level) / 2
    flat = values.swapaxes(1, 2).reshape(*mean.shape, -1)
    # A scenario stands for the middle of its share, and the interval reaches to the first one at or past its end.
    inner = max(tail - 0.5 / flat.shape[-1], 0)
    if values.shape[1] == 1:
        low, high = np.moveaxis(np.sort(flat)[..., [int(inner * scenarios), -1 - int(inner * scenarios)]], -1, 0)
    else:
        # NumPy's weighted quantile does the same, far more slowly.
        order = np.argsort(flat)
        below = np.take_along_axis(group.weights[:, None] / scenarios, order // scenarios, -1).cumsum(-1)
        ranks = np.stack([(below < share - 1e-12).sum(-1) for share in (max(inner, 1e-9), 1 - inner)], -1)
        low, high = np.moveaxis(np.take_along_axis(flat, np.take_along_axis(order, ranks, -1), -1), -1, 0)
    low, high = np.minimum(low, mean), np.maximum(high, mean)
    if tail < 0.5 / scenarios:  # Past the last scenario, it grows as a normal's would.
        stretch = ndtri(tail) / ndtri(0.5 / scenarios)
        low, high = mean - stretch * (mean - low), mean + stretch * (high - mean)
    return low.clip(*ends), high.clip(*ends)
