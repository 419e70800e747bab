"""Projection pursuit (Friedman and Stuetzle, 1981): directions along which a score bends as no feature does.

A hidden unit with a random direction seldom finds one, since squares, cubes and products take up most of the bend.
"""

import numpy as np

from iconet._arrays import Floats
from iconet.fitting.factor._features import ridge_regression

_STARTS, _STEPS = 4, 12
_PEOPLE, _LINES = 4096, 16  # The search looks at no more, and takes the strongest lines.


def bent_directions(lines: Floats, features: Floats, latent: Floats) -> dict[int, Floats]:
    """For each latent score that has one, a d for which tanh(d·lines) explains clearly more than all `features` do.

    Arrays are [line, feature or latent score; person]. The first line is the constant, and a gap is NaN.
    """
    directions = np.array([_best_direction(lines, scores) for scores in latent])
    both = np.vstack([latent, np.tanh(directions @ lines)])
    both = both - np.nanmean(both, 1, keepdims=True) - ridge_regression(features, both).T @ features
    residuals, units = np.split(np.nan_to_num(both) * np.tile(~np.isnan(latent), (2, 1)), 2)
    people = np.count_nonzero(~np.isnan(latent), axis=1)
    explained = (residuals * units).sum(1) ** 2 / ((residuals**2).sum(1) * (units**2).sum(1)).clip(1e-12)
    is_clear = people * explained / 2 > np.count_nonzero(directions, axis=1) + np.log(people)
    return {k: directions[k] for k in np.flatnonzero(is_clear).tolist()}


def _best_direction(lines: Floats, scores: Floats) -> Floats:
    """By least squares, from the direction of the straight lines and from a few random ones."""
    people = np.flatnonzero(~np.isnan(scores))[:_PEOPLE]
    lines, scores = lines[:, people], scores[people]
    used = np.r_[0, 1 + np.argsort(-np.abs(lines[1:] @ (scores - scores.mean())), kind="stable")[:_LINES]]
    x, solver = lines[used], np.linalg.pinv(lines[used])

    def explained(direction: Floats) -> float:
        unit = np.tanh(direction @ x)
        unit -= unit @ solver @ x
        return float((unit @ scores) ** 2 / (unit @ unit + 1e-9))

    starts = np.vstack([scores @ solver, np.random.default_rng(0).normal(size=(_STARTS - 1, len(x)))])
    starts[:, 0] = 0
    best = max((_refined(start / ((start @ x).std() or 1), x, scores) for start in starts), key=explained)
    return np.bincount(used, best, len(lines)).astype(float)


def _refined(direction: Floats, x: Floats, scores: Floats) -> Floats:
    """By Gauss and Newton's steps for scores = b·x + α tanh(d·x), each no longer than half a standard deviation."""
    for _ in range(_STEPS):
        unit = np.tanh(direction @ x)
        design = np.vstack([x, unit, (1 - unit**2) * x])
        fitted = np.linalg.solve(design @ design.T + np.eye(len(design)), design @ scores)
        step = fitted[len(x) + 1 :] / (fitted[len(x)] or 1)
        direction = direction + step / max(1, 2 * np.linalg.norm(step))
    return direction
