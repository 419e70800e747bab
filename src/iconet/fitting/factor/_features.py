"""The features whose coefficients get a prior: standardised sums of basis functions, each of one cause or of two."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Floats, Ints

RIDGE = 20.0  # In people: the penalty of the plain regressions that guide the design and the start.


class Shape(IntEnum):
    CONSTANT = 0
    LINE = 1  # or one level of a nominal cause
    POWER = 2  # a square or a cube
    CURVE = 3  # a random walk along the cause
    STEP = 4  # at one threshold
    WARPED_LINE = 5  # the cause, bent as a plain regression finds its effect to bend
    PRODUCT = 6  # of two lines
    WARPED_PRODUCT = 7
    SEARCHED_PRODUCT = 8  # of a line and any feature, which a search of the residuals found


class Group(NamedTuple):
    """Features that are in the model or out of it together."""

    shape: Shape
    causes: tuple[int, int]  # one cause twice, unless it is a product
    functions: Ints  # which it is made of, beside the constant
    weights: Floats  # [constant and then each of those, feature]


class Features(NamedTuple):
    mixing: csr_array  # [feature, basis function]
    shape: Ints  # [feature]
    group: Ints  # [feature]
    causes: Ints  # [feature, 2]

    @classmethod
    def of(cls, groups: list[Group], functions: int) -> "Features":
        group = np.repeat(np.arange(len(groups)), [each.weights.shape[1] for each in groups])
        columns = [np.r_[0, groups[at].functions] for at in group]
        values = np.concatenate([each.weights.T.ravel() for each in groups])
        starts = np.cumsum([0, *map(len, columns)])
        mixing = csr_array((values, np.concatenate(columns), starts), (len(group), functions))
        shape, causes = (np.array([getattr(each, name) for each in groups])[group] for name in ("shape", "causes"))
        return cls(mixing, shape, group, causes)

    def having(self, *shapes: Shape) -> Ints:
        return np.flatnonzero(np.isin(self.shape, shapes))


def centred(shape: Shape, causes: tuple[int, int], functions: Ints, weights: Floats, values: Floats) -> Group:
    """A group whose features have mean 0, given all functions' `values` as [function, person]."""
    return Group(shape, causes, functions, np.vstack([-values[functions].mean(1, float) @ weights, weights]))


def ridge_regression(design: Floats, scores: Floats, penalty: Floats | float = RIDGE) -> Floats:
    """[feature, latent score], from [feature, person] and [latent score, person]. A missing score counts as average."""
    gram = (design @ design.T).astype(float) + penalty * np.eye(len(design))
    return np.linalg.solve(gram, design @ np.nan_to_num(scores - np.nanmean(scores, 1, keepdims=True)).T)
