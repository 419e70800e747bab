"""BFGS within a trust region, which starts as Fisher scoring and so needs few passes over the people.

SciPy's line searches take single precision's noise for a failure, and spend passes on it.
"""

from collections.abc import Callable

import numpy as np

from iconet._arrays import Floats, Ints

RADIUS = 50.0  # Of the first step, in posterior standard deviations.
TOLERANCE = 0.1  # A descent ends when it expects to gain less log likelihood than this.


def descend(
    likelihood: Callable[[Floats], tuple[float, Floats]],
    flat: Floats,
    free: Ints,
    root: Floats,
    prior: Floats,
    passes: int,
) -> tuple[Floats, float, Floats]:
    """Fit the `free` weights, each with a normal prior of mean 0 and precision `prior`.

    It moves along the rows of `root`, a square root of the posterior's covariance. Returns the flat weights, and the
    log likelihood there with its gradient in every weight, free or not.
    """

    def at(weights: Floats) -> tuple[tuple[Floats, float, Floats], float, Floats]:
        total, gradient = likelihood(weights)
        posterior, slope = total - prior @ weights[free] ** 2 / 2, root @ (gradient[free] - prior * weights[free])
        return (weights, total, gradient), float(posterior), slope

    (best, height, slope), radius = at(flat), RADIUS
    inverse: Floats = np.eye(len(free))
    for _ in range(passes - 1):
        direction = inverse @ slope
        if not min(slope @ direction / 2, radius * np.linalg.norm(slope)) > TOLERANCE:
            break
        share = min(1, radius / np.linalg.norm(direction))
        move, weights = share * direction, best[0].copy()
        weights[free] += move @ root
        found, new_height, new_slope = at(weights)
        gain, promised, length = new_height - height, move @ slope, float(np.linalg.norm(move))
        if gain > 1e-4 * promised and np.isfinite(new_slope).all():
            inverse = _updated(inverse, move, slope - new_slope, share * slope)
            best, height, slope = found, new_height, new_slope
            radius = max(radius, length * (3 if gain > promised / 3 else 1))
        else:  # Back to the top of the parabola through what is known.
            radius = length * (min(max(float(promised / (promised - gain)) / 2, 0.1), 0.5) if gain < promised else 0.1)
    return best


def _updated(inverse: Floats, move: Floats, turn: Floats, expected: Floats) -> Floats:
    """BFGS's update for a move that turned the slope so much, with Powell's damping towards the turn `expected`."""
    seen, foreseen = move @ turn, move @ expected
    trust = 0.8 * foreseen / (foreseen - seen) if seen < 0.2 * foreseen else 1
    turn = trust * turn + (1 - trust) * expected
    curvature, turned = move @ turn, inverse @ turn
    stretched = (1 + turn @ turned / curvature) * move - turned
    return inverse + (np.outer(stretched, move) - np.outer(move, turned)) / curvature
