"""Where fitting starts: a ridge regression, and the factor from the first principal component of its residuals."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from iconet._arrays import Bools, Floats
from iconet.methods.factor._basis import LINE_RIDGE, Basis, Features, Shape
from iconet.methods.factor._link import PIECES, SMOOTH
from iconet.methods.factor._mechanism import BENDS, RIDGES, Weights

SIGNIFICANT = 0.01  # The p-value below which residuals that go together are taken for a shared factor.
SHARED = 0.1  # The least correlation between two outcomes that is worth calling one.


class Start(NamedTuple):
    weights: Weights
    common: Floats  # [outcome]
    reach: Floats  # [outcome]
    has_factor: bool


def start(
    basis: Basis, features: Features, causes: Floats, latent: Floats, acts_on: Bools, cut: int, degree: int, seek: bool
) -> Start:
    """`causes` are complete, and `latent` has NaN for a gap. A factor is looked for only if `seek`."""
    outcomes, seen = latent.shape[1], ~np.isnan(latent)
    values = basis.raw(causes.T).T @ basis.mixing
    terms = np.zeros((outcomes + 1, degree + 2, len(features.shape)))
    allowed = acts_on[basis.cause[features.columns[0]]] & (features.shape <= Shape.POWER)[:, None]
    allowed[0] = True
    for k in range(outcomes):
        x, y = values[seen[:, k]][:, allowed[:, k]], latent[seen[:, k], k]
        terms[k, 0, allowed[:, k]] = np.linalg.solve(x.T @ x + LINE_RIDGE * np.eye(x.shape[1]), x.T @ y)
    means = values @ terms[:-1, 0].T
    left = np.nan_to_num(latent - means)
    spread = np.sqrt((left**2).sum(0) / seen.sum(0).clip(1)).clip(0.01)

    reach = means.std(0).clip(0.1)
    bends = np.zeros((BENDS + RIDGES, outcomes, degree + 2, 1))
    factor = _factor(left / spread, means / reach) if seek and outcomes > 1 else None
    if factor is not None:
        terms[:-1, 1, 0], bends[0, :, 1, 0] = factor * spread
    terms[:-1, -1, 0] = np.log(spread * (1 if factor is None else 0.6))
    others = np.zeros((cut, SMOOTH + PIECES, 1)), np.zeros((2, outcomes - cut, 1))
    weights = Weights(terms, np.zeros((RIDGES, terms.shape[-1])), bends, *others)
    return Start(weights, _first_component(means.T @ means), reach, factor is not None)


def _factor(left: Floats, means: Floats) -> Floats | None:
    """Each loading as a line in the standardised mean, [intercept or slope, outcome]; None if nothing is shared.

    Residuals can go together without being correlated, where the factor multiplies effects of either sign. The
    component is then taken over the residuals times the means as well.
    """
    outcomes = left.shape[1]
    both = np.hstack([left.clip(-3, 3), left.clip(-3, 3) * np.tanh(means)])
    squares, apart = (both.T @ both) ** 2 / ((both**2).T @ both**2 + 1e-9), ~np.eye(outcomes, dtype=bool)
    plain, varying = squares[:outcomes, :outcomes][apart].sum() / 2, squares[outcomes:, outcomes:][apart].sum() / 2
    # Among the people who have both outcomes.
    norms = np.sqrt((both**2).T @ (both != 0) + 1e-9)
    correlation = both.T @ both / (norms * norms.T) * np.tile(apart, (2, 2))
    pairs = apart.sum() / 2
    if min(chdtrc(pairs, plain), 100 * chdtrc(pairs, varying)) > SIGNIFICANT or np.abs(correlation).max() < SHARED:
        return None
    if plain > varying:
        correlation[outcomes:], correlation[:, outcomes:] = 0, 0
    return _first_component(correlation).reshape(2, outcomes) / 2


def _first_component(matrix: Floats) -> Floats:
    """With a mean square of 1."""
    return np.linalg.eigh(matrix)[1][:, -1] * np.sqrt(len(matrix))
