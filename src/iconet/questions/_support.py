"""Whether changed causes still lie among those of the fitted people, by their Mahalanobis distance."""

import numpy as np

from iconet._arrays import Bools
from iconet.model import Causes
from iconet.questions._abduction import Group


def unsupported(group: Group, after: Causes, unless_before: bool = False) -> Bools:
    """Whose causes likely end up further from the middle than the fitted people's, [person].

    `unless_before` lets someone who is out there already move, as long as it is not further out.
    """
    causes, support = after.sure.copy(), group.fitted.support
    for j, drawn in after.drawn.items():
        causes[:, j] = drawn.mean(1)
    limit = np.maximum(support.limit, support.distance(group.imputations.rows) + 1e-6 if unless_before else 0)
    beyond = (support.distance(causes) > limit).reshape(group.weights.shape)
    return group.mean(beyond[..., None, None])[:, 0] > 0.5
