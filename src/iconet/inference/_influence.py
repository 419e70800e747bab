"""Each person's influence on the totals of an average: the doubly robust score

    φ = μ(changed x) − μ(x) + α(x) (y − μ(x)),

where μ is the fitted model's mean as the regression corrects it, and α are the regression's weights for that change.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet.inference._joint import JointRepresenters, covariance_scores, joint_representers
from iconet.inference._regression import Regression
from iconet.inference._table import Response, Rows, Table
from iconet.inference._terms import Term, Terms
from iconet.inference._variance import summed

#: What a change makes of some rows' causes, [row, cause].
Policy: TypeAlias = Callable[[Rows], Floats]
ALONE = 0.99  # The leverage from which a person's residual says nothing of their noise.


class Contrast(NamedTuple):
    """The mean under one policy less that under another. None leaves people as they are."""

    new: Policy | None
    old: Policy | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """Its totals are, for each group: the response as it is, and then each contrast."""

    response: Response
    terms: Terms
    contrasts: Sequence[Contrast]
    groups: Ints | None = None  # [person], numbered from 0
    #: Further sets of people whose weight is wanted, each [person].
    domains: Sequence[Callable[[Rows], Bools]] = ()
    #: If each row's contrasts count so many times, [row]. The totals are then only the weighted residuals' part.
    multiplier: Callable[[Rows], Floats] | None = None

    @cached_property
    def group_count(self) -> int:
        return 1 if self.groups is None else int(self.groups.max()) + 1

    def group_of(self, places: Ints) -> Ints:
        return np.zeros(len(places), int) if self.groups is None else self.groups[places]

    def term_totals(self, rows: Rows, basis: Floats) -> Floats:
        """M, [total, term]: what each total would be if the response were one of the terms."""
        found = np.zeros((1 + len(self.contrasts), self.group_count, len(basis)))
        group, weights = self.group_of(rows.row_places), rows.weights
        found[0] = summed(basis.T, group, self.group_count, weights)
        weights = weights * self.multiplier(rows) if self.multiplier else weights
        for own, contrast in zip(found[1:], self.contrasts, strict=True):
            new, old = (policy(rows) if policy else rows.causes for policy in contrast)
            differences = self.terms.differences(new, old, rows.row_places)
            own[:, self.terms.moving] = summed(differences.T, group, self.group_count, weights)
        return found.reshape(-1, len(basis))

    def weights(self, rows: Rows) -> Floats:
        """Each person's weight in each group and then in each domain, [person, set]."""
        members = self.group_of(rows.places)[:, None] == np.arange(self.group_count)
        sets = np.column_stack([members, *(domain(rows) for domain in self.domains)])
        return sets * np.bincount(rows.owners, rows.weights, len(rows.places))[:, None]


class Contribution(NamedTuple):
    """Of some people to a problem's totals."""

    value: Floats  # [total, column]
    influence: Floats  # [person, total, column]
    #: Over those who have the outcome, the sums of (w α)², of (w α)⁴, and of (w α)² among those who are ALONE. Then
    #: the sums of the weighted residuals' squares and fourth powers.
    weight_sums: Floats  # [5, total, column]


