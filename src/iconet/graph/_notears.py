"""Linear NOTEARS (Zheng and colleagues, 2018), from the covariance matrix alone.

It minimises ½ tr((I − W)ᵀ S (I − W)) + λ|W|₁ under h(W) = tr exp(W ∘ W) − d = 0, by an augmented Lagrangian.
"""

import numpy as np
import scipy  # Its parts load on first use, and most runs need none of these.

from iconet._arrays import Bools, Floats
from iconet._work import one_blas_thread
from iconet.graph._knowledge import Knowledge

# The four constants of the authors' own code: λ, the h that counts as acyclic, the largest ρ, and h's required fall.
SPARSITY, ACYCLIC, LARGEST_RHO, FALL = 0.1, 1e-8, 1e16, 0.25
ROUNDS, STEPS = 30, 200  # At most, for one ρ: choices of the weights in play, and L-BFGS steps with each.
TOLERANCE = 1e-8  # The share of the objective below which a round's gain ends the search.


def notears(covariance: Floats, known: Knowledge, threshold: float) -> tuple[Bools, Floats]:
    """An acyclic graph's edges, whose weights are above the threshold unless they are required, and its weights."""
    weights: Floats = np.zeros_like(covariance)
    rho, multiplier, cyclicity = 1.0, 0.0, np.inf
    # A trial step may overflow, and is then turned down.
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        while cyclicity > ACYCLIC and rho < LARGEST_RHO:
            weights = _descend(covariance, weights, known.allowed, rho, multiplier)
            if (left := _acyclicity(weights)[0]) > FALL * cyclicity:
                rho *= 10
            else:
                cyclicity, multiplier = left, multiplier + rho * left
    edges = _acyclic((np.abs(weights) > threshold) | known.required, np.abs(weights), known.before)
    return edges, weights * edges


def _acyclicity(weights: Floats) -> tuple[float, Floats]:
    """h, and its gradient in each squared weight."""
    paths = scipy.linalg.expm(weights**2)
    return np.trace(paths) - len(paths), paths.T


def _descend(covariance: Floats, weights: Floats, allowed: Bools, rho: float, multiplier: float) -> Floats:
    """The nearest minimum of the Lagrangian.

    Plain L-BFGS crawls here, since the curvature spans many powers of ten. So each round moves only the weights that
    are not held at 0 by the penalty, each in units of its own curvature and within its own sign.
    """
    identity, last = np.eye(len(weights)), np.inf

    def lagrangian(weights: Floats) -> tuple[float, Floats, float, Floats]:
        loss_gradient, (h, paths) = covariance @ (weights - identity), _acyclicity(weights)
        value = np.vdot(weights - identity, loss_gradient) / 2 + h * (multiplier + rho * h / 2)
        penalty_weight = 2 * (multiplier + rho * h)
        return (
            value + SPARSITY * np.abs(weights).sum(),
            loss_gradient + penalty_weight * paths * weights,
            penalty_weight,
            paths,
        )

    def placed(sizes: Floats, free: Bools, units: Floats) -> Floats:
        full = np.zeros(free.shape)
        full[free] = sizes * units
        return full

    def objective(sizes: Floats, free: Bools, units: Floats) -> tuple[float, Floats]:
        value, gradient, *_ = lagrangian(placed(sizes, free, units))
        return value, gradient[free] * units + SPARSITY * np.abs(units)

    for _ in range(ROUNDS):
        value, gradient, penalty_weight, paths = lagrangian(weights)
        free = allowed & ((weights != 0) | (np.abs(gradient) > SPARSITY))
        if last - value < TOLERANCE * value or not free.any():
            break
        curvature = np.diag(covariance)[:, None] + penalty_weight * paths + rho * (2 * paths * weights) ** 2
        units = (np.sign(np.where(weights != 0, weights, -gradient)) / np.sqrt(curvature))[free]
        limits = {"maxiter": STEPS, "ftol": TOLERANCE / 10}
        found = scipy.optimize.minimize(
            objective,
            weights[free] / units,
            (free, units),
            "L-BFGS-B",
            True,
            bounds=scipy.optimize.Bounds(0, np.inf),
            options=limits,
        )
        weights, last = placed(found.x, free, units), value
    return weights


def _acyclic(edges: Bools, sizes: Floats, before: Bools) -> Bools:
    """h is only nearly 0, so a low threshold can leave cycles. Their weakest edges go."""
    while True:
        part = scipy.sparse.csgraph.connected_components(edges | before, connection="strong")[1]
        if not (cyclic := (part[:, None] == part) & edges & ~before).any():
            return edges
        edges.flat[np.where(cyclic, sizes, np.inf).argmin()] = False
