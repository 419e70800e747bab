"""The fitted people's residuals under an estimator, a chunk at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import softmax

from iconet._arrays import Floats, Ints
from iconet._splines import MOST_LEVELS, Splines
from iconet._work import on_all_cores, one_blas_thread
from iconet.debiasing._correction import FEWEST, Correction
from iconet.debiasing._regression import Residuals, regress
from iconet.model import Estimator, Everyone, Imputer, Sample

IMPUTATIONS = 8
_CHUNK = 4096  # People at once.
_KEPT_CELLS = 20_000_000  # People times splines, up to which they stay in memory between the regression's two passes.


def fit_correction(estimator: Estimator, sample: Sample, imputer: Imputer) -> Correction:
    usable = ~np.isnan(sample.outcomes).all(1) & (sample.design.weights > 0)
    causes, outcomes = sample.causes[usable], sample.outcomes[usable]
    everyone = sample.everyone or Everyone(sample.design.only(usable), lambda: iter([(causes, outcomes)]))
    splines = Splines.of(causes, sample.cause_scales, FEWEST)
    ends = np.transpose([(scale.low, scale.high) for scale in sample.outcome_scales])
    thin_cells = _thin_cells(causes, outcomes, splines)

    def chunks() -> Iterator[tuple[Ints, Floats, Floats]]:
        for rows, causes, outcomes in everyone.placed():
            people = np.arange(rows.start, rows.stop)
            for at in (slice(start, start + _CHUNK) for start in range(0, len(people), _CHUNK)):
                yield people[at], causes[at], outcomes[at]

    def residuals(chunk: tuple[Ints, Floats, Floats]) -> Residuals:
        people, causes, outcomes = chunk
        outcomes = outcomes.copy()
        for j, level, k in thin_cells:
            outcomes[splines.rests_on(j, level, causes[:, j]), k] = np.nan
        basis, moments = np.empty((len(causes), len(splines.cause))), np.empty((2, *outcomes.shape))
        gaps = np.isnan(causes).any(1)
        for those in (those for those in (~gaps, gaps) if those.any()):
            if those is gaps:
                # Blind to the outcomes, as the regressors of their residuals must be.
                values, log_weights = imputer.impute(causes[gaps], IMPUTATIONS)
            else:
                values, log_weights = causes[those, None], np.zeros((those.sum(), 1))
            weights = softmax(log_weights, 1)
            basis[those], moments[:, those] = splines.mean(values, weights), _moments(estimator, values, weights, ends)
        return Residuals(people, basis, outcomes, *moments)

    with one_blas_thread():
        small = len(everyone.design.weights) * len(splines.cause) <= _KEPT_CELLS
        kept = list(on_all_cores(residuals, chunks())) if small else []

        def each(work: Callable[[Residuals], Any]) -> Iterator[Any]:
            return on_all_cores(work, kept) if small else on_all_cores(lambda chunk: work(residuals(chunk)), chunks())

        extremes = np.stack([np.nanmin(causes, 0), np.nanmax(causes, 0)])[:, None]
        peaks = splines.mean(extremes, np.ones((2, 1))).max(0).clip(1)
        return regress(splines, peaks, each, sample.acts_on, everyone.design)


def _thin_cells(causes: Floats, outcomes: Floats, splines: Splines) -> list[tuple[int, float, int]]:
    """Each cause, level and outcome where too few of the people behind that level's coefficient have the score."""
    cells = []
    for j, column in enumerate(causes.T):
        if splines.nominal[j] or len(np.unique(column[~np.isnan(column)])) <= MOST_LEVELS:
            for level in splines.knots[splines.cause == j].tolist():
                scored = ~np.isnan(outcomes[splines.rests_on(j, level, column)])
                cells += [(j, level, k) for k in np.flatnonzero(scored.sum(0) < FEWEST).tolist()]
    return cells


def _moments(estimator: Estimator, causes: Floats, weights: Floats, ends: Floats) -> Floats:
    """The mean and variance of the scores, [2, person, outcome], from causes as [person, imputation, cause]."""
    rows = causes.reshape(-1, causes.shape[-1])
    scores = estimator.outcomes(estimator.typical(rows), rows).clip(*ends[..., None])
    means, variances = (each.reshape(*weights.shape, -1) for each in (scores.mean(-1), scores.var(-1)))
    mean = (weights[..., None] * means).sum(1)
    return np.stack([mean, (weights[..., None] * (variances + (means - mean[:, None]) ** 2)).sum(1)])
