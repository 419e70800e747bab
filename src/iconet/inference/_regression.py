"""The regression of a fitted model's residuals on the terms b(x), and the weights that it gives to each residual.

With r the residuals, Ω the precision of a person's known outcomes and Λ the penalties, the coefficients β solve

    Σ w (Ω ⊗ b)(r − β′b) = (Σ⁻¹ ⊗ Λ) β.

A total M′β is then a weighted sum of the residuals. Its weights are a Riesz regression (Chernozhukov, Newey and Singh
2022): with complete outcomes, α(x) = b(x)′(Σ w b b′ + Λ)⁻¹ M.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats
from iconet.inference._covariance import Covariance
from iconet.inference._table import Response, Rows
from iconet.inference._terms import Prior, Terms

LEVEL_PENALTY = 1.0  # In people: a level that nobody holds lies about an SD of the residuals off its cause's line.
LEAST_G = 0.5  # Zellner's g of a shape that the data do not show. Tuned on the worlds of benchmarks/averages.py.
SLACK = 1e-9  # A penalty, as a share of a term's sum of squares, that only settles what the data leave open.


class Moments(NamedTuple):
    """Weighted sums over the rows that have some outcome. Responses are in SDs of their residuals."""

    gram: Floats  # b b′
    lost: Floats  # for each block, (Σ⁻¹ − Ω) ⊗ b b′: the information that its gaps take away
    scores: Floats  # Ω r ⊗ b, [column, term]
    residuals: Floats  # r ⊗ b, with 0 for a gap
    predictions: Floats  # the model's own means ⊗ b
    known: Floats  # [column]: the weight of those who have it
    gaps: Floats  # [column]: the rows that lack it

    @classmethod
    def of(cls, rows: Rows, basis: Floats, response: Response, covariance: Covariance) -> "Moments":
        predicted = rows.predicted(response) / covariance.sds
        residuals = response.observed(rows) / covariance.sds - predicted
        known = ~np.isnan(residuals)
        weighted = basis * (rows.weights * known.any(1))
        some = np.flatnonzero(known.any(1) & ~known.all(1))
        lacking = np.linalg.inv(covariance.correlation) - covariance.precisions(known[some])
        lost = []
        for block in covariance.blocks:
            own = np.zeros((len(block), len(basis)) * 2)
            for k, m in combinations_with_replacement(range(len(block)), 2) if len(some) else ():
                own[k, :, m] = own[m, :, k] = weighted[:, some] * lacking[:, block[k], block[m]] @ basis[:, some].T
            lost.append(own.reshape(len(block) * len(basis), -1))
        sums = (weighted @ each for each in (covariance.whitened(residuals), np.nan_to_num(residuals), predicted))
        scores, residual_sums, predictions = (each.T for each in sums)
        gaps = (~known).sum(0, float)
        return cls(weighted @ basis.T, np.array(lost), scores, residual_sums, predictions, rows.weights @ known, gaps)

    def plus(self, other: "Moments") -> "Moments":
        return Moments._make(map(np.add, self, other))


@dataclass(frozen=True, eq=False)
class Regression:
    response: Response
    terms: Terms
    covariance: Covariance
    moments: Moments

    @cached_property
    def penalties(self) -> Floats:
        """Λ, [term].

        A shape has Zellner's g prior, with g = t² − 1 by empirical Bayes, for its largest t in the scores or in their
        residuals. So one that the model or the data show is left free, and one that neither does counts for a part.
        """
        priors, moments = np.array(list(self.terms.priors.values())), self.moments
        flat, shapes, gram = np.flatnonzero(priors == Prior.FLAT), np.flatnonzero(priors != Prior.FLAT), moments.gram
        penalties = self.least_penalties.copy()
        on_flat = np.linalg.solve(gram[np.ix_(flat, flat)] + np.diag(self._slack[flat]), gram[np.ix_(flat, shapes)])
        information = (gram[shapes, shapes] - (gram[np.ix_(flat, shapes)] * on_flat).sum(0)).clip(0)
        residuals, predictions = (
            each[:, shapes] - each[:, flat] @ on_flat for each in (moments.residuals, moments.predictions)
        )
        shares = self.known_shares[:, None]
        squares = np.maximum(residuals**2, (residuals + shares * predictions) ** 2) / shares
        g = np.maximum(squares.max(0) / (information + self._slack[shapes]) - 1, LEAST_G)
        penalties[shapes] += information / g
        return penalties

    @cached_property
    def least_penalties(self) -> Floats:
        """[term]: the part of Λ that does not grow with the number of people."""
        is_level = [prior is Prior.LEVEL for prior in self.terms.priors.values()]
        return np.where(is_level, LEVEL_PENALTY, self._slack)

    @cached_property
    def is_open(self) -> Bools:
        """[term]: those that nothing but the slack holds back."""
        return self.penalties < 10 * self._slack

    @cached_property
    def known_shares(self) -> Floats:
        """[column]: of those who have some outcome."""
        return (self.moments.known / max(self.moments.gram[0, 0], SLACK)).clip(SLACK)

    @cached_property
    def coefficients(self) -> Floats:
        """β in SDs, [column, term]."""
        found = np.zeros(self.moments.scores.shape)
        for block, information in zip(self.covariance.blocks, self.information, strict=True):
            found[block] = np.linalg.solve(information, self.moments.scores[block].ravel()).reshape(len(block), -1)
        return found

    @cached_property
    def complete_inverse(self) -> Floats:
        """(Σ w b b′ + Λ)⁻¹."""
        return np.linalg.inv(self.moments.gram + np.diag(self.penalties))

    def representers(self, totals: Floats) -> list[Floats]:
        """For each block, ρ as [column × term, total, column]: the total M′β_k is Σ w ρ′(Ω r ⊗ b).

        `totals` holds each M, [total, term].
        """
        found = []
        for block, information in zip(self.covariance.blocks, self.information, strict=True):
            wanted = np.einsum("ck,ft->ctfk", np.eye(len(block)), totals).reshape(len(information), -1)
            found.append(np.linalg.solve(information, wanted).reshape(len(information), len(totals), len(block)))
        return found

    def means(self, rows: Rows, basis: Floats) -> Floats:
        """The fitted model's, corrected by this regression: [row, column]."""
        return rows.predicted(self.response) + basis.T @ self.coefficients.T * self.covariance.sds

    def changes(self, rows: Rows, causes: Floats) -> Floats:
        """How far those means move with these other causes, [row, column]."""
        found, moved = np.zeros((len(causes), len(self.coefficients))), (causes != rows.causes).any(1)
        if moved.any():
            places, slopes = rows.row_places[moved], self.coefficients[:, self.terms.moving].T * self.covariance.sds
            found[moved] = self.response.predicted(causes[moved], places) - rows.predicted(self.response)[moved]
            found[moved] += self.terms.differences(causes[moved], rows.causes[moved], places).T @ slopes
        return found

    @cached_property
    def _slack(self) -> Floats:
        return SLACK * (np.diag(self.moments.gram) + 1)

    @cached_property
    def information(self) -> list[Floats]:
        """Of β, for each block: [column × term, column × term]."""
        precision, gram = np.linalg.inv(self.covariance.correlation), self.moments.gram + np.diag(self.penalties)
        pairs = zip(self.covariance.blocks, self.moments.lost, strict=True)
        return [np.kron(precision[np.ix_(block, block)], gram) - lost for block, lost in pairs]
