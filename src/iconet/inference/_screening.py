"""Score tests of many candidate terms at once. Each term or target is a row, with a column for each person."""

import numpy as np

from iconet._arrays import Floats, Ints


def residuals(targets: Floats, regressors: Floats, weights: Floats) -> Floats:
    """[target, row]. They are 0 where the regressors explain all but rounding."""
    weighted = regressors * weights
    gram = weighted @ regressors.T + 1e-9 * weights.sum() * np.eye(len(regressors))
    left = targets - np.linalg.solve(gram, weighted @ targets.T).T @ regressors
    return np.where(np.abs(left) > 1e-6, left, 0)


def t_statistics(left: Floats, right: Floats) -> Floats:
    """|Σ l r| / √Σ (l r)² for each row of the one and each of the other: a score test that outliers cannot sway."""
    return np.abs(left @ right.T) / np.sqrt(left**2 @ (right**2).T + 1e-30)


def strongest(strengths: Floats, most: int) -> Ints:
    """Those above √(2 log n), which the largest of n terms that predict nothing seldom passes; and above 2."""
    threshold = max(np.sqrt(2 * np.log(max(len(strengths), 1))), 2)
    passed = np.flatnonzero(strengths > threshold)
    return passed[np.argsort(-strengths[passed], kind="stable")[:most]]
