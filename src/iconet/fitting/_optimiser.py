"""BFGS within a trust region, which starts as Fisher scoring and so needs few passes over the people.

SciPy's line searches take single precision's noise for a failure, and spend passes on it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from iconet._arrays import Floats, Ints

FIRST_RADIUS = 50.0  # In posterior standard deviations.
TOLERANCE = 0.1  # It ends when it expects to gain less log likelihood than this.


class Point(NamedTuple):
    coefficients: Floats
    log_likelihood: float
    log_posterior: float
    gradient: Floats  # of the log posterior, along the rows of the covariance's root
    inverse_hessian: Floats | None = None  # along the same rows, as BFGS has learnt it by the end


def covariance_root(variance: Floats, information: Floats) -> Floats:
    """R, with RᵀR the posterior covariance of coefficients that have these positive prior variances."""
    spread = np.sqrt(variance)
    factor = np.linalg.cholesky(information * np.outer(spread, spread) + np.eye(len(spread)))
    return lapack.dtrtri(factor, lower=True)[0] * spread


def maximise(
    likelihood: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    free: Ints,
    root: Floats,
    prior_variance: Floats,
    passes: int,
    tolerance: float = TOLERANCE,
) -> Point:
    """The posterior mode of the `free` coefficients, each with a normal prior of mean 0.

    `likelihood` gives its log and gradient. Steps are measured along the rows of `root`, a square root of the
    posterior's covariance, so that the Hessian starts as the identity.
    """

    def at(coefficients: Floats) -> Point:
        with np.errstate(all="ignore"):  # A step that overflows is simply turned down.
            value, gradient = likelihood(coefficients)
            penalty = coefficients[free] / prior_variance
            return Point(
                coefficients, value, value - float(penalty @ coefficients[free]) / 2, root @ (gradient[free] - penalty)
            )

    best, radius = at(start), FIRST_RADIUS
    inverse_hessian: Floats = np.eye(len(free))
    for _ in range(passes - 1):
        direction = inverse_hessian @ best.gradient
        if not min(best.gradient @ direction / 2, radius * np.linalg.norm(best.gradient)) > tolerance:
            break
        share = min(1, radius / np.linalg.norm(direction))
        step, coefficients = share * direction, best.coefficients.copy()
        coefficients[free] += step @ root
        tried, length = at(coefficients), float(np.linalg.norm(step))
        gain, promised = tried.log_posterior - best.log_posterior, float(step @ best.gradient)
        if gain > 1e-4 * promised and np.isfinite(tried.gradient).all():
            inverse_hessian = _updated(inverse_hessian, step, best.gradient - tried.gradient, share * best.gradient)
            best, radius = tried, max(radius, length * (3 if gain > promised / 3 else 1))
        elif gain < promised:  # Back to the top of the parabola through what is known.
            radius = length * min(max(promised / (promised - gain) / 2, 0.1), 0.5)
        else:
            radius = length / 10
    return best._replace(inverse_hessian=inverse_hessian)


def _updated(inverse: Floats, step: Floats, fall: Floats, expected_fall: Floats) -> Floats:
    """BFGS's update for a step over which the gradient fell so much, with Powell's damping."""
    seen, foreseen = step @ fall, step @ expected_fall
    trust = 0.8 * foreseen / (foreseen - seen) if seen < 0.2 * foreseen else 1
    fall = trust * fall + (1 - trust) * expected_fall
    curvature, mapped = step @ fall, inverse @ fall
    stretched = (1 + fall @ mapped / curvature) * step - mapped
    return inverse + (np.outer(stretched, step) - np.outer(step, mapped)) / curvature
