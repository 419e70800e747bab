"""The regression of an estimator's residuals on splines of the causes, with a sandwich covariance.

It takes two passes over the people, a chunk at a time: one for the coefficients, and one for their errors.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from iconet._arrays import Bools, Floats, Ints
from iconet._design import Design, Units
from iconet._splines import Splines
from iconet._work import on_all_cores
from iconet.debiasing._correction import FEWEST, Correction

OTHER_CURVES = 100.0  # In people: how hard the other causes' curves are shrunk. Their linear terms are not.
# A level's own residuals say little of its variance until this many people hold it. The model's stands in till then.
STEADY = 25.0
SLACK = 1e-7  # A ridge that only settles which cause's splines carry the constant.


class Residuals(NamedTuple):
    """Some of the fitted people. The last three are [person, outcome]."""

    people: Ints  # where they lie in the design
    basis: Floats  # [person, spline]
    scores: Floats
    mean: Floats  # that the estimator gives them
    variance: Floats


#: Passes over everyone, and gives what a function makes of each chunk.
EachChunk: TypeAlias = Callable[[Callable[[Residuals], Any]], Iterator[Any]]


def regress(splines: Splines, peaks: Floats, each_chunk: EachChunk, acts_on: Bools, design: Design) -> Correction:
    """`peaks` are each spline's highest value among the people, which is above 1 where they lie past an outer knot."""
    units = design.units()
    everyone, *own = reduce(_added, each_chunk(partial(_moments, design.weights)))
    regressions = [_Regression(splines, peaks, sums, acts_on[:, k], k) for k, sums in enumerate(own)]
    sums = reduce(_added, each_chunk(lambda chunk: [each.error_sums(chunk, design, units) for each in regressions]))
    errors = [each.errors(own_sums, design, units) for each, own_sums in zip(regressions, sums, strict=True)]
    weight = design.weights.sum()
    covariance = _scatter(splines, everyone.gram) / (weight - design.weights @ design.weights / weight)
    degrees_of_freedom = min(units.freedom, *(each.residual_df for each in regressions))
    return Correction(
        splines=splines,
        coefficients=np.array([each.coefficients for each in regressions]),
        errors=np.array([each.covariance_root for each in errors]),
        modification=np.array([each.modification for each in errors]),
        modification_errors=np.array([each.modification_errors for each in errors]),
        outcome_slopes=np.array([each.outcome_slopes for each in regressions]),
        residual_sd=np.sqrt([each.residual_variance for each in regressions]),
        cause_precision=_inverse(covariance),
        degrees_of_freedom=np.array(max(degrees_of_freedom, 1.0)),
    )


class _Moments(NamedTuple):
    """Weighted sums over the people who have one outcome."""

    gram: Floats  # [spline, spline]
    products: Floats  # [residual or score, spline]
    totals: Floats  # of 1, the weight, the squared residual and the model's variance


class _ErrorSums(NamedTuple):
    influence: Floats  # [unit, spline]: of each unit's own residuals on each coefficient
    squared_influence: Floats  # [spline]: the same, squared person by person
    modelled: Floats  # [spline, spline]: the covariance that the model's variance stands in for
    # For effect modification, each [linear term, spline]:
    information: Floats
    squared_information: Floats  # person by person
    score: Floats
    seen_score_variance: Floats
    modelled_score_variance: Floats


class _Errors(NamedTuple):
    covariance_root: Floats
    modification: Floats
    modification_errors: Floats


def _added(one: list[Any], other: list[Any]) -> list[Any]:
    return [type(a)(*map(np.add, a, b)) for a, b in zip(one, other, strict=True)]


