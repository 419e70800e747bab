"""Format 1's Gaussian copula of the causes, as an imputation model and a support."""

import numpy as np
from scipy.special import ndtr, ndtri

from iconet._arrays import Floats
from iconet.fitting._multinomial import Multinomial
from iconet.model._bins import FIRST_INDICATOR, Bins
from iconet.model._imputation import Conditional, Imputer
from iconet.model._support import Support

_INDICES = ndtri((np.arange(200) + 0.5) / 200)  # A grid of equally likely indices, in SDs.


def migrate_copula(
    values: Floats, cuts: Floats, precision: Floats, far: Floats
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The arrays of the `Imputer` and of the `Support`, from format 1's arrays of these names."""
    # Format 1 does not say which causes are nominal. It interpolates between the codes of those too.
    bins = tuple(
        Bins(own[~np.isnan(own)], shares[~np.isnan(own)], nominal=False)
        for own, shares in zip(values, np.diff(ndtr(cuts)), strict=True)
    )
    explained = (1 - 1 / np.diag(precision)).clip(0)
    conditionals = tuple(_closest_logit(own, share) for own, share in zip(bins, explained, strict=True))
    return Imputer(bins, precision, conditionals).to_arrays(), Support(bins, precision, float(far)).to_arrays()


def _closest_logit(bins: Bins, explained: float) -> Conditional:
    """The copula's conditional is an ordered probit of the index, whose variance is `explained`."""
    size, index = len(bins.values), np.sqrt(explained) * _INDICES
    reliability = max(float(bins.shares @ bins.trait_means**2), 1e-6)  # the trait's variance that the bins keep
    noise = np.sqrt(np.clip(1 - explained / reliability, 0.05, 1))
    probit = np.diff(ndtr((bins.cuts[:, None] - index / np.sqrt(reliability)) / noise), axis=0, prepend=0, append=1)
    weights = np.full(len(index), 1000.0)  # so heavy that the fit's prior and tolerance are of no account
    indicators, predictors = FIRST_INDICATOR + np.arange(size), np.tile(index, (size, 1))
    start = Multinomial(probit, weights, np.log(bins.shares), bins.basis, indicators, predictors, np.zeros(2 * size))
    logit = start.maximised()
    return Conditional(logit.intercepts, logit.coefficients, np.zeros((0, 5), int), np.zeros(0))
