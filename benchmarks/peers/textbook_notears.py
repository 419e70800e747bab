"""NOTEARS as published: L-BFGS-B on the positive and negative parts of W, with a pass over the rows at each step."""

import numpy as np
from scipy.linalg import expm
from scipy.optimize import minimize


def search(rows: np.ndarray, sparsity: float = 0.1, threshold: float = 0.3) -> np.ndarray:
    rows, (people, size) = rows - rows.mean(0), rows.shape
    bounds = [(0, 0 if on_diagonal else None) for on_diagonal in np.tile(np.eye(size).ravel(), 2)]

    def joined(parts: np.ndarray) -> np.ndarray:
        return np.subtract(*parts.reshape(2, size, size))

    def lagrangian(parts: np.ndarray, rho: float, alpha: float) -> tuple[float, np.ndarray]:
        weights = joined(parts)
        misses, paths = rows @ weights - rows, expm(weights**2)
        h = np.trace(paths) - size
        slope = (rows.T @ misses / people + (rho * h + alpha) * 2 * paths.T * weights).ravel()
        value = np.vdot(misses, misses) / (2 * people) + rho * h**2 / 2 + alpha * h + sparsity * parts.sum()
        return value, np.r_[slope, -slope] + sparsity

    parts, rho, alpha, h = np.zeros(2 * size**2), 1.0, 0.0, np.inf
    while h > 1e-8 and rho < 1e16:
        tried = minimize(lagrangian, parts, (rho, alpha), "L-BFGS-B", jac=True, bounds=bounds).x
        left = np.trace(expm(joined(tried) ** 2)) - size
        if left > h / 4:
            rho *= 10
        else:
            parts, h, alpha = tried, left, alpha + rho * left
    return np.where(np.abs(joined(tried)) > threshold, joined(tried), 0)
