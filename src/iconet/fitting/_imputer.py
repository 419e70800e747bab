"""Fitting the imputation model, and the support of the causes.

People with gaps may differ from the others in their outcomes. So the table is first completed by chained equations in
which the outcomes take part, and p(a cause | the other causes) is then fitted to everyone.
"""

from collections.abc import Sequence

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._scale import Scale
from iconet._work import one_blas_thread
from iconet.fitting._binning import fit_bins
from iconet.fitting._conditionals import Candidates
from iconet.graph import positive_definite
from iconet.model._bins import Bins, normal_scores
from iconet.model._imputation import SWEEPS, Conditional, Imputer
from iconet.model._support import Support

# The first fit takes a gap in a predictor for the mean. Where a column lacks over MANY_GAPS of its answers, that
# matters, and fitting and imputing alternate CYCLES times. Tuned on benchmarks/gaps.py's worlds with two confounders.
MANY_GAPS, CYCLES = 0.1, 3
USUAL = 0.999  # The share of the fitted people within the support. The very furthest is often a careless row.
# For speed, a large table is sampled: this many answers, but no fewer people than the next.
_ANSWERS, _LEAST_PEOPLE = 40_000, 2_000
_PEOPLE_FOR_QUANTILES = 20_000


def fit_imputer(causes: Floats, outcomes: Floats, scales: Sequence[Scale], weights: Floats) -> Imputer:
    """`causes` and `outcomes` are [person, column], with NaN for a gap. `weights` are survey weights, in any unit."""
    some = _sample(len(causes), max(_ANSWERS // len(scales), _LEAST_PEOPLE))
    with one_blas_thread():
        bins = fit_bins(causes, scales)
        table, weights = causes[some], weights[some] / weights[some].mean()
        if np.isnan(table).any():
            outcome_bins = fit_bins(outcomes[some], [Scale()] * outcomes.shape[1])
            table = _completed(np.c_[table, outcomes[some]], bins + outcome_bins, weights)[:, : len(bins)]
        return _fitted(table, table, bins, weights, np.ones(len(bins), bool))


def fit_support(causes: Floats, imputer: Imputer) -> Support:
    complete = _drawn(imputer, causes[_sample(len(causes), _PEOPLE_FOR_QUANTILES)])
    distances = Support(imputer.bins, imputer.precision, np.inf).distance(complete)
    # Rounded up, since in a small sample this quantile is nearly one person's distance.
    return Support(imputer.bins, imputer.precision, float(np.ceil(np.quantile(distances, USUAL))))


def _completed(table: Floats, bins: tuple[Bins, ...], weights: Floats) -> Floats:
    """The table with one draw in each gap, given all the other columns."""
    gaps, completed = np.isnan(table).mean(0), table
    for _ in range(CYCLES if gaps.max() > MANY_GAPS else 1):
        completed = _drawn(_fitted(table, completed, bins, weights, gaps > 0), table)
    return completed


def _fitted(answers: Floats, predictors: Floats, bins: tuple[Bins, ...], weights: Floats, wanted: Bools) -> Imputer:
    """Models of the `wanted` columns of `answers`, given the other columns of `predictors`."""
    precision = np.linalg.inv(_correlation(normal_scores(bins, predictors), ~np.isnan(predictors), weights))
    candidates = Candidates(predictors, bins, precision, weights)
    conditionals = (candidates.fit(j, answers[:, j]) if wanted[j] else _marginal(own) for j, own in enumerate(bins))
    return Imputer(bins, precision, tuple(conditionals))


def _marginal(bins: Bins) -> Conditional:
    return Conditional(np.log(bins.shares), np.zeros(len(bins.shares)), np.zeros((0, 5), int), np.zeros(0))


def _correlation(scores: Floats, seen: Bools, weights: Floats) -> Floats:
    """From the people who gave both answers, shrunk by adding one uncorrelated person for each column."""
    columns, both = scores.shape[1], (seen.T * weights) @ seen
    centred = (scores - weights @ scores / np.diag(both).clip(1e-9)) * seen
    covariance = ((centred.T * weights) @ centred + columns * np.eye(columns)) / (both + columns)
    spread = np.sqrt(np.diag(covariance))
    return positive_definite(covariance / np.outer(spread, spread), 0.02)


def _drawn(imputer: Imputer, table: Floats) -> Floats:
    """Random numbers are dealt out in the order of people's answers, so that the order of the rows does not matter."""
    gaps, completed = np.isnan(table), table.copy()
    people = np.flatnonzero(gaps.any(1))
    if len(people):
        people = people[np.lexsort(np.c_[normal_scores(imputer.bins, table[people]), gaps[people]].T)]
        uniform = np.random.default_rng(0).random((len(people), 1 + SWEEPS, gaps.sum(1).max(), 1))
        completed[people] = imputer.draw(table[people], uniform)[:, 0]
    return completed


def _sample(people: int, most: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(people, min(people, most), replace=False))