@dataclass(frozen=True, eq=False)
class Influence:
    problem: Problem
    regression: Regression
    term_totals: Floats  # M, [total, term]
    table: Table

    def of(self, rows: Rows) -> Contribution:
        regression, people, groups = self.regression, len(rows.places), self.problem.group_count
        basis, observed = regression.terms.at(rows.causes, rows.row_places), regression.response.observed(rows)
        means, known = regression.means(rows, basis), ~np.isnan(observed)
        plug_in, corrections = self._plug_in(rows, means), self._weighted_residuals(basis, observed - means)
        # A mean of scores that everyone has needs no model.
        complete = regression.moments.gaps == 0
        plug_in[:, 0, complete], corrections[:, :groups, complete] = observed[:, complete], 0

        def in_groups(values: Floats) -> Floats:
            found = np.zeros((len(values), values.shape[1], groups, values.shape[2]))
            found[np.arange(len(values)), :, self.problem.group_of(rows.row_places)] = values
            return found.reshape(corrections.shape)

        # The regression's own residuals add up to the penalties' pull, and are in its coefficients already.
        plug_in, for_sigma = in_groups(plug_in), self._through_covariance(observed - means)
        value = np.tensordot(rows.corrected_weights, plug_in + for_sigma, 1)
        value += np.tensordot(rows.corrected_weights - rows.weights, corrections, 1)

        weights = np.bincount(rows.owners, rows.weights, people)[rows.owners]
        leverage = (weights * (regression.complete_inverse @ basis * basis).sum(0))[:, None] * known
        leverage = (leverage / regression.known_shares).clip(0, ALONE)
        # HC2 (MacKinnon and White 1985), less the n / (n − 1) that the survey variance applies.
        inflation = np.sqrt((1 - 1 / max(len(self.table.design.weights), 2)) / (1 - leverage))
        noise = for_sigma + corrections * inflation[:, None]

        squares = summed(self.riesz_weights(basis), rows.owners, people, rows.weights) ** 2
        counted, alone = (summed(each * 1.0, rows.owners, people) > 0 for each in (known, leverage >= ALONE))
        realised = summed(noise, rows.owners, people, rows.corrected_weights)
        sums = (
            squares.T @ counted,
            squares.T**2 @ counted,
            squares.T @ alone,
            (realised**2).sum(0),
            ((realised**2) ** 2).sum(0),
        )
        return Contribution(
            value, summed(plug_in, rows.owners, people, rows.corrected_weights) + realised, np.array(sums)
        )

    def riesz_weights(self, basis: Floats) -> Floats:
        """α(x) as it would be with complete outcomes, [row, total]."""
        return basis.T @ (self.regression.complete_inverse @ self.term_totals.T)

    @cached_property
    def prior_errors(self) -> dict[Term, Floats]:
        """What the weights leave unbalanced of each term, times the SD of its prior: [total, column]."""
        regression, covariance = self.regression, self.regression.covariance
        found = np.zeros((len(regression.terms), len(self.term_totals), len(covariance.sds)))
        for block, own in zip(covariance.blocks, self._representers, strict=True):
            precision = np.linalg.inv(covariance.correlation)[np.ix_(block, block)]
            found[..., block] = np.einsum("kc,ctfk->tfk", precision, own.reshape(len(block), -1, *own.shape[1:]))
        found *= np.sqrt(regression.penalties)[:, None, None] * covariance.sds
        return dict(zip(regression.terms.priors, found, strict=True))

    @cached_property
    def prior_shares(self) -> Floats:
        """Of each total's variance under the working model: what comes from the priors; from their part that stands
        in for people; and from terms that have none.

        [3, total, column]. The last is near 1 where the people at hand say nothing of the total.
        """
        regression, covariance = self.regression, self.regression.covariance
        variances = np.zeros((len(self.term_totals), len(covariance.sds)))
        for block, own in zip(covariance.blocks, self._representers, strict=True):
            own = own.reshape(len(block), -1, *own.shape[1:])
            variances[:, block] = np.einsum("ft,ktfk->fk", self.term_totals, own) * covariance.sds[block] ** 2
        squares = np.array(list(self.prior_errors.values())) ** 2
        shares = np.ones(len(squares)), regression.least_penalties / regression.penalties, regression.is_open
        parts = np.tensordot(shares, squares, 1)
        return np.divide(parts, variances, out=np.zeros(parts.shape), where=variances > 0)

    def _plug_in(self, rows: Rows, means: Floats) -> Floats:
        """μ(x), and then each contrast of it: [row, 1 + contrast, column]."""
        found = np.zeros((len(means), 1 + len(self.problem.contrasts), means.shape[1]))
        found[:, 0] = means
        if self.problem.multiplier is None:
            for at, (new, old) in enumerate(self.problem.contrasts, 1):
                found[:, at] += self.regression.changes(rows, new(rows)) if new else 0
                found[:, at] -= self.regression.changes(rows, old(rows)) if old else 0
        return found

    def _weighted_residuals(self, basis: Floats, residuals: Floats) -> Floats:
        """α(x)(y − μ(x)), in which other outcomes make up for the missing ones: [row, total, column]."""
        covariance = self.regression.covariance
        whitened = covariance.whitened(residuals / covariance.sds)
        found = np.empty((len(residuals), len(self.term_totals), residuals.shape[1]))
        for block, own in zip(covariance.blocks, self._representers, strict=True):
            scores = (whitened.T[block, None] * basis).reshape(-1, len(residuals))
            found[..., block] = np.tensordot(scores.T, own * covariance.sds[block], 1)
        return found

    def _through_covariance(self, residuals: Floats) -> Floats | float:
        """Each row's influence by way of Σ, [row, total, column]. It counts where those who drop out differ."""
        if self._joint is None:
            return 0.0
        scores = covariance_scores(self.regression, residuals)
        return np.tensordot(scores, self._joint.of_covariance * self.regression.covariance.sds, 1)

    @cached_property
    def _joint(self) -> JointRepresenters | None:
        if not self.regression.covariance.is_joint:
            return None
        return joint_representers(self.regression, self.table, *self.regression.representers(self.term_totals))

    @cached_property
    def _representers(self) -> list[Floats]:
        return [self._joint.of_coefficients] if self._joint else self.regression.representers(self.term_totals)
