"""What the sampling design means for a search: how much each person counts, and how to draw the sample again."""

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Floats
from iconet._design import Design, Units


def effective_counts(values: Floats, design: Design) -> Floats:
    """The weights, scaled to add up to the number of independent, equal people who would tell as much.

    That is Kish's number, divided by the mean design effect that clusters have on the correlations of `values`,
    [person, column] (Rao and Scott, 1981).
    """
    if design.clusters is None:
        return design.counts
    weights, units = design.weights / design.weights.sum(), design.units()
    seen = ~np.isnan(values)
    centred = np.where(seen, values - weights @ np.nan_to_num(values) / (weights @ seen), 0)
    scores = centred / np.sqrt(weights @ centred**2).clip(1e-300)
    by_unit = csr_array((np.ones(len(values)), (units.of, np.arange(len(values)))))
    clustered = independent = 0.0
    for j in range(1, values.shape[1]):
        own, others = scores[:, [j]], scores[:, :j]
        # The influence function of a correlation r is xy − r (x² + y²) / 2.
        influence = weights[:, None] * (own * others - weights @ (own * others) * (own**2 + others**2) / 2)
        clustered += (units.errors(by_unit @ influence) ** 2).sum()
        independent += (influence**2).sum()
    return design.counts / max(clustered / independent, 1)


def resampled(units: Units, rng: np.random.Generator) -> Floats:
    """Each person's multiplier, where n − 1 of each stratum's n units are drawn with replacement (Rao and Wu, 1988).

    A unit that is alone in its stratum stays as it is.
    """
    multipliers = np.ones(len(units.strata))
    for stratum in np.unique(units.strata):
        own = np.flatnonzero(units.strata == stratum)
        if (n := len(own)) > 1:
            multipliers[own] = np.bincount(rng.integers(n, size=n - 1), minlength=n) * n / (n - 1)
    return multipliers[units.of]
