"""The error that a total takes from Σ, which with gaps is estimated along with the coefficients β.

Where those who drop out differ from those who stay, the two estimates depend on each other. The expected information
misses that, and gives errors that are too small, so this uses the observed one (Kenward and Molenberghs 1998).
With u = Ω e, a person's scores are u ⊗ b for β and ½ (u u′ − Ω) for Σ.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from iconet._arrays import Floats
from iconet.inference._regression import Regression
from iconet.inference._table import Table

LEAST_INFORMATION = 0.02  # As a share of what complete outcomes would give. Less only comes of being off the maximum.


class JointRepresenters(NamedTuple):
    """A total's influence is the sum of each times its score."""

    of_coefficients: Floats  # [column × term, total, column]
    of_covariance: Floats  # [column², total, column]


def joint_representers(regression: Regression, table: Table, given_covariance: Floats) -> JointRepresenters:
    """From the coefficients' representers for a known Σ, by inverting the joint information in blocks."""
    size = given_covariance.shape[-1]
    first, second = np.triu_indices(size)
    symmetric, distinct = np.zeros((size**2, len(first))), np.arange(len(first))  # from Σ's distinct entries to all
    symmetric[first * size + second, distinct] = symmetric[second * size + first, distinct] = 1

    between, own = _information(regression, table)
    between, own = between @ symmetric, symmetric.T @ own @ symmetric
    through_coefficients = np.linalg.solve(regression.information[0], between)
    precision = np.linalg.inv(regression.covariance.correlation)
    complete = symmetric.T @ np.kron(precision, precision) @ symmetric * regression.moments.gram[0, 0] / 2
    shares, axes = eigh(own - between.T @ through_coefficients, complete)
    inverse = axes / shares.clip(LEAST_INFORMATION) @ axes.T

    # An outcome that everyone has does not depend on Σ.
    of_covariance = -np.tensordot(inverse @ between.T, given_covariance, 1) * (regression.moments.gaps > 0)
    of_coefficients = given_covariance - np.tensordot(through_coefficients, of_covariance, 1)
    return JointRepresenters(of_coefficients, np.tensordot(symmetric, of_covariance, 1))


def covariance_scores(regression: Regression, residuals: Floats) -> Floats:
    """[row, column²], from residuals with NaN for a gap."""
    whitened, precisions = _whitened(regression, residuals)
    return (whitened[:, :, None] * whitened[:, None] - precisions).reshape(len(residuals), -1) / 2


def _information(regression: Regression, table: Table) -> tuple[Floats, Floats]:
    """Between β and Σ, [column × term, column²], and of Σ, [column², column²]: the sample's, scaled up to everyone."""
    sample = table.sample
    basis = regression.terms.at(sample.causes, sample.row_places)
    whitened, precisions = _whitened(regression, regression.response.observed(sample) - regression.means(sample, basis))
    weights, (rows, size) = sample.weights * table.design.weights.sum() / sample.weights.sum(), whitened.shape

    # Σ w Ω_kl u_m b_p. The penalties count as complete rows, whose residuals are the coefficients.
    between = np.array([(basis * weights * each) @ precisions.reshape(rows, -1) for each in whitened.T])
    precision = np.linalg.inv(regression.covariance.correlation)
    between -= np.multiply.outer(precision @ regression.coefficients * regression.penalties, precision.ravel())
    between = between.reshape(size, len(basis), size, size).transpose(2, 1, 3, 0).reshape(-1, size**2)

    # Σ w (u u′ − Ω / 2)_ad Ω_bc.
    spread = (whitened[:, :, None] * whitened[:, None] - precisions / 2).reshape(rows, -1)
    own = (spread.T * weights) @ precisions.reshape(rows, -1)
    return between, own.reshape((size,) * 4).transpose(0, 2, 3, 1).reshape(size**2, -1)


def _whitened(regression: Regression, residuals: Floats) -> tuple[Floats, Floats]:
    """u and Ω."""
    covariance = regression.covariance
    return covariance.whitened(residuals / covariance.sds), covariance.precisions(~np.isnan(residuals))
