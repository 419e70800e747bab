"""The products of causes that a model considers: the likely ones, and any that a search of the residuals finds."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from iconet._arrays import Bools, Floats
from iconet.fitting.factor._features import RIDGE, Features, Group, Shape, centred, ridge_regression
from iconet.fitting.factor._search import Product, search
from iconet.model._basis import CLIP, Basis

PAIRS = 120  # Of lines, that are considered without a search: all those of 16 causes.
PARENTS = 32  # Lines whose products with everything else the search tries.
CURVE_RIDGE = 400.0  # In people. It keeps the warped lines of a small sample nearly straight.


def with_interactions(
    basis: Basis, groups: list[Group], causes: Floats, changeable: Bools, latent: Floats
) -> tuple[Basis, list[Group]]:
    standardised = basis.standardised(causes)
    values, main = basis.functions(standardised), Features.of(groups, basis.size)
    design, lines = (main.mixing @ values).astype(np.float32), main.having(Shape.LINE)
    fitted = ridge_regression(design, latent, np.where(main.shape == Shape.LINE, RIDGE, CURVE_RIDGE))
    cause, strength = main.causes[lines, 0], np.linalg.norm(fitted[lines], axis=1)
    warped, is_warped = _warped_lines(main, design, fitted)
    for j, row in zip(cause[is_warped].tolist(), warped[is_warped].toarray(), strict=True):
        own = np.flatnonzero(row[1:]) + 1
        groups = [*groups, centred(Shape.WARPED_LINE, (j, j), own, row[own, None], values)]

    # The margins are the lines, the powers and the ramps, which the search tries; the warped lines; the risk; and 1.
    simple, ramps = (
        main.having(Shape.LINE, Shape.SQUARE, Shape.CUBE),
        eye_array(basis.size).tocsr()[basis.positions.ramps],
    )
    is_trait = ~changeable[main.causes[:, 0]] & (main.shape > Shape.CONSTANT)
    risk = csr_array(is_trait * np.linalg.svd(fitted * is_trait[:, None], False)[0][:, :1].T) @ main.mixing
    values[basis.positions.lines] = values[basis.positions.lines].clip(-CLIP, CLIP)
    margins = _standardised(vstack([main.mixing[simple], ramps, warped, risk], "csr"), values)
    owner = np.r_[main.causes[simple, 0], basis.ramp_causes, cause, -1]
    tried, the_risk, one = len(simple) + ramps.shape[0], len(margins) - 1, len(margins)

    # A what-if depends on the products of the causes that can change, so those come first, and then strong ones.
    first, second = np.nonzero(cause[:, None] < cause)
    order = np.lexsort([-strength[first] * strength[second], ~(changeable[cause[first]] | changeable[cause[second]])])
    pairs: list[Product] = list(zip(first[order[:PAIRS]].tolist(), second[order[:PAIRS]].tolist(), strict=True))
    parents = np.lexsort([-strength, ~changeable[cause]])[:PARENTS].tolist()
    found = search(
        (margins[:tried] @ values).astype(np.float32), owner[:tried], [(j,) for j in parents], design, latent
    )
    products = [(Shape.PRODUCT, pair) for pair in pairs]
    products += [(Shape.WARPED_PRODUCT, (tried + a, tried + b)) for a, b in pairs]
    if np.count_nonzero(~changeable) > 1:
        products += [(Shape.RISK_PRODUCT, (j, the_risk)) for j in parents if changeable[cause[j]]]
    products += [(Shape.SEARCHED_PRODUCT, product) for product in found if product not in pairs]

    used, numbered = np.unique(np.array([(*each, one)[:3] for _, each in products], int), return_inverse=True)
    basis = replace(
        basis, margins=np.vstack([margins, np.eye(1, basis.size)])[used], products=numbered.reshape(-1, 3).T
    )
    values = basis.functions(standardised)
    for at, (shape, (a, b, *_)) in enumerate(products, basis.positions.products.start):
        group = centred(shape, (owner[a], owner[b]), np.array([at]), np.ones((1, 1)), values)
        groups = [*groups, group._replace(alternatives=len(parents) * tried if shape is Shape.SEARCHED_PRODUCT else 1)]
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


def _standardised(margins: csr_array, values: Floats) -> Floats:
    """With mean 0 and SD 1; or a smaller SD where need be, so that a rare level reaches no further than a line does."""
    held, table = margins @ values, margins.toarray()
    table[:, 0] -= (means := held.mean(1))
    return table / np.maximum(held.std(1), np.abs(held - means[:, None]).max(1) / CLIP).clip(1e-9)[:, None]
