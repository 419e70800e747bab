"""The survey variance of totals, from each person's influence on them.

With z_hc the influence summed over cluster c of stratum h, of which n_h were sampled,

    V = Σ_h n_h / (n_h − 1) × Σ_c (z_hc − mean_h)².

Without clusters, each person is one. A cluster that has nobody in the domain counts with z = 0, and one that is alone
in its stratum is compared with 0. Those are the rules of R's `survey` (Lumley 2004), with its option
`survey.lonely.psu = "adjust"`.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Floats, Ints
from iconet._design import Design, Units

MOST_CLUSTERS = 2**16  # More are pooled at random into this many, which moves a standard error by about 0.3%.


class SurveyVariance:
    """What the variances of all totals over one design share."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.clusters: Units | None = None if design.clusters is None else design.units(MOST_CLUSTERS)

    @cached_property
    def sampled(self) -> Floats:
        """n_h, [stratum]."""
        present = self.design.units_by_stratum()
        sampled = present if self.design.sampled is None else self.design.sampled[: len(present)]
        if self.clusters is None:
            return sampled.astype(float)
        return np.bincount(self.clusters.strata) * sampled / present.clip(1)  # Pooling leaves fewer.

    @cached_property
    def factors(self) -> Floats:
        """n_h / (n_h − 1), [stratum]."""
        return np.divide(self.sampled, self.sampled - 1, out=np.ones(len(self.sampled)), where=self.sampled > 1)


class InfluenceSums:
    """Running sums of people's influence on several totals, each of several outcomes."""

    def __init__(self, variance: SurveyVariance, totals: int, outcomes: int) -> None:
        self._variance = variance
        self._products: Floats = np.zeros((outcomes, totals, totals))
        units = variance.sampled if variance.clusters is None else variance.clusters.strata
        self._sums: Floats = np.zeros((len(units), totals, outcomes))  # by cluster, or else by stratum

    def add(self, places: Ints, influence: Floats) -> None:
        """`influence` is [person, total, outcome], for the people at these places of the design."""
        variance = self._variance
        if variance.clusters is None:
            unit = variance.design.strata[places]
            self._products += _products(influence, variance.factors[unit])
        else:
            unit = variance.clusters.of[places]
        present, which = np.unique(unit, return_inverse=True)
        self._sums[present] += summed(influence, which, len(present))

    def covariance(self) -> Floats:
        """[outcome, total, total]."""
        variance, products, by_stratum = self._variance, self._products, self._sums
        if variance.clusters is not None:
            products = _products(self._sums, variance.factors[variance.clusters.strata])
            by_stratum = summed(self._sums, variance.clusters.strata, len(variance.sampled))
        return products - _products(by_stratum, variance.factors * (variance.sampled > 1) / variance.sampled.clip(1))


def as_errors(covariance: Floats) -> Floats:
    """Independent errors, [source, total, outcome], whose products add up to a covariance, [outcome, total, total]."""
    sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2).clip(0))
    units = np.where(sds > 0, sds, 1)  # The totals differ in size by more than an eigenvalue's rounding.
    variances, axes = np.linalg.eigh(covariance / units[:, :, None] / units[:, None])
    return (axes * np.sqrt(variances.clip(0))[:, None] * sds[:, :, None]).T


def summed(values: Floats, into: Ints, size: int, weights: Floats | None = None) -> Floats:
    """Weighted sums of the rows of `values` that have the same number in `into`: [size, ...]."""
    weights = np.ones(len(into)) if weights is None else weights
    adding = csr_array((weights, into, np.arange(len(into) + 1)), (len(into), size)).T
    return (adding @ values.reshape(len(into), -1)).reshape(size, *values.shape[1:])


def _products(values: Floats, weights: Floats) -> Floats:
    """Σ w z z′, [outcome, total, total], from [row, total, outcome]."""
    rooted = np.ascontiguousarray(values.T) * np.sqrt(weights)
    return rooted @ rooted.swapaxes(1, 2)