def _moments(weights: Floats, chunk: Residuals) -> list[_Moments]:
    """Of everyone, and then for each outcome."""
    weights = weights[chunk.people]
    rooted = chunk.basis * np.sqrt(weights[:, None])
    gram = rooted.T @ rooted
    found = [_Moments(gram, np.zeros(0), np.zeros(0))]
    for scores, mean, variance in zip(chunk.scores.T, chunk.mean.T, chunk.variance.T, strict=True):
        unseen = np.isnan(scores)
        counts, lost = weights * ~unseen, rooted[unseen]
        residuals, scores = np.nan_to_num([scores - mean, scores])
        totals = np.array([np.ones(len(scores)), weights, residuals**2, variance]) @ counts
        found.append(_Moments(gram - lost.T @ lost, counts * [residuals, scores] @ chunk.basis, totals))
    return found


class _Regression:
    """One outcome's. Each cause has a regression of its own, in which its splines are free."""

    def __init__(self, splines: Splines, peaks: Floats, sums: _Moments, allowed: Bools, outcome: int) -> None:
        self.splines, self.peaks, self.outcome, self.used = splines, peaks, outcome, allowed[splines.cause]
        self.per_weight = sums.totals[0] / sums.totals[1]  # The people that a unit of weight counts for, after Kish.
        gram, (residual_sums, score_sums), totals = (self.per_weight * part for part in sums)
        self.people, _, squares, variance = totals
        self.solvers, self.fits, model_df = _solved(splines, gram, residual_sums, allowed)
        self.coefficients = residual_sums @ self.solvers
        self.residual_df, self.main = max(self.people - model_df, 1.0), allowed.argmax()

        # The model's variance gets a floor, and then the size of the residuals that the regression leaves.
        fit, usual = self.fits[:, self.main], variance / self.people
        self.residual_variance = max(squares - 2 * fit @ residual_sums + fit @ gram @ fit, 0) / self.residual_df
        self.variance_floor = 0.1 * usual + 1e-30
        self.variance_gain = self.residual_variance / (usual + self.variance_floor)
        holders = np.diag(gram) / peaks**2
        self.is_unseen = holders < 1e-9 * self.people  # Nobody there has this outcome.
        of_cause = splines.cause[:, None] == np.arange(len(allowed))
        self.modelled_share = of_cause * (STEADY / (STEADY + holders))[:, None]  # [spline, cause]

        inside, centred = allowed[splines.linear_cause], _centred(splines, gram)
        inverse = _inverse(_scatter(splines, gram) * np.outer(inside, inside))
        self.outcome_slopes = inverse @ (score_sums @ centred)
        self.partialled = centred @ (inverse / np.diag(inverse).clip(1e-300))  # What the other terms leave of each.

    def error_sums(self, chunk: Residuals, design: Design, units: Units) -> _ErrorSums:
        basis, cause, scores = chunk.basis, self.splines.cause, chunk.scores[:, self.outcome]
        counts = (self.per_weight * design.weights[chunk.people] * ~np.isnan(scores))[:, None]
        residuals = np.nan_to_num(scores - chunk.mean[:, self.outcome])[:, None] - basis @ self.fits  # [person, cause]
        variance = self.variance_gain * (chunk.variance[:, [self.outcome]] + self.variance_floor)

        leverage, share = basis @ self.solvers, (basis.clip(0) / self.peaks @ self.modelled_share).clip(0, 1)
        own = leverage * (counts * residuals * np.sqrt((1 - share) * self.people / self.residual_df))[:, cause]
        modelled = leverage * (counts * np.sqrt(share * variance))[:, cause]
        membership = np.ones(len(basis)), (units.of[chunk.people], np.arange(len(basis)))

        near, partialled, main = basis.clip(0, 1), basis @ self.partialled, residuals[:, [self.main]]
        weighed = counts * partialled
        return _ErrorSums(
            influence=csr_array(membership, (len(units.strata), len(basis))) @ own,
            squared_influence=(own**2).sum(0),
            modelled=modelled.T @ modelled,
            information=(weighed * partialled).T @ near,
            squared_information=((weighed * partialled) ** 2).T @ near**2,
            score=(weighed * main).T @ near,
            seen_score_variance=((weighed * main) ** 2).T @ near**2,
            modelled_score_variance=(weighed**2 * variance).T @ near**2,
        )

    def errors(self, sums: _ErrorSums, design: Design, units: Units) -> _Errors:
        between, design_effect = units.errors(sums.influence), 1.0
        if design.clusters is not None and (varies := self.used & (sums.squared_influence > 0)).any():
            design_effect = np.mean((between**2).sum(0)[varies] / sums.squared_influence[varies])
        # The bias where nobody was seen is left as it is, and is as uncertain as one person's residual.
        unseen = np.diag(self.is_unseen * self.residual_variance)
        sizes, axes = np.linalg.eigh(between.T @ between + design_effect * sums.modelled + unseen)
        root = (axes * np.sqrt(sizes.clip(0))).T * self.used

        # A slope that rests on a few people, by Kish's count, would give their residuals away. It is taken as 0.
        is_shared = sums.information**2 >= FEWEST * sums.squared_information
        information, modelled = sums.information.clip(1e-12), sums.modelled_score_variance
        variance = np.where(is_shared, (sums.seen_score_variance + modelled) / 2, modelled)
        modification = np.where(is_shared, sums.score / information, 0)
        return _Errors(root, modification, np.sqrt(design_effect * variance) / information)


