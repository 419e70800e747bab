"""No shared factor, and skewed noise whose size depends on the causes."""

import numpy as np

from iconet._arrays import Floats
from iconet.simulate._world import People, World


class SkewedWorld(World):
    """y = m(x) + s(x) ε, for correlated normal causes, with independent gamma or log-normal ε.

    The mean m is a line, plus an S-curve along another direction, plus a product of two causes.
    """

    def __init__(self, seed: int, *, causes: int = 4, outcomes: int = 2, lognormal: bool = False) -> None:
        rng = np.random.default_rng(seed)
        self.lognormal = lognormal
        self.line, self.curve, self.spread = rng.normal(size=(3, causes, outcomes)) / np.sqrt(causes)
        self.cause_ranges = [None] * causes
        self.outcome_ranges = [None] * outcomes

    def draw(self, people: int, seed: int) -> People:
        rng = np.random.default_rng(seed)
        causes = 0.5 * rng.normal(size=(people, 1)) + 0.87 * rng.normal(size=(people, len(self.cause_ranges)))
        shape = (people, len(self.outcome_ranges))
        noise = (rng.lognormal(0, 0.5, shape) - 1.13) / 0.6 if self.lognormal else (rng.gamma(3, 1, shape) - 3) / 1.73
        return People(causes, np.zeros((people, 0)), noise)

    def outcomes(self, people: People, causes: Floats) -> Floats:
        mean = 0.6 * causes @ self.line + np.tanh(causes @ self.curve) + 0.2 * causes[:, :1] * causes[:, 1:2]
        return mean + 0.7 * np.exp(0.6 * np.tanh(causes @ self.spread)) * people.noise
