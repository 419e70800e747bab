"""The functions of the causes that the mechanism is built from: lines, curves and products of two causes."""

from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Bools, Floats, Ints
from iconet._scale import Scale

RAMPS = 10  # Ramps per curve at most. A cause with up to 11 levels gets a free step between each two.
SMOOTHNESS = 1.3  # The steepness of a continuous cause's ramps, at which neighbours blend into a smooth curve.
PAIRS = 120  # Pairs considered at most: all those of 16 columns.
REACH = 4.5  # Powers and products level off this many SDs out, so that an outlier cannot blow them up.
# Warps come from a ridge regression with these penalties, in people. They keep small samples' warps nearly straight.
LINE_RIDGE, CURVE_RIDGE, SLOPE_RIDGE = 20.0, 400.0, 30.0


class Shape(IntEnum):
    CONSTANT = 0
    LINE = 1
    POWER = 2
    CURVE = 3
    PAIR = 4
    WARPED_LINE = 5
    WARPED_PAIR = 6


class Basis(NamedTuple):
    """A column is an ordered cause, or one level of a nominal or binary cause, standardised."""

    cause: Ints  # [column]
    level: Floats  # [column]: NaN for an ordered cause
    centre: Floats  # [column]
    spread: Floats  # [column]
    powered: Ints  # the columns that have a square and a cube
    ramp_column: Ints  # [ramp]
    ramp_ends: Floats  # [2, ramp]: a ramp rises from 0 to 1 between its ends, smoothly for a powered column
    pairs: Ints  # [2, pair] of columns
    warps: Floats  # [column, 1 + ramp]: bends a column as its own effect bends, so that effects can multiply
    mixing: Floats  # [raw function, feature]: gives each feature mean 0, and frees each curve of its straight line

    def raw(self, causes: Floats) -> Floats:
        """[raw function, row] from [cause, row], in its precision. Callers mix the weights, and not every row."""
        centre, spread, (start, end), warps = (
            part.astype(causes.dtype) for part in (self.centre, self.spread, self.ramp_ends[..., None], self.warps)
        )
        # Filled in place: with many causes, finding memory for each step would take longer than the steps.
        *starts, size = self._starts()
        raw = np.ones((size, causes.shape[1]), causes.dtype)
        _, columns, squares, cubes, ramps, *products = np.split(raw, starts)
        np.divide(_columns(causes, self.cause, self.level) - centre[:, None], spread[:, None], out=columns)
        near, smooth = columns.clip(-REACH, REACH), (self.ramp_column[:, None] == self.powered).any(1)
        squares[:] = near[self.powered] ** 2
        cubes[:] = squares * near[self.powered]

        columns.take(self.ramp_column, 0, out=ramps, mode="clip")  # The default mode makes a copy.
        ramps -= start
        ramps /= end - start
        curves = 0.5 + np.tanh(SMOOTHNESS * (ramps[smooth] - 0.5)) / 2
        ramps.clip(0, 1, out=ramps)
        ramps[smooth] = curves

        warped = near + warps[:, :1]
        if self.pairs.size:
            own = warps[self.ramp_column, 1 + np.arange(len(ramps))], np.arange(len(ramps))
            warped += (
                csr_array((*own, np.searchsorted(self.ramp_column, range(len(near) + 1))), warps[:, 1:].shape) @ ramps
            )
        for product, each in zip(products, (near, warped), strict=True):
            product[:] = each[self.pairs[0]] * each[self.pairs[1]]
        return raw

    def narrowed(self, used: Bools) -> tuple["Basis", Ints]:
        """Without the pairs that no `used` raw function needs. Also returns the raw functions that stay."""
        *main, products, warped = self.positions()
        needed = used[products] | used[warped]
        return self._replace(pairs=self.pairs[:, needed]), np.hstack([0, *main, products[needed], warped[needed]])

    def positions(self) -> list[Ints]:
        """Where the columns, squares, cubes, ramps, products and warped products lie among the raw functions."""
        return [np.arange(start, end) for start, end in pairwise(self._starts())]

    def _starts(self) -> Ints:
        """Of each of those, after the constant; and then their end."""
        powers, pairs = len(self.powered), self.pairs.shape[1]
        return np.cumsum([1, len(self.cause), powers, powers, len(self.ramp_column), pairs, pairs])


class Features(NamedTuple):
    """What each feature is, for choosing among them."""

    shape: Ints  # [feature]
    group: Ints  # [feature]: features of one group enter the model together
    columns: Ints  # [2, feature]: the two columns of a pair, else one column twice


def design(causes: Floats, scales: list[Scale], scores: Floats) -> tuple[Basis, Features]:
    """A basis for these complete causes. The latent scores, with 0 for a gap, guide the pairs and the warps."""
    levels = [
        _levels(x) if scale.nominal or scale.levels == 2 else [np.nan]
        for x, scale in zip(causes.T, scales, strict=True)
    ]
    cause, level = np.repeat(np.arange(len(scales)), [len(each) for each in levels]), np.concatenate(levels)
    columns = _columns(causes.T, cause, level)
    centre, spread = columns.mean(1), np.where(columns.std(1) > 0, columns.std(1), 1)
    columns = (columns - centre[:, None]) / spread[:, None]
    knots = [_knots(column) for column in columns]
    ramp_column = np.repeat(np.arange(len(knots)), [len(each[1:]) for each in knots])
    basis = Basis(
        cause,
        level,
        centre,
        spread,
        powered=np.flatnonzero([len(np.unique(column)) > RAMPS + 1 for column in columns]),
        ramp_column=ramp_column,
        ramp_ends=np.hstack([[each[:-1], each[1:]] for each in knots]),
        pairs=_pairs(columns, cause, scores),
        warps=np.zeros((len(cause), 1 + len(ramp_column))),
        mixing=np.zeros(0),
    )
    basis = basis._replace(warps=_warps(basis, basis.raw(causes.T), scores))
    mixing, features = _mix(basis, basis.raw(causes.T))
    return basis._replace(mixing=mixing), features


