"""Where fitting starts: a ridge regression of rough latent scores, and the variogram of what it leaves."""

import numpy as np

from iconet._arrays import Floats
from iconet._panel import Panel
from iconet.fitting.waves._prior import Prior
from iconet.fitting.waves._variogram import covariance, fit_course
from iconet.model.waves._system import Parameters, Structure

RIDGE = 20.0  # In rows.
LEAST_SD = 0.2  # A part that starts at 0 would stay there, since the likelihood is even in it.


def starting_point(structure: Structure, panel: Panel, prior: Prior, gap: float) -> Parameters:
    rows = structure.rows(panel)
    latent = structure.family.link(prior.mean.shape, rows.scores)
    coefficients = np.array([_regression(rows.columns, own) for own in latent])
    residuals = (latent - coefficients @ rows.columns.T).T
    course = fit_course(panel.take(rows.steps.rows), residuals, gap)
    level, drift, noise = (np.sqrt(part).clip(LEAST_SD) for part in course[:3])

    # Every part starts with the residuals' correlations.
    spread = np.sqrt(np.diag(of_residuals := covariance(residuals)))
    correlation = of_residuals / np.outer(spread, spread)
    root, (sizes, axes) = np.linalg.cholesky(correlation), np.linalg.eigh(correlation)
    loadings = axes[:, -1] * np.sqrt(sizes[-1]) / 2
    return prior.mean._replace(
        coefficients=coefficients,
        level=level[:, None] * root,
        drift=drift[:, None] * root,
        log_rate=np.log(course.rate).mean(),
        shared=noise * loadings,
        log_noise=np.log(noise * np.sqrt(1 - loadings**2)),
    )


def _regression(columns: Floats, scores: Floats) -> Floats:
    seen = ~np.isnan(scores)
    gram = columns[seen].T @ columns[seen] + RIDGE * np.eye(columns.shape[1])
    return np.linalg.solve(gram, columns[seen].T @ scores[seen])