def _solved(splines: Splines, gram: Floats, residual_sums: Floats, allowed: Bools) -> tuple[Floats, Floats, float]:
    """The map from X'r to each spline's own coefficient; each cause's fit, [spline, cause]; and the model's df."""
    solvers, fits = np.zeros_like(gram), np.zeros((len(gram), len(allowed)))
    used = np.flatnonzero(allowed[splines.cause])
    if not len(used):
        return solvers, fits, 1.0
    cause, causes, gram = splines.cause[used], np.flatnonzero(allowed), gram[np.ix_(used, used)]
    penalty = block_diag(*(_curvature(splines.linear[splines.cause == j]) for j in causes)) * OTHER_CURVES
    ridge = SLACK * max(1, gram.max() / 1e4) * np.eye(len(gram))  # It must stay above the rounding of a large sum.

    def solve(j: int, right: Floats) -> Floats:
        return np.linalg.solve(gram + penalty * (cause != j) + ridge, right)

    def solve_own(j: int) -> Floats:
        return solve(j, np.c_[residual_sums[used], np.eye(len(gram))[:, cause == j]])

    for j, found in zip(causes, on_all_cores(solve_own, causes.tolist()), strict=True):
        fits[used, j] = found[:, 0]
        solvers[np.ix_(used, used[cause == j])] = found[:, 1:] - found[:, 1:].mean(1, keepdims=True)
    return solvers, fits, float(np.trace(solve(int(np.bincount(cause).argmax()), gram)))


def _centred(splines: Splines, gram: Floats) -> Floats:
    """The linear terms less their means, [spline, linear term]. The splines of any one cause add up to the constant."""
    constant = splines.cause == 0
    totals = gram @ constant
    return splines.linear - np.outer(constant, totals @ splines.linear / totals[constant].sum())


def _scatter(splines: Splines, gram: Floats) -> Floats:
    """The linear terms' weighted sums of squares and products, about their means. What is only rounding becomes 0."""
    centred = _centred(splines, gram)
    scatter = centred.T @ gram @ centred
    varies = np.diag(scatter) > 1e-12 * gram.max() * (splines.linear**2).max(0)
    return scatter * np.outer(varies, varies)


def _curvature(linear: Floats) -> Floats:
    """The projection of a cause's splines onto what is neither a constant nor one of its linear terms."""
    straight = np.c_[np.ones(len(linear)), linear]
    return np.eye(len(linear)) - straight @ np.linalg.pinv(straight)


def _inverse(gram: Floats) -> Floats:
    """Whatever the units, and with zeros for a term that does not vary."""
    scales = np.divide(1, np.sqrt(np.diag(gram)), out=np.zeros(len(gram)), where=np.diag(gram) > 0)
    units = np.outer(scales, scales)
    return np.linalg.inv(gram * units + SLACK * np.eye(len(gram))) * units
