"""What a penalised model leaves of each cause's average effect, found by regressing its residuals without a penalty.

Shrinking suits one person's answer, but it pulls averages towards 0. Adding the remainder undoes that. They then
have that regression's error, which a sandwich gives whether or not the model is right.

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
from iconet._work import on_all_cores
from iconet.methods._hats import Hats

OTHER_CURVES = 100.0  # In people: how hard the other causes' curves are shrunk. Their lines are not.
# A level's own residuals say little of its variance until this many people hold it. The model's stands in till then.
STEADY = 25.0
SLACK = 1e-7  # A ridge that only settles which cause's hats carry the constant.


class Residuals(NamedTuple):
    """Some of the fitted people. The last three are [person, outcome]."""

    people: Ints  # where they lie in the design
    held: Floats  # [person, hat]
    scores: Floats
    mean: Floats  # that the model gives them
    variance: Floats


#: Passes over everyone, and gives what a function makes of each chunk.
EachChunk: TypeAlias = Callable[[Callable[[Residuals], Any]], Iterator[Any]]


class Remainder(NamedTuple):
    hats: Hats
    missed: Floats  # [outcome, hat]
    errors: Floats  # [outcome, source, hat]: independent standard errors that add up to the error of `missed`
    tilts: Floats  # [outcome, line, hat]: the slope that is missed among the people at another cause's hat
    tilt_errors: Floats  # the same shape
    slopes: Floats  # [outcome, line]: of the outcome itself, in a plain regression
    precision: Floats  # [line, line]: the inverse covariance of the causes
    freedom: Floats  # degrees of it
    inflation: Floats  # of the variance, by strata and clusters

    @classmethod
    def fit(cls, hats: Hats, each_chunk: EachChunk, acts_on: Bools, design: Design) -> "Remainder":
        units = design.units()
        everyone, *own = reduce(_added, each_chunk(partial(_moments, design.weights)))
        regressions = [
            _Regression(hats, sums, allowed, k) for k, (sums, allowed) in enumerate(zip(own, acts_on.T, strict=True))
        ]
        errors = reduce(_added, each_chunk(lambda chunk: [each.errors(chunk, design, units) for each in regressions]))
        parts = [each.fields(sums, design, units) for each, sums in zip(regressions, errors, strict=True)]
        *tables, freedom, inflation = map(np.array, zip(*parts, strict=True))
        scatter, weight = _scatter(hats, everyone.gram), design.weights.sum()
        precision = _inverse(scatter / (weight - design.weights @ design.weights / weight))
        return cls(hats, *tables, precision, np.array(freedom.min()), np.array(inflation.mean()))  # type: ignore[call-arg]


class _Moments(NamedTuple):
    """Weighted sums over the people who have one outcome."""

    gram: Floats  # [hat, hat]
    products: Floats  # [residual or score, hat]
    totals: Floats  # of 1, the weight, the squared residual and the model's variance


class _Errors(NamedTuple):
    totals: Floats  # [unit, hat]: how far each unit's own residuals sway each coefficient
    apart: Floats  # [hat]: the same, squared person by person
    modelled: Floats  # [hat, hat]: the covariance that the model's variance stands in for
    tilts: Floats  # [size, pull or squared error; line; hat]


def _added(one: list[Any], other: list[Any]) -> list[Any]:
    return [type(a)(*map(np.add, a, b)) for a, b in zip(one, other, strict=True)]


def _moments(weights: Floats, chunk: Residuals) -> list[_Moments]:
    """Of everyone, and then for each outcome."""
    weights, rooted = weights[chunk.people], chunk.held * np.sqrt(weights[chunk.people, None])
    found = [_Moments(gram := rooted.T @ rooted, np.zeros(0), np.zeros(0))]
    for scores, mean, variance in zip(chunk.scores.T, chunk.mean.T, chunk.variance.T, strict=True):
        unseen = np.isnan(scores)
        counts, (left, scores), lost = weights * ~unseen, np.nan_to_num([scores - mean, scores]), rooted[unseen]
        totals = np.array([np.ones(len(left)), weights, left**2, variance]) @ counts
        found.append(_Moments(gram - lost.T @ lost, counts * [left, scores] @ chunk.held, totals))
    return found


class _Regression:
    """One outcome's. Each cause has a regression of its own, in which its hats are free."""

    def __init__(self, hats: Hats, sums: _Moments, allowed: Bools, outcome: int) -> None:
        self.hats, self.outcome, self.used = hats, outcome, allowed[hats.cause]
        self.count = sums.totals[0] / sums.totals[1]  # What a unit of weight counts for, after Kish.
        gram, (pull, scores), (self.people, _, squares, variance) = (self.count * part for part in sums)
        self.solvers, self.fits, spent = _solved(hats, gram, pull, allowed)
        self.missed, self.room, self.main = pull @ self.solvers, max(self.people - spent, 1.0), allowed.argmax()
        # The model's variance gets a floor, and then the size of the residuals that the regression leaves.
        fit, usual = self.fits[:, self.main], variance / self.people
        self.floor = 0.1 * usual + 1e-30
        self.gain = max(squares - 2 * fit @ pull + fit @ gram @ fit, 0) / self.room / (usual + self.floor)
        self.borrowed = (hats.cause[:, None] == np.arange(len(allowed))) * (STEADY / (STEADY + np.diag(gram)))[:, None]

        inside = allowed[hats.line_cause]
        inverse = _inverse(_scatter(hats, gram) * np.outer(inside, inside))
        centred = _centred(hats, gram)
        self.slopes = inverse @ (scores @ centred)
        self.apart = centred @ (inverse / np.diag(inverse).clip(1e-300))  # What the other lines leave of each.

    def errors(self, chunk: Residuals, design: Design, units: Units) -> _Errors:
        held, cause, scores = chunk.held, self.hats.cause, chunk.scores[:, self.outcome]
        counts = (self.count * design.weights[chunk.people] * ~np.isnan(scores))[:, None]
        left = np.nan_to_num(scores - chunk.mean[:, self.outcome])[:, None] - held @ self.fits
        variance = self.gain * (chunk.variance[:, [self.outcome]] + self.floor)
        sway, share = held @ self.solvers, (held @ self.borrowed).clip(0, 1)
        own = sway * (counts * left * np.sqrt((1 - share) * self.people / self.room))[:, cause]
        modelled = sway * (counts * np.sqrt(share * variance))[:, cause]
        members = csr_array(
            (np.ones(len(held)), (units.of[chunk.people], np.arange(len(held)))), (len(units.strata), len(held))
        )
        apart, main = held @ self.apart, left[:, [self.main]]
        weighed = counts * apart
        tilts = [
            (weighed * apart).T @ held,
            (weighed * main).T @ held,
            (weighed**2 * (variance + main**2) / 2).T @ held**2,
        ]
        return _Errors(members @ own, np.einsum("ph,ph->h", own, own), modelled.T @ modelled, np.array(tilts))

    def fields(self, sums: _Errors, design: Design, units: Units) -> tuple[Any, ...]:
        """Its part of each of the remainder's."""
        between, inflation = units.errors(sums.totals), 1.0
        if design.clusters is not None and self.used.any():
            inflation = np.mean((between**2).sum(0)[self.used] / sums.apart[self.used].clip(1e-300))
        sizes, axes = np.linalg.eigh(between.T @ between + inflation * sums.modelled)
        errors, size = (axes * np.sqrt(sizes.clip(0))).T * self.used, sums.tilts[0].clip(1e-12)
        tilts = sums.tilts[1] / size, np.sqrt(inflation * sums.tilts[2]) / size
        return self.missed, errors, *tilts, self.slopes, max(min(self.room, units.freedom), 1), inflation


