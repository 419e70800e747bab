"""The covariance Σ of the residuals of several outcomes, through which one outcome stands in for another's gaps.

It is unstructured, and estimated by maximum likelihood with the EM algorithm, as in a repeated-measures model
(Jennrich and Schluchter 1986).
"""

from typing import NamedTuple, Self

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet.inference._donors import patterns
from iconet.inference._table import Response, Table
from iconet.inference._terms import Terms

_ITERATIONS, _TOLERANCE = 200, 1e-4
_RIDGE = 0.01  # In people. It settles terms that repeat each other, and leaves some residual where terms are many.


class Covariance(NamedTuple):
    sds: Floats  # [column]. Everything else is in these units.
    correlation: Floats  # [column, column]
    is_joint: bool  # False where everyone has all outcomes or none, since each regression then stands alone

    @classmethod
    def of(cls, table: Table, response: Response, terms: Terms) -> Self:
        """From the table's sample, around the fitted model and these terms."""
        sample = table.sample
        observed = response.observed(sample)
        residuals = observed - sample.predicted(response)
        seen = ~np.isnan(residuals).all(1) & (sample.weights > 0)
        design, weights = terms.at(sample.causes[seen], sample.row_places[seen]).T, sample.weights[seen]
        residuals, known = np.nan_to_num(residuals[seen]), ~np.isnan(residuals[seen])

        fits, sds = np.zeros(residuals.shape), np.zeros(residuals.shape[1])
        for having, columns in _by_gaps(known):
            counts = weights * having
            fits[:, columns] = design @ (_solver(design, counts) @ residuals[:, columns])
            squares = counts @ (residuals[:, columns] - fits[:, columns]) ** 2 / (counts.sum() or 1)
            sds[columns] = np.sqrt(squares * having.sum() / max(having.sum() - design.shape[1], 1))
        sds = np.maximum(sds, 1e-9 * np.abs(np.nan_to_num(observed)).max(0)) + 1e-100  # Scores may have no noise.
        if known.all():
            return cls(sds, np.eye(len(sds)), False)
        return cls(sds, _maximised(residuals / sds, known, design, weights, fits / sds), True)

    @property
    def blocks(self) -> list[Ints]:
        """The columns whose regressions are solved together."""
        columns = np.arange(len(self.sds))
        return list(columns[None] if self.is_joint else columns[:, None])

    def precisions(self, known: Bools) -> Floats:
        """Ω, [row, column, column]: the inverse of Σ among each row's known outcomes, with 0 for the others."""
        kinds, which = patterns(known)
        return _precisions(self.correlation, kinds)[which]

    def whitened(self, residuals: Floats) -> Floats:
        """Ω e for each row of residuals in SDs, whose gaps are NaN."""
        found, gaps = np.nan_to_num(residuals), np.isnan(residuals)
        if not self.is_joint:
            return found
        some = np.flatnonzero(gaps.any(1))
        with_gaps = np.einsum("rkl,rl->rk", self.precisions(~gaps[some]), found[some])
        found = found @ np.linalg.inv(self.correlation)
        found[some] = with_gaps
        return found


def _maximised(scores: Floats, known: Bools, design: Floats, weights: Floats, fits: Floats) -> Floats:
    """Σ, starting from these `fits`. One made-up person whose outcomes are unrelated keeps it invertible."""
    (kinds, which), solver, size = patterns(known), _solver(design, weights), scores.shape[1]
    totals, covariance = np.bincount(which, weights), np.eye(size)
    for _ in range(_ITERATIONS):
        regressions = covariance @ _precisions(covariance, kinds)  # of all outcomes on each pattern's known ones
        completed = fits + np.einsum("rkl,rl->rk", regressions[which], scores - fits)
        fits = design @ (solver @ completed)
        unexplained = totals.sum() * covariance - np.tensordot(totals, regressions, 1) @ covariance
        scatter = (completed - fits).T * weights @ (completed - fits) + unexplained
        before, covariance = covariance, (scatter + np.eye(size)) / (totals.sum() + 1)
        if np.abs(covariance - before).max() < _TOLERANCE:
            break
    return covariance


def _by_gaps(known: Bools) -> list[tuple[Bools, Bools]]:
    """Each set of people, with the columns that just they have."""
    kinds, which = patterns(known.T)
    return [(having, which == at) for at, having in enumerate(kinds)]


def _precisions(covariance: Floats, kinds: Bools) -> Floats:
    both = kinds[:, :, None] & kinds[:, None]
    return np.linalg.inv(np.where(both, covariance, np.eye(len(covariance)))) * both


def _solver(design: Floats, weights: Floats) -> Floats:
    """The map from a response to its weighted least-squares coefficients, [term, row]."""
    weighted = design.T * weights
    return np.linalg.solve(weighted @ design + _RIDGE * np.eye(design.shape[1]), weighted)
