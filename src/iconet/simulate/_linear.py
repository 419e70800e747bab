"""A world in which an adjusted regression is right, unless the factor is tied to a cause."""

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Floats
from iconet.simulate._world import People, World

# The share of people below each cut. Only 4% reach the top of x3.
_CUTS = ndtri([[0.2, 0.45, 0.7, 0.87]] * 2 + [[0.35, 0.65, 0.85, 0.96]] + [[0.15, 0.4, 0.65, 0.85]] * 2)
_SLOPES, _STEP = np.array([0.2, 0, 0.05, -0.12, 0.08]), 0.6


class LinearWorld(World):
    """Five correlated causes from 0 to 4, and continuous outcomes. x2 does nothing, and x3 has a step at its rare top.

    `tie` is the correlation of the factor with x1, given the other causes. The factor multiplies all effects by
    exp(gain × factor).
    """

    def __init__(self, seed: int, *, outcomes: int = 2, tie: float = 0.0, gain: float = 0.0) -> None:
        rng = np.random.default_rng(seed)
        self.tie, self.gain = tie, gain
        self.sizes, self.loadings, self.spread = rng.uniform(
            [[0.8], [0.45], [0.45]], [[1.2], [0.9], [0.7]], (3, outcomes)
        )
        self.cause_ranges, self.outcome_ranges = [(0, 4)] * 5, [None] * outcomes
        crowd = self._causes(50_000, rng)
        first = np.linalg.inv(np.cov(crowd.T))[0]
        self._middle, self._own_part = crowd.mean(0), first / np.sqrt(first[0])

    def draw(self, people: int, seed: int) -> People:
        rng = np.random.default_rng(seed)
        causes = self._causes(people, rng)
        factor = self.tie * (causes - self._middle) @ self._own_part + np.sqrt(1 - self.tie**2) * rng.normal(
            size=people
        )
        return People(causes, factor[:, None], rng.normal(size=(people, len(self.sizes))))

    def outcomes(self, people: People, causes: Floats) -> Floats:
        effect = (causes - self._middle) @ _SLOPES + _STEP * (causes[:, 2] == 4)
        scaled = effect[:, None] * self.sizes * np.exp(self.gain * people.factor)
        return scaled + self.loadings * people.factor + self.spread * people.noise

    def best_answer(self, people: People, causes: Floats) -> Floats:
        if self.gain:
            raise NotImplementedError("The best answer is known here only where the factor does not scale effects.")
        return self.outcomes(people, causes)

    def _causes(self, people: int, rng: np.random.Generator) -> Floats:
        traits = 0.5 * rng.normal(size=(people, 1)) + np.sqrt(0.75) * rng.normal(size=(people, 5))
        return (traits[..., None] > _CUTS).sum(-1).astype(float)
