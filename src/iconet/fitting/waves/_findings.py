"""What a fitted model of waves says of people as a whole: their factor, how far gains differ, and its form."""

import numpy as np
from scipy.optimize import approx_fprime
from scipy.special import chdtrc

from iconet._arrays import Bools, Floats
from iconet.fitting._optimiser import covariance_root
from iconet.fitting.waves._prior import Prior
from iconet.model._kinds import Kind
from iconet.model.waves._abduction import Factor
from iconet.model.waves._system import Parameters, Rows, Structure
from iconet.model.waves._terms import Terms
from iconet.model.waves._waves_model import Effects

SURPRISE = 0.01  # The p value under which a curve is named in the form. It is in the model either way.
# The same for the gains' SD, in standard errors. Its prior alone puts it about 2 from 0, and where gains do not differ
# its posterior mode stays above 0.
CLEAR_GAINS = 4


def factor_of(structure: Structure, rows: Rows, at: Parameters) -> Factor:
    """The first principal component of the stable levels, with their part that is tied to the causes."""
    tied = structure.tied_levels(rows, at.coefficients)
    covariance = np.cov(tied.T) + at.level @ at.level.T + np.outer(at.level_by_size, at.level_by_size)
    sizes, axes = np.linalg.eigh(covariance)
    weights = axes[:, -1] * np.copysign(1 / np.sqrt(sizes[-1]), axes[0, -1])
    return Factor(weights, float(tied.mean(0) @ weights))


def gain_sd(at: Parameters, rows: Rows) -> float:
    return float(np.sqrt(at.gain @ at.gain + at.gain_by_size**2 + np.var(rows.traits @ at.gain_by_traits)))


def supported_kinds(
    terms: Terms, rows: Rows, prior: Prior, vector: Floats, information: Floats, within: Effects
) -> Bools:
    """For each `Kind`, by Wald tests."""
    slopes = approx_fprime(vector, lambda moved: gain_sd(prior.parameters(moved), rows))
    error = np.linalg.norm(covariance_root(prior.variance, information) @ slopes)
    found = {
        Kind.LINES: True,
        Kind.CURVES: _is_curved(terms, within),
        Kind.PERSONAL: terms.followed.any() and gain_sd(prior.parameters(vector), rows) > CLEAR_GAINS * error,
    }
    return np.array([found.get(kind, False) for kind in Kind], bool)


def _is_curved(terms: Terms, effects: Effects) -> bool:
    """Whether any one curve stands out, after Bonferroni's correction."""
    curves = np.flatnonzero(~terms.causes.is_line)
    squares = effects.estimate[:, curves] ** 2 / effects.deviations[..., curves].var(0)
    return bool((chdtrc(1, squares) * squares.size < SURPRISE).any())
