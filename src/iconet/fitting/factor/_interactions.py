"""The products of two causes that a model considers: the likely ones, and any that a search of the residuals finds."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, vstack

from iconet._arrays import Bools, Floats, Ints
from iconet.fitting.factor._features import RIDGE, Features, Group, Shape, centred, ridge_regression
from iconet.model._basis import CLIP, Basis

PAIRS = 120  # Of lines, that are considered without a search: all those of 16 causes.
SEARCHED = 48  # Products that the search adds, at most.
MODIFIED = 16  # Lines whose products with every other feature it tries.
CURVE_RIDGE = 400.0  # In people. It keeps the warped lines of a small sample nearly straight.


def with_interactions(
    basis: Basis, groups: list[Group], causes: Floats, changeable: Bools, latent: Floats
) -> tuple[Basis, list[Group]]:
    standardised = basis.standardised(causes)
    values, main = basis.functions(standardised), Features.of(groups, basis.size)
    design, lines = (main.mixing @ values).astype(np.float32), main.having(Shape.LINE)
    cause = main.causes[lines, 0]
    fitted = ridge_regression(design, latent, np.where(main.shape == Shape.LINE, RIDGE, CURVE_RIDGE))
    warped, is_warped = _warped_lines(main, design, fitted)
    for j, row in zip(cause[is_warped].tolist(), warped[is_warped].toarray(), strict=True):
        own = np.flatnonzero(row[1:]) + 1
        groups = [*groups, centred(Shape.WARPED_LINE, (j, j), own, row[own, None], values)]

    # A what-if depends on the products of the causes that can change, so those come first, and then strong ones.
    strength = np.linalg.norm(fitted[lines], axis=1)
    first, second = np.nonzero(cause[:, None] < cause)
    order = np.lexsort([-strength[first] * strength[second], ~(changeable[cause[first]] | changeable[cause[second]])])
    pairs = np.stack([first, second], 1)[order[:PAIRS]]
    margins = vstack([main.mixing, warped], "csr")
    products = [(Shape.PRODUCT, pair) for pair in lines[pairs]]
    products += [(Shape.WARPED_PRODUCT, len(design) + pair) for pair in pairs[is_warped[pairs].any(1)]]
    modified = lines[np.lexsort([-strength, ~changeable[cause]])[:MODIFIED]]
    products += [(Shape.SEARCHED_PRODUCT, pair) for pair in _search(main, design, latent, modified, lines[pairs])]

    used, numbered = np.unique(np.array([pair for _, pair in products], int), return_inverse=True)
    basis = replace(basis, margins=_bounded(margins[used], values, basis), products=numbered.reshape(-1, 2).T)
    values, owner = basis.functions(standardised), np.r_[main.causes[:, 0], cause]
    for at, (shape, pair) in enumerate(products, basis.positions.products.start):
        groups = [*groups, centred(shape, tuple(owner[pair]), np.array([at]), np.ones((1, 1)), values)]
    return basis, groups


def _warped_lines(main: Features, design: Floats, fitted: Floats) -> tuple[csr_array, Bools]:
    """Each line plus its fitted curve as a share of its fitted slope, pooled over the outcomes; and which have one.

    Effects that multiply each other, or that the factor scales, then take one term.
    """
    lines, weights = main.having(Shape.LINE), np.zeros((len(main.having(Shape.LINE)), len(design)))
    for row, line in zip(weights, lines, strict=True):
        own, slope = (main.causes[:, 0] == main.causes[line, 0]) & (main.shape > Shape.LINE), fitted[line]
        curve = fitted[own] @ slope / (slope @ slope + RIDGE * len(slope) / design.shape[1])
        row[own], row[line] = curve / max(1, (curve @ design[own]).std()), 1
    return csr_array(weights) @ main.mixing, np.count_nonzero(weights, axis=1) > 1


def _bounded(margins: csr_array, values: Floats, basis: Basis) -> Floats:
    """Scaled down where need be, so that a rare level's products are no larger than those of a line."""
    clipped = values.copy()
    clipped[basis.positions.lines] = clipped[basis.positions.lines].clip(-CLIP, CLIP)
    return margins.toarray() / np.maximum(np.abs(margins @ clipped).max(1, initial=0) / CLIP, 1)[:, None]


def _search(main: Features, design: Floats, latent: Floats, modified: Ints, known: Ints) -> list[Ints]:
    """Forward selection among the products of a `modified` line and any line, square or step of another cause.

    A product must pass Bonferroni's bound by a robust score test, and so has paid for having been searched for. Those
    that are `known` take part, lest others stand in for them, but are not returned.
    """
    others = main.having(Shape.LINE, Shape.POWER, Shape.STEP)
    tried = main.causes[modified, :1] != main.causes[others, 0]
    pairs = np.vstack([known, np.stack(np.meshgrid(modified, others, indexing="ij"), -1)[tried]])
    bound = 2 * np.log(len(pairs) * len(latent) / 0.05 + 1)
    clipped, chosen = design.clip(-CLIP, CLIP), list[int]()
    model = design[main.having(Shape.CONSTANT, Shape.LINE, Shape.POWER, Shape.STEP)]
    seen = ~np.isnan(latent)
    while len(pairs) and len(chosen) < SEARCHED:
        solver = np.linalg.solve(model @ model.T + np.eye(len(model)), model).astype(np.float32)
        residuals = np.nan_to_num(latent - np.nanmean(latent, 1, keepdims=True)).astype(np.float32)
        residuals = (residuals - residuals @ solver.T @ model) * seen
        sums = (clipped[modified] * residuals[:, None]) @ clipped[others].T
        variances = (clipped[modified] * residuals[:, None]) ** 2 @ clipped[others].T ** 2
        promise = np.r_[_statistics(clipped[known].prod(1), residuals), (sums**2 / (variances + 1e-9)).max(0)[tried]]
        best = np.argsort(-promise, kind="stable")[: 2 * SEARCHED]
        candidates = clipped[pairs[best]].prod(1)
        found = _forward(candidates - candidates @ solver.T @ model, residuals, bound, SEARCHED - len(chosen))
        if not found:
            break
        chosen += best[found].tolist()
        model = np.vstack([model, candidates[found]])
    listed = {frozenset(pair) for pair in known.tolist()}
    return [pairs[at] for at in chosen if frozenset(pairs[at].tolist()) not in listed]


def _statistics(candidates: Floats, residuals: Floats) -> Floats:
    """Each candidate's largest squared score statistic over the outcomes, with White's variance."""
    return ((candidates @ residuals.T) ** 2 / (candidates**2 @ residuals.T**2 + 1e-9)).max(1)


def _forward(candidates: Floats, residuals: Floats, bound: float, most: int) -> list[int]:
    """Among those that pass the bound, the one that explains most; again and again, by Gram and Schmidt's steps."""
    chosen: list[int] = []
    while len(chosen) < most:
        sizes = (candidates**2).sum(1)
        passes = (_statistics(candidates, residuals) > bound) & (sizes > RIDGE)
        if not passes.any():
            break
        chosen.append(best := int(np.argmax(passes * ((candidates @ residuals.T) ** 2).sum(1) / (sizes + 1e-9))))
        unit = candidates[best] / np.sqrt(sizes[best])
        candidates, residuals = (each - np.outer(each @ unit, unit) for each in (candidates, residuals))
    return chosen
