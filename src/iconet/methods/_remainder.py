"""What a penalised model leaves of each cause's average effect, found by regressing its residuals without a penalty.

Shrinking suits one person's answer, but it pulls averages towards 0. Adding the remainder undoes that. They then
have that regression's error, which a sandwich gives whether or not the model is right.

Each cause has a hat function at each of its levels, or at a few quantiles. They add up to 1.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from iconet._arrays import Floats, Ints
from iconet._design import Design
from iconet._scale import Scale

MOST_LEVELS = 12  # A cause with more values gets hats at QUANTILES.
QUANTILES = (0, 0.2, 0.5, 0.8, 1)
OTHER_CURVES = 100.0  # In people: how hard the other causes' curves are shrunk. Their lines are not.
# A level's own residuals say little of its variance until this many people hold it. The model's stands in till then.
STEADY = 25.0
SLACK = 1e-7  # A ridge that only settles which cause's hats carry the constant.
_CHUNK = 16_384  # People at once.


class Hats(NamedTuple):
    cause: Ints  # [hat]
    knots: Floats  # [hat]
    lines: Floats  # [hat, line]: one line for an ordered cause, and one for each later level of a nominal one
    line_cause: Ints  # [line]

    @classmethod
    def design(cls, causes: Floats, scales: list[Scale]) -> "Hats":
        knots, lines = [], []
        for column, scale in zip(causes.T, scales, strict=True):
            values = np.unique(seen := column[~np.isnan(column)])
            if not scale.nominal and len(values) > MOST_LEVELS:
                values = np.unique(np.quantile(seen, QUANTILES))
            knots.append(values)
            lines.append(np.eye(len(values))[:, 1:] if scale.nominal else (values - seen.mean())[:, None])
        cause, line_cause = (np.repeat(np.arange(len(knots)), [each.shape[at] for each in lines]) for at in (0, 1))
        return cls(cause, np.concatenate(knots), block_diag(*lines), line_cause)

    def held(self, causes: Floats) -> Floats:
        """Each person's mean hats, [person, hat], from [person, fill, cause]."""
        columns = []
        for j, values in enumerate(np.moveaxis(causes, 2, 0)):
            knots = self.knots[self.cause == j]
            place = np.interp(values, knots, np.arange(len(knots)))
            columns += [(1 - np.abs(place - at)).clip(0).mean(1) for at in range(len(knots))]
        return np.transpose(columns)

    def total(self, cause: int, values: Floats, weights: Floats) -> Floats:
        """The weighted sum of the cause's hats, among zeros for the others: [hat].

        The outer hats carry on past the last knot, so that the further an average reaches, the less sure it is.
        """
        at, sums = np.flatnonzero(self.cause == cause), np.zeros(len(self.cause))
        if len(at) > 1:
            knots, weights, values = self.knots[at], np.broadcast_to(weights, values.shape).ravel(), values.ravel()
            below = np.searchsorted(knots[1:-1], values)
            upper = weights * (values - knots[below]) / np.diff(knots)[below]
            sums[at] = np.bincount(below, weights - upper, len(at)) + np.bincount(below + 1, upper, len(at))
        return sums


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
    def fit(
        cls, hats: Hats, held: Floats, scores: Floats, moments: Floats, acts_on: np.ndarray, design: Design
    ) -> "Remainder":
        """`held` are the people's hats, and `moments` the model's mean and variance: [2, person, outcome]."""
        parts = [
            _regress(hats, held, y, mean, variance, allowed, design)
            for y, mean, variance, allowed in zip(scores.T, *moments.swapaxes(1, 2), acts_on.T, strict=True)
        ]
        *tables, freedom, inflation = map(np.array, zip(*parts, strict=True))
        precision = _inverse(np.atleast_2d(np.cov((held @ hats.lines).T, aweights=design.weights)))
        return cls(hats, *tables, precision, np.array(freedom.min()), np.array(inflation.mean()))  # type: ignore[call-arg]


