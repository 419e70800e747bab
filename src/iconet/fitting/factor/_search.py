"""A search of the residuals for products that were not expected, by forward selection as in MARS (Friedman, 1991).

A product must pass Bonferroni's bound by a test that one outlier cannot pass. It has then paid for being searched for.
"""

from typing import TypeAlias

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.fitting.factor._features import RIDGE

MOST = 64  # Products that it adds.
FALSE_ALARM = 0.05  # The chance that it adds any where there is none.

Product: TypeAlias = tuple[int, ...]  # of two or three margins


def search(margins: Floats, causes: Ints, parents: list[Product], model: Floats, latent: Floats) -> list[Product]:
    """Products of a parent and one of the `margins` of another cause. A pair that is found becomes a parent too.

    `margins` are [margin, person], each of one of the `causes`. `model` holds the features that are adjusted for.
    """
    bound = 2 * np.log(len(parents) * len(margins) * len(latent) / FALSE_ALARM)
    scores = np.nan_to_num(latent - np.nanmean(latent, 1, keepdims=True)).astype(np.float32)
    chosen, squares = list[Product](), margins.T**2
    while len(chosen) < MOST:
        solver = np.linalg.solve(model @ model.T + np.eye(len(model)), model).astype(np.float32)
        residuals = (scores - scores @ solver.T @ model) * ~np.isnan(latent)
        values = np.array([margins[list(parent)].prod(0) for parent in parents])
        explained = (((values * residuals[:, None]) @ margins.T) ** 2).max(0) / (values**2 @ squares + RIDGE)
        explained *= [~np.isin(causes, causes[list(parent)]) for parent in parents]
        best = np.argsort(-explained, None, kind="stable")[: min(2 * MOST, np.count_nonzero(explained))]
        parent, margin = np.divmod(best, len(margins))
        candidates = values[parent] * margins[margin]
        found = _forward(candidates - candidates @ solver.T @ model, residuals, bound, MOST - len(chosen))
        if not found:
            break
        new = [tuple(sorted((*parents[parent[at]], int(margin[at])))) for at in found]
        chosen, model = chosen + new, np.vstack([model, candidates[found]])
        parents = parents + [product for product in new if len(product) == 2]
    return chosen


def _forward(candidates: Floats, residuals: Floats, bound: float, most: int) -> list[int]:
    """The one that explains most, if it passes the bound; again and again, by Gram and Schmidt's steps."""
    chosen, is_open = list[int](), np.ones(len(candidates), bool)
    while len(chosen) < most and is_open.any():
        sizes = (candidates**2).sum(1)
        variances = (residuals**2).sum(1) / np.count_nonzero(residuals, axis=1).clip(1) + 1e-12
        statistics = ((candidates @ residuals.T) ** 2 / variances).max(1) / (sizes + RIDGE) * is_open
        if statistics[best := int(statistics.argmax())] < bound / 2:
            break
        unit, is_open[best] = candidates[best] / np.sqrt(sizes[best]), False
        left = residuals - np.outer(residuals @ unit, unit)
        # Wald's test with the jackknife's variance (HC3).
        if ((residuals @ unit) ** 2 / ((left * unit / (1.001 - unit**2)) ** 2).sum(1).clip(1e-12)).max() > bound:
            chosen.append(best)
            candidates, residuals = candidates - np.outer(candidates @ unit, unit), left
    return chosen
