"""The features whose coefficients get a prior: standardised sums of basis functions, each of one cause or of a few."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from iconet._arrays import Floats, Ints

RIDGE = 20.0  # In people: the penalty of the plain regressions that guide the design and the start.


class Shape(IntEnum):
    CONSTANT = 0
    LINE = 1  # or one level of a nominal cause
    SQUARE = 2
    CUBE = 3
    CURVE = 4  # a random walk along the cause
    STEP = 5  # at one threshold
    WARPED_LINE = 6  # the cause, bent as a plain regression finds its effect to bend
    PRODUCT = 7  # of two lines
    WARPED_PRODUCT = 8
    RISK_PRODUCT = 9  # of a line and the score that the adjusted traits predict: effects often grow with that risk
    SEARCHED_PRODUCT = 10  # of two or three features, which a search of the residuals found


class Group(NamedTuple):
    """Features that are in the model or out of it together."""

    shape: Shape
    causes: tuple[int, int]  # one cause twice, unless it is a product
    functions: Ints  # which it is made of, beside the constant
    weights: Floats  # [constant and then each of those, feature]
    alternatives: float = 1.0  # It was chosen as the best of about so many independent ones.


class Features(NamedTuple):
    mixing: csr_array  # [feature, basis function]
    shape: Ints  # [feature]
    group: Ints  # [feature]
    causes: Ints  # [feature, 2]
    alternatives: Floats  # [feature]

    @classmethod
    def of(cls, groups: list[Group], functions: int) -> "Features":
        group = np.repeat(np.arange(len(groups)), [each.weights.shape[1] for each in groups])
        columns = [np.r_[0, groups[at].functions] for at in group]
        values = np.concatenate([each.weights.T.ravel() for each in groups])
        starts = np.cumsum([0, *map(len, columns)])
        mixing = csr_array((values, np.concatenate(columns), starts), (len(group), functions))
        shapes, causes, _, _, alternatives = zip(*groups, strict=True)
        return cls(mixing, np.array(shapes)[group], group, np.array(causes)[group], np.array(alternatives)[group])

    def having(self, *shapes: Shape) -> Ints:
        return np.flatnonzero(np.isin(self.shape, shapes))


def centred(shape: Shape, causes: tuple[int, int], functions: Ints, weights: Floats, values: Floats) -> Group:
    """A group whose features have mean 0, given all functions' `values` as [function, person]."""
    return Group(shape, causes, functions, np.vstack([-values[functions].mean(1, float) @ weights, weights]))


def ridge_regression(design: Floats, scores: Floats, penalty: Floats | float = RIDGE) -> Floats:
    """[feature, latent score], from [feature, person] and [latent score, person]. A missing score counts as average."""
    gram = (design @ design.T).astype(float) + penalty * np.eye(len(design))
    return np.linalg.solve(gram, design @ np.nan_to_num(scores - np.nanmean(scores, 1, keepdims=True)).T)


def normal_scores(outcomes: Floats) -> Floats:
    """Van der Waerden's, [outcome, person] from [person, outcome]. A gap stays one."""
    scores = np.full(outcomes.T.shape, np.nan)
    for own, column in zip(scores, outcomes.T, strict=True):
        seen = ~np.isnan(column)
        _, level, counts = np.unique(column[seen], return_inverse=True, return_counts=True)
        own[seen] = ndtri((counts.cumsum() - counts / 2) / seen.sum())[level]
    return scores