def _regress(
    hats: Hats, held: Floats, scores: Floats, mean: Floats, variance: Floats, allowed: np.ndarray, design: Design
) -> tuple[Floats, Floats, Floats, Floats, Floats, float, float]:
    """One outcome's part of each field. Each cause has a regression of its own, in which its hats are free."""
    seen = ~np.isnan(scores)
    counts = design._replace(weights=design.weights * seen).counts
    left, used = np.where(seen, scores - mean, 0), allowed[hats.cause]
    gram, pull = (held.T * counts) @ held, (counts * left) @ held
    solvers, fits, spent = np.zeros_like(gram), np.zeros_like(gram), 1.0
    curves = block_diag(*(_bends(hats.lines[hats.cause == j]) for j in range(len(allowed)))) * OTHER_CURVES
    for j in np.flatnonzero(allowed):
        own = hats.cause == j
        penalised = gram + curves * np.outer(~own, ~own) + SLACK * np.eye(len(gram))
        inverse: Floats = np.zeros_like(gram)
        inverse[np.ix_(used, used)] = np.linalg.inv(penalised[np.ix_(used, used)])
        solvers[:, own], fits[:, own] = (
            inverse[:, own] - inverse[:, own].mean(1, keepdims=True),
            (inverse @ pull)[:, None],
        )
        spent = max(spent, float(np.vdot(inverse, gram)))

    room = max(counts.sum() - spent, 1.0)
    main = left - held @ fits[:, used.argmax()]
    variance = variance + 0.1 * variance.mean() + 1e-30
    variance *= (counts @ main**2 / room) / (counts @ variance / counts.sum())
    borrowed = STEADY / (STEADY + np.diag(gram))  # [hat]
    units = design.units()
    totals, modelled, apart = np.zeros((len(units.strata), len(gram))), 0 * gram, 0 * pull
    same_cause = (hats.cause[:, None] == hats.cause) * borrowed[:, None]
    for at in (slice(start, start + _CHUNK) for start in range(0, len(held), _CHUNK)):
        sway, share = counts[at, None] * (held[at] @ solvers), (held[at] @ same_cause).clip(0, 1)
        own_part = sway * (left[at, None] - held[at] @ fits) * np.sqrt((1 - share) * counts.sum() / room)
        model_part = sway * np.sqrt(share * variance[at, None])
        members = csr_array((np.ones(len(sway)), (units.of[at], np.arange(len(sway)))), (len(totals), len(sway)))
        totals += members @ own_part
        modelled, apart = modelled + model_part.T @ model_part, apart + (own_part**2).sum(0)
    between = units.errors(totals)
    inflation = (
        np.mean((between**2).sum(0)[used] / apart[used].clip(1e-300))
        if design.clusters is not None and used.any()
        else 1
    )
    sizes, axes = np.linalg.eigh(between.T @ between + inflation * modelled)
    errors = (axes * np.sqrt(sizes.clip(0))).T * used

    lines = held @ hats.lines * allowed[hats.line_cause]
    lines -= counts @ lines / counts.sum()
    inverse = _inverse((lines.T * counts) @ lines)
    apart_lines = lines @ (inverse / np.diag(inverse).clip(1e-300))  # What the other lines leave of each.
    weighed = counts[:, None] * apart_lines
    size = ((weighed * apart_lines).T @ held).clip(1e-12)
    tilt_errors = np.sqrt(inflation * (weighed.T**2 * (variance + main**2) / 2) @ held**2) / size
    slopes = inverse @ ((counts * np.nan_to_num(scores)) @ lines)
    return (
        pull @ solvers,
        errors,
        (weighed.T * main) @ held / size,
        tilt_errors,
        slopes,
        max(min(room, units.freedom), 1),
        inflation,
    )


def _bends(lines: Floats) -> Floats:
    """The projection of a cause's hats onto what is neither a constant nor one of its lines."""
    straight = np.c_[np.ones(len(lines)), lines]
    return np.eye(len(lines)) - straight @ np.linalg.pinv(straight)


def _inverse(gram: Floats) -> Floats:
    """Whatever the units, and with zeros for a line that does not vary."""
    units = np.outer(*[np.divide(1, np.sqrt(np.diag(gram)), out=np.zeros(len(gram)), where=np.diag(gram) > 0)] * 2)
    return np.linalg.inv(gram * units + SLACK * np.eye(len(gram))) * units
