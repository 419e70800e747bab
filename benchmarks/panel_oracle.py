"""The best possible answer in a simulated panel: the true model's mean change, given all of the person's rows.

It knows the world's parameters and shares no code with the estimator. The gain and the size of the noise lie on a grid.
At each point of it, the levels and drifts are integrated out by assumed-density filtering.
"""

import numpy as np
from scipy.special import ndtri, softmax
from scipy.stats import norm

from iconet.simulate import PanelWorld
from iconet.simulate._panel import _FADING, TOPS, Visits, _latent

# The standard normal variables behind the gain and the size.
GRID = np.stack(np.meshgrid(np.linspace(-3.5, 3.5, 29), np.linspace(-3, 3, 13)), -1).reshape(-1, 2)
# The two levels, and those two: each is its loading times the trait, plus a part of its own.
LOADINGS, SCALES = np.array([1, 0.7, 0.3, 0.3]), np.array([0.8, 0.8, 1, 1])
DRIFT, NOISE = np.array([[1, 0.5], [0.5, 1]]), 0.45**2 * np.array([[1, 0.3], [0.3, 1]])


def best_changes(world: PanelWorld, visits: Visits, changed: np.ndarray) -> np.ndarray:
    """[row, outcome], for a change that lowers the scores, so that one on the floor stays there."""
    scores, gains = world.outcomes(visits, visits.causes), np.exp(world.gains * GRID[:, 0] - world.gains**2 / 2)
    unit = visits._replace(gain=np.ones(len(scores)), rest=0 * scores)
    low, high = (1.5 * ndtri(world.floor) + 5.5 * (ends.clip(0) / TOPS) ** (1 / 1.2) for ends in (scores - 1, scores))
    bounds = np.where(scores == 0, -np.inf, low), np.where(scores == TOPS, np.inf, high)
    weights, found = _posterior(world, visits, _latent(unit, visits.causes), gains, *bounds), np.zeros(scores.shape)
    for gain in np.unique(gains):
        for share in (np.arange(8) + 0.5) / 8:  # Within its step, a latent score is about uniform.
            rest = low + share * (high - low) - 1e-9 - gain * _latent(unit, visits.causes)
            after = world.outcomes(visits._replace(gain=unit.gain * gain, rest=rest), changed)
            found += weights[:, gains == gain].sum(1)[visits.person, None] * (after - scores) / 8
    return found


def _posterior(
    world: PanelWorld, visits: Visits, effect: np.ndarray, gains: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """[person, point of the grid]."""
    lengths, size = np.bincount(visits.person), np.exp(0.25 * GRID[:, 1])
    trait, variance = _trait(world, visits, lengths)
    prior = (variance[:, None, None] * np.outer(LOADINGS, LOADINGS) + np.diag(1 - LOADINGS**2)) * np.outer(
        SCALES, SCALES
    )
    apart, precision = GRID - trait[:, None, None] * LOADINGS[2:], np.linalg.inv(prior[:, 2:, 2:])
    log_weights, slopes = -((apart @ precision) * apart).sum(-1) / 2, precision @ prior[:, 2:, :2]
    # The state is the two levels, the two drifts and the two noises.
    mean, covariance = np.zeros((*log_weights.shape, 6)), np.zeros((*log_weights.shape, 6, 6))
    mean[..., :2] = trait[:, None, None] * (LOADINGS * SCALES)[:2] + apart @ slopes
    covariance[..., :2, :2] = (prior[:, :2, :2] - prior[:, :2, 2:] @ slopes)[:, None]
    for step in range(lengths.max()):
        own = np.flatnonzero(lengths > step)
        rows = (lengths.cumsum() - lengths)[own] + step
        kept = np.exp(-_FADING * (visits.time[rows] - visits.time[rows - 1])) if step else 0 * own
        decay = np.stack([1 + 0 * kept] * 2 + [kept] * 2 + [0 * kept] * 2, -1)[:, None]
        at, spread = mean[own] * decay, covariance[own] * decay[..., None] * decay[..., None, :]
        spread[..., 2:4, 2:4] += np.multiply.outer(np.outer(1 - kept**2, size**2), world.drift**2 * DRIFT)
        spread[..., 4:, 4:] += np.multiply.outer(size**2, NOISE)
        for k in range(2):
            cross, trend = spread[..., k::2].sum(-1), 0.3 * np.exp(-3 * visits.time[rows] / world.waves)
            centre, sd = (
                at[..., k::2].sum(-1) + np.outer(effect[rows, k], gains) + trend[:, None],
                cross[..., k::2].sum(-1) ** 0.5,
            )
            start, end = (((ends[rows, k, None] - centre) / sd).clip(-30, 30) for ends in (low, high))
            sign = np.where(start > 0, -1, 1)  # The lower tail keeps its digits.
            mass = np.abs(norm.cdf(sign * end) - norm.cdf(sign * start)).clip(1e-250)
            move = (norm.pdf(start) - norm.pdf(end)) / mass
            narrowing = (move**2 + (end * norm.pdf(end) - start * norm.pdf(start)) / mass).clip(0, 1)
            log_weights[own] += np.log(mass)
            at = at + cross * (move / sd)[..., None]
            spread = spread - cross[..., None] * cross[..., None, :] * (narrowing / sd**2)[..., None, None]
        mean[own], covariance[own] = at, spread
    return softmax(log_weights, 1)


def _trait(world: PanelWorld, visits: Visits, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its mean and variance given the person's mean answer, by a regression in many other people."""
    many = PanelWorld(world.waves, world.tie).draw(20_000, seed=10**6)
    answers, level = many.causes.mean(1).reshape(-1, world.waves), many.rest[:, 0].reshape(-1, world.waves).mean(1)
    means = answers.cumsum(1) / np.arange(1, world.waves + 1) - answers.mean()
    shared = (level - level.mean()) @ means / len(means) / SCALES[0]
    slope, own = (shared / means.var(0))[lengths - 1], np.bincount(visits.person, visits.causes.mean(1)) / lengths
    return slope * (own - answers.mean()), 1 - slope * shared[lengths - 1]
