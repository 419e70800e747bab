"""The basis functions and features of one cause at a time: lines, powers, steps and curves."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._scale import Scale
from iconet.fitting.factor._features import Features, Group, Shape, centred, ridge_regression
from iconet.model._basis import Basis

RAMPS = 10  # To a curve, at most. A cause with up to 11 levels gets a free step between each two.
GRID = 0.05  # In SDs. A continuous cause's knots are rounded to this, so that none is a person's own value.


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
        products=np.zeros((2, 0), int),
    )
    values, groups = (
        basis.functions(basis.standardised(causes)),
        [Group(Shape.CONSTANT, (-1, -1), none, np.ones((1, 1)))],
    )
    for at, j in enumerate(np.r_[basis.line_causes, basis.indicator_causes].tolist(), 1):
        unit = np.array([[1 / (values[at].std(dtype=float) or 1)]])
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
    for j in basis.line_causes.tolist():
        values = np.unique(column := standardised[j])
        is_continuous = len(values) > RAMPS + 1
        if is_continuous:  # Closer together in the tails than equal shares would be, where a curve has most room.
            values = np.quantile(column, (1 - 0.995 * np.cos(np.linspace(0, np.pi, RAMPS + 1))) / 2)
        knots = np.unique((values / GRID).round() * GRID if is_continuous or not scales[j].step else values)
        if len(knots) > 2:
            ramps += [(j, start, end, is_continuous) for start, end in pairwise(knots)]
            if is_continuous and (threshold := _likeliest_step(column, residuals)) is not None:
                ramps.append((j, threshold - GRID / 2, threshold + GRID / 2, False))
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
    return basis, groups + [group for j in curved.tolist() for group in _curves_of(basis, j, values)]


def _levels(cause: Floats) -> Floats:
    """By size, so that it does not matter how they were coded. Of two levels, one says it all."""
    values, counts = np.unique(cause, return_counts=True)
    return values[np.argsort(counts, kind="stable")][: 1 if len(values) == 2 else None]


def _likeliest_step(column: Floats, residuals: Floats) -> float | None:
    """The threshold on the grid at which a step, beside the straight line, explains most of the residuals."""
    cell = np.floor(column.clip(-10, 10) / GRID).astype(int)
    people, totals, *sums = (np.bincount(cell - cell.min(), each).cumsum() for each in (None, column, *residuals))
    share = people / len(column)
    usable = np.flatnonzero((share > 0.5 / RAMPS) & (share < 1 - 0.5 / RAMPS))
    variance = (people * (1 - share) - totals**2 / len(column))[usable].clip(1e-6)
    explained = (np.array(sums)[:, usable] ** 2).sum(0) / variance
    return GRID * (cell.min() + 1 + np.median(usable[explained == explained.max()])) if len(usable) else None


def _curves_of(basis: Basis, cause: int, values: Floats) -> list[Group]:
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

    is_smooth, widths = basis.ramp_is_smooth[own], np.diff(basis.ramp_knots[:, own], axis=0)[0]
    found = [(Shape.POWER, bend := standard(without(square, line)))]
    if len(own) > 2:
        found.append((Shape.POWER, standard(without(without(cube, line), bend))))
        found += [(Shape.STEP, standard(without(step[:, None], line))) for step in ramps.T[~is_smooth]]
        # A random walk: every step has the same prior, however few people hold its level.
        walk = without((2 * ramps * np.sqrt(widths))[:, is_smooth | ~is_smooth.any()], line)
        found.append((Shape.CURVE, walk @ np.linalg.eigh(walk.T @ covariance @ walk)[1][:, 1:]))
    return [centred(shape, (cause, cause), functions, weights, values) for shape, weights in found]