def _levels(cause: Floats) -> Floats:
    """By size, so that it does not matter how they were coded. Of two levels, one says it all."""
    values, counts = np.unique(cause, return_counts=True)
    return values[np.argsort(counts, kind="stable")][: 1 if len(values) == 2 else None]


def _columns(causes: Floats, cause: Ints, level: Floats) -> Floats:
    columns, nominal = causes[cause], ~np.isnan(level)
    columns[nominal] = np.abs(columns[nominal] - level[nominal, None]) < 1e-4
    return columns


def _knots(column: Floats) -> Floats:
    values = np.unique(column)
    if len(values) > RAMPS + 1:
        # Closer together in the tails than equal shares would be, where a curve has most room to bend.
        shares = (1 - 0.995 * np.cos(np.linspace(0, np.pi, RAMPS + 1))) / 2
        values = np.quantile(column, shares, method="nearest")
    values = np.unique(values.round(4))
    return values if len(values) > 2 else values[:0]


def _pairs(columns: Floats, cause: Ints, scores: Floats) -> Ints:
    """Pairs of strong causes first. A pair's own evidence counts only past what the luckiest pair would show."""
    first, second = np.nonzero(cause[:, None] < cause)
    if len(first) > PAIRS:
        slopes = np.linalg.solve(columns @ columns.T + LINE_RIDGE * np.eye(len(cause)), columns @ scores)
        left, strength = (scores - columns.T @ slopes).T, np.linalg.norm(slopes, axis=1)
        z = [columns * e @ columns.T / np.sqrt((columns * e) ** 2 @ columns.T**2 + 1) for e in left]
        surplus = np.abs(z).max(0)[first, second] - np.sqrt(2 * np.log(len(first) * len(left))) - 1
        chosen = np.lexsort([-strength[first] * strength[second], -surplus.clip(0)])[:PAIRS]
        first, second = first[chosen], second[chosen]
    return np.stack([first, second])


def _warps(basis: Basis, raw: Floats, scores: Floats) -> Floats:
    """Each column's fitted curve as a share of its fitted slope, pooled over the outcomes."""
    mixing, features = _mix(basis, raw)
    main = np.isin(features.shape, [Shape.LINE, Shape.CURVE])
    mixing, line, column = mixing[:, main], features.shape[main] == Shape.LINE, features.columns[0, main]
    values = mixing.T @ raw
    fitted = np.linalg.solve(values @ values.T + np.diag(np.where(line, LINE_RIDGE, CURVE_RIDGE)), values @ scores)
    warps, ramps = np.zeros_like(basis.warps), basis.positions()[3]
    for j, slope in enumerate(fitted[line]):
        own = ~line & (column == j)
        curve = mixing[:, own] @ fitted[own] @ slope / (slope @ slope + SLOPE_RIDGE * len(slope) / len(scores))
        warps[j, 1:] = curve[ramps] / max(1, (curve @ raw).std())
    warps[:, 0] = -warps[:, 1:] @ raw[ramps].mean(1)
    return warps


def _mix(basis: Basis, raw: Floats) -> tuple[Floats, Features]:
    unit, covariance = np.eye(len(raw)), np.cov(raw, bias=True) + 1e-9 * np.eye(len(raw))
    lines, squares, cubes, ramps, products, warped = (unit[:, at] for at in basis.positions())

    def without(functions: Floats, other: Floats) -> Floats:
        return functions - np.outer(other, other @ covariance @ functions) / (other @ covariance @ other)

    def standard(function: Floats) -> Floats:
        return function / np.sqrt(function.T @ covariance @ function)

    groups: list[tuple[Shape, Any, Floats]] = [(Shape.CONSTANT, (0, 0), unit[:, :1])]
    groups += [(Shape.LINE, (j, j), lines[:, [j]]) for j in range(len(basis.cause))]
    for p, j in enumerate(basis.powered):
        bend = standard(without(squares[:, [p]], lines[:, j]))
        twist = standard(without(without(cubes[:, [p]], lines[:, j]), bend[:, 0]))
        groups += [(Shape.POWER, (j, j), bend), (Shape.POWER, (j, j), twist)]
    for j in np.unique(basis.ramp_column):
        # A random walk: every step has the same prior, however few people hold its level.
        own = basis.ramp_column == j
        steps = without(2 * ramps[:, own] * np.sqrt(np.diff(basis.ramp_ends[:, own], axis=0)), lines[:, j])
        groups.append((Shape.CURVE, (j, j), steps @ np.linalg.eigh(steps.T @ covariance @ steps)[1][:, 1:]))
    bent = lines + ramps @ basis.warps[:, 1:].T
    groups += [(Shape.WARPED_LINE, (j, j), bent[:, [j]]) for j in np.unique(basis.ramp_column)]
    for shape, functions in ((Shape.PAIR, products), (Shape.WARPED_PAIR, warped)):
        groups += [(shape, pair, functions[:, [p]]) for p, pair in enumerate(basis.pairs.T)]

    shapes, columns, parts = zip(*groups, strict=True)
    mixing, group = np.hstack(parts), np.repeat(np.arange(len(groups)), [part.shape[1] for part in parts])
    mixing[0, 1:] = -raw.mean(1) @ mixing[:, 1:]
    return mixing, Features(np.array(shapes)[group], group, np.array(columns)[group].T)
