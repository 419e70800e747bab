"""The basis functions and features of one cause at a time: lines, powers, steps and curves."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._scale import Scale
from iconet.fitting.factor._features import Features, Group, Shape, centred, ridge_regression
from iconet.model._basis import Basis

RAMPS = 10  # To a curve, at most. A cause with up to 11 levels gets a free step between each two.
FEWEST_HOLDERS = 5  # Nothing in a model rests on fewer people.
GRID = 0.05  # In SDs. The places at which a continuous cause may have a sharp step.


def straight_lines(causes: Floats, scales: list[Scale]) -> tuple[Basis, list[Group]]:
    """For complete causes, [person, cause]."""
    is_nominal = np.array([scale.nominal or scale.levels == 2 for scale in scales])
    levels = [_levels(causes[:, j]) for j in np.flatnonzero(is_nominal)]
    spread, none = causes.std(0), np.zeros(0, int)
    basis = Basis(
        location=np.where(is_nominal, 0, causes.mean(0)),
        scale=np.where(is_nominal | (spread == 0), 1, spread),
        line_causes=np.flatnonzero(~is_nominal),
        indicator_causes=np.repeat(np.flatnonzero(is_nominal), list(map(len, levels))),
        indicator_levels=np.concatenate([[], *levels]),
        power_causes=none,
        ramp_causes=none,
        ramp_knots=np.zeros((2, 0)),
        ramp_is_smooth=np.zeros(0, bool),
        margins=np.zeros((0, 1 + np.count_nonzero(~is_nominal) + sum(map(len, levels)))),
        products=np.zeros((3, 0), int),
    )
    values, groups = (
        basis.functions(basis.standardised(causes)),
        [Group(Shape.CONSTANT, (-1, -1), none, np.ones((1, 1)))],
    )
    for at, j in enumerate(np.r_[basis.line_causes, basis.indicator_causes].tolist(), 1):
        unit = np.array([[1 / max(values[at].std(dtype=float), 0.25)]])
        groups.append(centred(Shape.LINE, (j, j), np.array([at]), unit, values))
    return basis, groups


def with_curves(
    basis: Basis, groups: list[Group], causes: Floats, scales: list[Scale], latent: Floats
) -> tuple[Basis, list[Group]]:
    """Adds those of each ordered cause with three values or more. The rough `latent` scores guide the sharp steps."""
    standardised = basis.standardised(causes)
    lines = Features.of(groups, basis.size).mixing @ basis.functions(standardised)
    residuals = np.nan_to_num(latent - np.nanmean(latent, 1, keepdims=True) - ridge_regression(lines, latent).T @ lines)
    ramps: list[tuple[int, float, float, bool]] = []
    steps: dict[int, int] = {}  # For each cause whose last ramp is a sharp step, how many places that could have had.
    for j in basis.line_causes.tolist():
        values = np.unique(column := standardised[j])
        is_continuous = len(values) > RAMPS + 1
        if is_continuous:  # Closer together in the tails than equal shares would be, where a curve has most room.
            inner = max(1 - 2 * FEWEST_HOLDERS / len(column), 0.5)
            values = np.quantile(column, (1 - min(inner, 0.995) * np.cos(np.linspace(0, np.pi, RAMPS + 1))) / 2)
        knots = _rounded(np.unique(values)) if is_continuous or not scales[j].step else values
        if len(knots) > 2:
            ramps += [(j, start, end, is_continuous) for start, end in pairwise(knots)]
            # A sharp step goes between two levels or, for a continuous cause, between two places on a fine grid.
            places = np.unique(np.floor(column.clip(-10, 10) / GRID)) * GRID if is_continuous else knots
            if len(places) > 3:
                at, steps[j] = _likeliest_step(places, column, residuals), min(len(places) - 2, RAMPS)
                ramps.append(
                    (j, places[at] - GRID / 2, places[at] + GRID / 2, False)
                    if is_continuous
                    else (j, places[at - 1], places[at], False)
                )
    ramp_causes, starts, ends, is_smooth = np.reshape(ramps, (-1, 4)).T
    curved = np.unique(ramp_causes).astype(int)
    basis = replace(
        basis,
        power_causes=curved,
        ramp_causes=ramp_causes.astype(int),
        ramp_knots=np.array([starts, ends]),
        ramp_is_smooth=is_smooth > 0,
        margins=np.zeros((0, basis.size + 2 * len(curved) + len(ramps))),
    )
    values = basis.functions(standardised)
    return basis, groups + [group for j in curved.tolist() for group in _curves_of(basis, j, values, steps.get(j, 0))]


def _levels(cause: Floats) -> Floats:
    """By size, so that it does not matter how they were coded. Of two levels, one says it all."""
    values, counts = np.unique(cause, return_counts=True)
    return values[np.argsort(counts, kind="stable")][: 1 if len(values) == 2 else None]


def _rounded(knots: Floats) -> Floats:
    """Each to about a third of the distance to its nearest neighbour, so that none is a person's own value."""
    gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
    unit = 2 ** np.floor(np.log2(np.minimum(np.minimum(gaps[:-1], gaps[1:]), 1) / 2))
    return np.unique(((knots / unit).round() * unit).astype(np.float32))


def _likeliest_step(places: Floats, column: Floats, residuals: Floats) -> int:
    """The place from which a step, beside the straight line, explains most of the residuals."""
    cell = np.searchsorted(places[1:], column + 1e-6)
    below, totals, *sums = (np.bincount(cell, each, len(places)).cumsum()[:-1] for each in (None, column, *residuals))
    variance = below * (1 - below / len(column)) - totals**2 / len(column)
    is_usable = np.minimum(below, len(column) - below) >= FEWEST_HOLDERS
    return 1 + int(np.argmax(is_usable * (np.array(sums) ** 2).sum(0) / (variance + 1)))


def _curves_of(basis: Basis, cause: int, values: Floats, step_places: int) -> list[Group]:
    """Each is free of the cause's straight line."""
    at, own = basis.positions, np.flatnonzero(basis.ramp_causes == cause)
    place, power = np.searchsorted(basis.line_causes, cause), np.searchsorted(basis.power_causes, cause)
    functions: Ints = np.r_[
        at.lines.start + place, at.squares.start + power, at.cubes.start + power, at.ramps.start + own
    ]
    covariance = np.cov(values[functions], bias=True) + 1e-9 * np.eye(len(functions))
    line, square, cube, ramps = np.split(np.eye(len(functions)), [1, 2, 3], 1)

    def without(weights: Floats, other: Floats) -> Floats:
        return weights - other * (other.T @ covariance @ weights) / (other.T @ covariance @ other)

    def standard(weights: Floats) -> Floats:
        return weights / np.sqrt(np.diag(weights.T @ covariance @ weights))

    def group(shape: Shape, weights: Floats) -> Group:
        return centred(shape, (cause, cause), functions, weights, values)

    found = [group(Shape.SQUARE, bend := standard(without(square, line)))]
    if step_places:
        found.append(group(Shape.CUBE, standard(without(without(cube, line), bend))))
        found.append(group(Shape.STEP, standard(without(ramps[:, -1:], line)))._replace(alternatives=step_places))
        own, ramps = own[:-1], ramps[:, :-1]
    # A random walk: every step has the same prior, however few people hold its level.
    widths = np.where(basis.ramp_is_smooth[own], 0.5, np.diff(basis.ramp_knots[:, own], axis=0)[0])
    walk = without(2 * ramps * np.sqrt(widths), line)
    return [*found, group(Shape.CURVE, walk @ np.linalg.eigh(walk.T @ covariance @ walk)[1][:, 1:])]
