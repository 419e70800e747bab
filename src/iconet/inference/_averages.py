"""From problems to estimates, in two passes over the people: one for the regressions, and one for the influences."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._limits import AVERAGE_TERMS
from iconet.inference._auxiliary import extended
from iconet.inference._covariance import Covariance
from iconet.inference._estimate import Estimate
from iconet.inference._influence import Contribution, Influence, Problem
from iconet.inference._regression import Moments, Regression
from iconet.inference._table import Rows, Table
from iconet.inference._terms import Term
from iconet.inference._variance import InfluenceSums, as_errors


class Totals(NamedTuple):
    """A problem's weighted totals. Divided by a weight, one becomes a mean."""

    as_they_are: Estimate  # [group, column]
    contrasts: Estimate  # [contrast, group, column]
    weights: Estimate  # [group, column]
    domain_weights: Estimate  # [domain, column]
    # Each [contrast, group, column]:
    is_identified: Bools  # whether the people at hand say anything of it
    people: Floats  # the effective number on whom it rests: (Σ α²)² / Σ α⁴
    unseen_share: Floats  # of its variance: what comes from levels that hardly anyone holds


def solved(table: Table, problems: Sequence[Problem]) -> list[Influence]:
    """The first pass."""
    problems, covariances = zip(*(_prepared(table, problem) for problem in problems), strict=True)

    def sums(rows: Rows) -> list[tuple[Moments, Floats]]:
        found = []
        for problem, covariance in zip(problems, covariances, strict=True):
            basis = problem.terms.at(rows.causes, rows.row_places)
            found.append((Moments.of(rows, basis, problem.response, covariance), problem.term_totals(rows, basis)))
        return found

    def added(one: list[tuple[Moments, Floats]], other: list[tuple[Moments, Floats]]) -> list[tuple[Moments, Floats]]:
        return [(mine[0].plus(theirs[0]), mine[1] + theirs[1]) for mine, theirs in zip(one, other, strict=True)]

    everyone = reduce(added, table.each(sums))
    return [
        Influence(problem, Regression(problem.response, problem.terms, covariance, moments), term_totals, table)
        for problem, covariance, (moments, term_totals) in zip(problems, covariances, everyone, strict=True)
    ]


def totals(table: Table, families: Sequence[Sequence[Influence]]) -> list[list[Totals]]:
    """The second pass. The estimates of one family share their errors, and so can be combined with each other."""
    tallies = [_Tally(table, family, name=f"family {number}") for number, family in enumerate(families)]

    def contributions(rows: Rows) -> tuple[Rows, list[list[Contribution]]]:
        return rows, [[influence.of(rows) for influence in family] for family in families]

    for rows, found in table.each(contributions):
        for tally, own in zip(tallies, found, strict=True):
            tally.add(rows, own)
    return [tally.totals() for tally in tallies]


def _prepared(table: Table, problem: Problem) -> tuple[Problem, Covariance]:
    """With any auxiliary outcomes after its own."""
    if (key := (extended, problem.response)) not in table.kept:
        table.kept[key] = extended(table, problem.response, problem.terms.left_out)
    response = table.kept[key]
    is_seen = ~np.isnan(response.observed(table.sample))
    columns = 1 if (is_seen.all(1) | ~is_seen.any(1)).all() else is_seen.shape[1]
    AVERAGE_TERMS.check(len(problem.terms) * columns, "This average needs")
    return replace(problem, response=response), Covariance.of(table, response, problem.terms)


class _Tally:
    """Running sums for a family. Each problem has its totals and then its weights, in the columns that all share."""

    def __init__(self, table: Table, family: Sequence[Influence], name: str) -> None:
        self.table, self.family, self.name = table, family, name
        self.columns = min(len(each.regression.covariance.sds) for each in family)
        sizes = [len(each.term_totals) + each.problem.group_count + len(each.problem.domains) for each in family]
        self.starts = [*accumulate(sizes, initial=0)]
        self.values = np.zeros((self.starts[-1], self.columns))
        self.weight_sums = np.zeros((5, *self.values.shape))
        self.sums = InfluenceSums(table.variance, *self.values.shape)

    def add(self, rows: Rows, contributions: Sequence[Contribution]) -> None:
        influence = np.empty((len(rows.places), *self.values.shape))
        for each, own, (start, end) in zip(self.family, contributions, pairwise(self.starts), strict=True):
            middle, weights = start + len(own.value), each.problem.weights(rows)[..., None]
            influence[:, start:middle], influence[:, middle:end] = own.influence[..., : self.columns], weights
            self.values[start:middle] += own.value[:, : self.columns]
            self.values[middle:end] += weights.sum(0)
            self.weight_sums[:, start:middle] += own.weight_sums[..., : self.columns]
        self.sums.add(rows.places, influence)

    def totals(self) -> list[Totals]:
        # Regressions that share a term share the error of its prior.
        priors: dict[Term, Floats] = {}
        noise = np.zeros(self.values.shape)
        for each, start in zip(self.family, self.starts, strict=False):
            own = slice(start, start + len(each.term_totals))
            noise[own] = each.regression.covariance.sds[: self.columns] ** 2
            for term, errors in each.prior_errors.items():
                priors.setdefault(term, np.zeros(self.values.shape))[own] = errors[:, : self.columns]
        errors, (squares, fourths, alone, *realised) = np.array(list(priors.values())).T, self.weight_sums
        covariance = self.sums.covariance() + errors @ errors.swapaxes(1, 2)
        covariance += (alone * noise).T[..., None] * np.eye(len(self.values))
        # A normal residual's fourth power is 3 on average, so the two agree where only the weights vary.
        people = np.stack([_effective(squares, fourths), 3 * _effective(*realised)], -1)
        everything = Estimate(self.values, {self.name: as_errors(covariance)})
        pairs = zip(self.family, pairwise(self.starts), strict=True)
        return [self._of(each, everything[start:end], people[start:end]) for each, (start, end) in pairs]

    def _of(self, influence: Influence, found: Estimate, people: Floats) -> Totals:
        groups, count = influence.problem.group_count, len(influence.term_totals)
        at = np.arange(groups, count).reshape(-1, groups)
        prior_share, unseen_share, open_share = influence.prior_shares[:, at, : self.columns]
        design_df = self.table.design.degrees_of_freedom(influence.problem.groups)[:, None] * 1.0
        # Satterthwaite's, for a variance that rests on few residuals (Bell and McCaffrey 2002). A prior's is exact.
        # With gaps, a residual's weight also depends on the person's other outcomes, as only the realised ones show.
        has_gaps = influence.regression.moments.gaps[: self.columns] > 0
        fewest = np.where(has_gaps, people[at].min(-1), people[at, :, 0])
        df = np.minimum(design_df, fewest / (1 - prior_share).clip(1e-9) ** 2)
        return Totals(
            as_they_are=replace(found[:groups], df=design_df),
            contrasts=replace(found[at], df=df),
            weights=found[count : count + groups],
            domain_weights=found[count + groups :],
            is_identified=open_share < 0.5,
            people=people[at, :, 0],
            unseen_share=unseen_share,
        )


def _effective(squares: Floats, fourths: Floats) -> Floats:
    return np.divide(squares**2, fourths, out=np.full(squares.shape, np.inf), where=fourths > 0)
