"""Correlated Likert causes and their effects, for the worlds that imitate a questionnaire."""

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Floats

# How an answer, scaled to 0-1, acts: straight, convex, concave, or as a step in the middle.
_SHAPES = (lambda t: t, lambda t: t**2, lambda t: 1 - (1 - t) ** 2, lambda t: 1 / (1 + np.exp(-10 * (t - 0.55))))


class Questions:
    """Causes coded from 0, each with a curve of its own, and two pairs that interact.

    A quarter of the causes do nothing. The rest act on the outcomes in partly shared amounts, one in five of them
    against the others. Together they move each outcome's latent score by `strength` standard deviations.
    """

    def __init__(self, rng: np.random.Generator, causes: int, levels: int, outcomes: int, strength: float) -> None:
        self.levels = levels
        self.loadings = rng.uniform(0.3, 0.75, causes)
        shares = rng.dirichlet(np.linspace(14, 5, levels), causes)
        self.cuts = ndtri(shares.cumsum(1)[:, :-1])
        steps = np.linspace(0, 1, levels)
        curves = np.stack([_SHAPES[shape](steps) for shape in rng.integers(len(_SHAPES), size=causes)])
        self.curves = curves - (curves * shares).sum(1, keepdims=True)

        size = rng.uniform(0.4, 1.2, causes) * rng.choice([1, -1], causes, p=[0.8, 0.2])
        size[causes - causes // 4 :] = 0
        self.pairs = rng.permutation(np.flatnonzero(size))[np.arange(4) % np.count_nonzero(size)].reshape(2, 2)
        size = np.append(size, rng.choice([0.9, -0.9], 2))
        self.weights = size[:, None] * rng.normal(1, 0.5, (len(size), outcomes))
        self.weights *= strength / self.effects(self.draw(4000, rng)).sum(1).std(0)

    def draw(self, people: int, rng: np.random.Generator) -> Floats:
        own = rng.normal(size=(people, len(self.loadings))) * np.sqrt(1 - self.loadings**2)
        traits = rng.normal(size=(people, 1)) * self.loadings + own
        return (traits[..., None] > self.cuts).sum(-1).astype(float)

    def effects(self, causes: Floats) -> Floats:
        """What each cause, and then each pair, adds to the latent scores: [person, term, outcome]."""
        alone = self.curves[np.arange(causes.shape[1]), causes.astype(int)]
        return np.hstack([alone, alone[:, self.pairs].prod(-1)])[..., None] * self.weights