def _solved(hats: Hats, gram: Floats, pull: Floats, allowed: Bools) -> tuple[Floats, Floats, float]:
    """What turns a pull into each hat's own coefficient; each cause's fit, [hat, cause]; and the freedom spent."""
    solvers, fits, used = np.zeros_like(gram), np.zeros((len(gram), len(allowed))), np.flatnonzero(allowed[hats.cause])
    if not len(used):
        return solvers, fits, 1.0
    cause, causes, gram = hats.cause[used], np.flatnonzero(allowed), gram[np.ix_(used, used)]
    curves = block_diag(*(_bends(hats.lines[hats.cause == j]) for j in causes)) * OTHER_CURVES
    ridge = SLACK * max(1, gram.max() / 1e4) * np.eye(len(gram))  # It must stay above the rounding of a large sum.

    def solve(j: int, right: Floats) -> Floats:
        return np.linalg.solve(gram + curves * (cause != j) + ridge, right)

    columns = on_all_cores(lambda j: solve(j, np.c_[pull[used], np.eye(len(gram))[:, cause == j]]), causes.tolist())
    for j, found in zip(causes, columns, strict=True):
        fits[used, j], solvers[np.ix_(used, used[cause == j])] = (
            found[:, 0],
            found[:, 1:] - found[:, 1:].mean(1, keepdims=True),
        )
    return solvers, fits, float(np.trace(solve(int(np.bincount(cause).argmax()), gram)))


def _centred(hats: Hats, gram: Floats) -> Floats:
    """The lines less their means, [hat, line]. The hats of any one cause add up to the constant."""
    totals = gram @ (constant := hats.cause == 0)
    return hats.lines - np.outer(constant, totals @ hats.lines / totals[constant].sum())


def _scatter(hats: Hats, gram: Floats) -> Floats:
    """The lines' weighted sums of squares and products, about their means. What is only rounding becomes 0."""
    centred = _centred(hats, gram)
    scatter = centred.T @ gram @ centred
    varies = np.diag(scatter) > 1e-12 * gram.max() * (hats.lines**2).max(0)
    return scatter * np.outer(varies, varies)


def _bends(lines: Floats) -> Floats:
    """The projection of a cause's hats onto what is neither a constant nor one of its lines."""
    straight = np.c_[np.ones(len(lines)), lines]
    return np.eye(len(lines)) - straight @ np.linalg.pinv(straight)


def _inverse(gram: Floats) -> Floats:
    """Whatever the units, and with zeros for a line that does not vary."""
    units = np.outer(*[np.divide(1, np.sqrt(np.diag(gram)), out=np.zeros(len(gram)), where=np.diag(gram) > 0)] * 2)
    return np.linalg.inv(gram * units + SLACK * np.eye(len(gram))) * units
