"""The generator of the paper's section 5.1."""

import numpy as np

from iconet._arrays import Floats
from iconet.simulate._world import People, World


class PaperWorld(World):
    """y = (x + β x³) exp(α E) + (1 − α) E, for two outcomes with one normal cause each and no noise.

    The factor E is 1, 2 or 3 in equal shares, or uniform between 1 and 3 if `continuous`.
    """

    def __init__(self, alpha: float, beta: float, *, continuous: bool = False) -> None:
        self.alpha, self.beta, self.continuous = alpha, beta, continuous
        self.cause_ranges = [None, None]
        self.outcome_ranges = [None, None]

    def draw(self, people: int, seed: int) -> People:
        rng = np.random.default_rng(seed)
        factor = rng.uniform(1, 3, people) if self.continuous else rng.permutation(people) % 3 + 1.0
        return People(rng.normal(size=(people, 2)), factor[:, None], np.zeros((people, 0)))

    def outcomes(self, people: People, causes: Floats) -> Floats:
        return (causes + self.beta * causes**3) * np.exp(self.alpha * people.factor) + (1 - self.alpha) * people.factor
