"""Causes that an outcome's `causes` list leaves out, though they predict it.

The model is adjusted for them, so it fits no worse. But it answers that changing them does nothing.
"""

import numpy as np
from scipy.special import chdtrc

from iconet._arrays import Floats
from iconet.checking._trial import Trial

EXPLAINED = 0.01  # The share of an outcome's variance that such a cause may explain, beyond what chance gives.
FALSE_ALARMS = 0.001  # The level of all the tests together, by Bonferroni.


def omitted_causes(trial: Trial) -> list[str]:
    """Each that clearly predicts an outcome beyond the listed causes, in words, and the strongest first."""
    codebook, found = trial.codebook, []
    acts_on, owners = codebook.acts_on, trial.splines.cause
    for k in np.flatnonzero(~acts_on.all(0)):
        seen = ~np.isnan(trial.coded.modelled[:, k])
        scores, basis, counts = trial.coded.modelled[seen, k], trial.basis[seen], trial.coded.design.only(seen).counts
        root, total = np.sqrt(counts)[:, None], counts @ (scores - np.average(scores, weights=counts)) ** 2
        listed = _with_link(basis[:, acts_on[owners, k]], scores, root)
        # What the listed causes leave of the outcome and of every spline (Frisch and Waugh).
        left = np.c_[scores, basis] * root
        left -= listed * root @ np.linalg.lstsq(listed * root, left)[0]
        residuals, splines = left[:, 0], left[:, 1:]
        for j in np.flatnonzero(~acts_on[:, k]):
            explained, p_value = _score_test(residuals, splines[:, owners == j])
            if explained > EXPLAINED * total and p_value * np.count_nonzero(~acts_on) < FALSE_ALARMS:
                found.append((explained / total, codebook.causes[j].name, trial.names[k]))
    return [f"{cause} explains a further {share:.0%} of {name}" for share, cause, name in sorted(found, reverse=True)]


def _with_link(splines: Floats, scores: Floats, root: Floats) -> Floats:
    """With a constant and powers of their prediction, or a mere correlate could stand in for the bend at a floor."""
    columns = np.c_[np.ones(len(scores)), splines]
    predicted = columns @ np.linalg.lstsq(columns * root, (scores - scores.mean()) / scores.std() * root[:, 0])[0]
    return np.c_[columns, predicted**2, predicted**3]


def _score_test(residuals: Floats, splines: Floats) -> tuple[float, float]:
    """The sum of squares that the splines explain beyond chance, and a p-value that allows for unequal variances."""
    axes, sizes, _ = np.linalg.svd(splines, full_matrices=False)
    axes = axes[:, sizes > 1e-6]  # A cause's splines add up to the constant, which has been taken out.
    if not axes.size:
        return 0.0, 1.0
    scores = axes * residuals[:, None]
    gradient, variance = scores.sum(0), scores.T @ scores
    statistic = gradient @ np.linalg.pinv(variance) @ gradient
    return float(gradient @ gradient - np.trace(variance)), float(chdtrc(len(gradient), statistic))
