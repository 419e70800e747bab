"""Where fitting starts: a ridge regression, and the factor from the first principal component of its residuals."""

from itertools import islice
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import chdtrc

from iconet._arrays import Floats, Ints
from iconet.fitting.factor._features import RIDGE, Features, Shape
from iconet.fitting.factor._hidden_units import HIDDEN_UNITS
from iconet.fitting.factor._pursuit import bent_directions

SIGNIFICANT = 0.01  # The p value below which residuals that go together are taken for a shared factor.
LEAST_CORRELATION = 0.1  # Between two outcomes, that is worth calling one.

#: A steady factor starts with the same loadings for everyone. Those of any other may start by following the means.
Sought: TypeAlias = Literal["any factor", "a steady factor", "no factor"]


class Start(NamedTuple):
    """Each is [latent score], unless it says otherwise."""

    features: Ints  # that the mean starts with
    coefficients: Floats  # of those, [latent score, feature]
    directions: Floats  # of the hidden units that it starts with, [unit, constant or line]
    unit_weights: Floats  # [unit, latent score]
    spread: Floats  # of the residuals
    index_scale: Floats
    along_means: Floats  # how much each takes of a term that all share: as it does of the others
    along_factor: Floats  # or as it does of the factor
    kurtosis: Floats  # [feature]
    factor: Floats | None  # each loading as a line in the standardised mean, [intercept or slope, latent score]


def starting_values(
    features: Features, functions: Floats, continuous: Ints, latent: Floats, owners: Ints, sought: Sought
) -> Start:
    """From the basis functions as [function, person], and rough latent scores with NaN for a gap.

    The `continuous` causes start with their powers, since their far ends would otherwise set the residuals.
    """
    powers = features.having(Shape.SQUARE, Shape.CUBE)
    used = np.r_[features.having(Shape.CONSTANT, Shape.LINE), powers[np.isin(features.causes[powers, 0], continuous)]]
    values = features.mixing.astype(np.float32) @ functions
    kurtosis = ((values**2) ** 2).mean(1) / (values**2).mean(1).clip(1e-12) ** 2
    lines = features.mixing[features.having(Shape.CONSTANT, Shape.LINE)] @ functions
    bent = dict(islice(bent_directions(lines, values, latent).items(), HIDDEN_UNITS))
    directions = np.reshape([*bent.values()], (-1, len(lines)))
    design = np.vstack([features.mixing[used] @ functions, np.tanh(directions @ lines)])
    coefficients, penalty = np.zeros((len(latent), len(design))), RIDGE * (np.arange(len(design)) > 0)
    for k, (own, scores) in enumerate(zip(coefficients, latent, strict=True)):
        seen = ~np.isnan(scores)
        mine = np.flatnonzero(np.r_[np.ones(len(used)), np.equal([*bent], k)])
        x = design[np.ix_(mine, seen)]
        own[mine] = np.linalg.solve(x @ x.T + np.diag(penalty[mine]), x @ scores[seen])
    means = coefficients @ design
    spread = np.sqrt(np.nanmean((latent - means) ** 2, 1)).clip(0.01)
    residuals, means = np.nan_to_num(latent - means) / spread[:, None], means - means.mean(1, keepdims=True)
    index_scale = means.std(1).clip(0.1)
    factor = _factor(residuals, means / index_scale[:, None], owners, sought)
    along_factor = along_means = _first_component(means @ means.T)
    if factor is not None:
        factor *= spread
        along_factor = factor[0] / np.sqrt(np.mean(factor[0] ** 2)) if factor[0].any() else along_means
    of_features, of_units = np.split(coefficients, [len(used)], 1)
    return Start(
        used, of_features, directions, of_units.T, spread, index_scale, along_means, along_factor, kurtosis, factor
    )


def _factor(residuals: Floats, means: Floats, owners: Ints, sought: Sought) -> Floats | None:
    """None if the outcomes share nothing.

    Residuals can go together without being correlated, where the factor multiplies effects of either sign. The
    component is then taken over the residuals times the means as well.
    """
    count, apart, bounded = len(residuals), owners[:, None] != owners, residuals.clip(-3, 3)
    if not apart.any():
        return None
    both = np.vstack([bounded, bounded * np.tanh(means)])
    statistics = (both @ both.T) ** 2 / (both**2 @ both.T**2 + 1e-9)
    plain, varying = statistics[:count, :count][apart].sum() / 2, statistics[count:, count:][apart].sum() / 2
    norms = np.sqrt(both**2 @ (both.T != 0) + 1e-9)  # Among the people who have both outcomes.
    correlation, pairs = both @ both.T / (norms * norms.T) * np.tile(apart, (2, 2)), apart.sum() / 2
    is_significant = chdtrc(pairs, plain) < SIGNIFICANT or chdtrc(pairs, varying) < SIGNIFICANT**2
    if not is_significant or np.abs(correlation).max() < LEAST_CORRELATION:
        return None
    if plain > varying or sought == "a steady factor":
        correlation[count:], correlation[:, count:] = 0, 0
    return _first_component(correlation).reshape(2, count) / 2


def _first_component(matrix: Floats) -> Floats:
    """With a mean square of 1."""
    return np.linalg.eigh(matrix)[1][:, -1] * np.sqrt(len(matrix))
