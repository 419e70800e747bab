"""Worlds with one feature that straight lines and normal noise miss."""

from typing import Literal, TypeAlias, get_args

import numpy as np
from scipy.special import ndtr, pdtr

from iconet._arrays import Floats
from iconet.simulate._world import People, World

Surprise: TypeAlias = Literal["U", "step", "product", "one group", "spike at zero", "outliers"]
SURPRISES: tuple[Surprise, ...] = get_args(Surprise)


class SurpriseWorld(World):
    """Correlated causes, a factor and two outcomes, in which the first cause holds a `surprise`.

    The causes are x1, with `levels` steps or continuous if that is None; a continuous x2; a binary x3; and `others`
    that run from 0 to 4. Each has a straight-line effect, and the surprise adds a term. What lines miss of that has
    a standard deviation of `size`, where the factor and the own noise together have about 1:

    - "U", "step": the square of x1, or a jump where it passes a threshold;
    - "product", "one group": x1 times x2, or times x3;
    - "spike at zero": Poisson counts, which a gate with causes of its own sets to 0 for about 40% of people;
    - "outliers": one score in twenty has six times the noise.
    """

    def __init__(
        self, seed: int, surprise: Surprise, *, size: float = 0.6, levels: int | None = 7, others: int = 2
    ) -> None:
        rng = np.random.default_rng(seed)
        self.surprise, self.levels = surprise, levels
        self.cause_ranges = [(0, levels - 1) if levels else None, None, (0, 1), *[(0, 4)] * others]
        self.outcome_ranges = [None, None]
        self.loadings, self.spread = rng.uniform([[0.6], [0.5]], [[0.9], [0.7]], (2, 2))
        self.threshold, self.sizes = rng.uniform(-0.7, 0.7), size * np.array([1, rng.uniform(0.5, 1)])
        self.slopes = rng.normal(0, 0.15, (3 + others, 1)) * rng.normal(1, 0.3, (3 + others, 2))
        self.gate_slopes = rng.normal(0, 0.25, (3 + others, 2))
        if surprise in ("spike at zero", "outliers"):
            self.slopes[0] = self.sizes / 2
        crowd = self.draw(20_000, seed).causes
        self._middle, self._unit = crowd.mean(0), crowd.std(0)
        lines, term = np.c_[np.ones(len(crowd)), crowd], self.term(crowd)
        self.sizes /= (term - lines @ np.linalg.lstsq(lines, term)[0]).std() or 1

    def draw(self, people: int, seed: int) -> People:
        rng = np.random.default_rng(seed)
        traits = 0.45 * rng.normal(size=(people, 1)) + 0.89 * rng.normal(size=(people, len(self.cause_ranges)))
        for j, ends in enumerate(self.cause_ranges):
            if ends:
                traits[:, j] = np.digitize(traits[:, j], np.linspace(-2, 2, ends[1] + 2)[1:-1])
        return People(traits, rng.normal(size=(people, 1)), rng.normal(size=(people, 4)))

    def term(self, causes: Floats) -> Floats:
        """What a regression would need beside the straight lines, [person]. It is 0 where the noise is the surprise."""
        first, second = ((causes - self._middle) / self._unit).T[:2]
        terms = {"U": first**2, "step": first > self.threshold, "product": first * second}
        return (terms | {"one group": first * causes[:, 2]}).get(self.surprise, 0 * first).astype(float)

    def outcomes(self, people: People, causes: Floats) -> Floats:
        standard, (noise, chance) = (causes - self._middle) / self._unit, np.split(people.noise, 2, 1)
        mean = standard @ self.slopes + self.term(causes)[:, None] * self.sizes
        if self.surprise == "spike at zero":
            rate = np.exp(1.2 + mean + 0.5 * self.loadings * people.factor)
            counts = (pdtr(np.arange(200), rate[..., None]) < ndtr(noise)[..., None]).sum(-1)
            return 1.0 * counts * (0.3 + standard @ self.gate_slopes + 0.3 * people.factor + chance > 0)
        is_outlier = (ndtr(chance) < 0.05) & (self.surprise == "outliers")
        return mean + self.loadings * people.factor + self.spread * noise * np.where(is_outlier, 6, 1)

    def best_answer(self, people: People, causes: Floats) -> Floats:
        if self.surprise == "spike at zero":
            raise NotImplementedError("The best answer is known here only where the noise adds to the score.")
        return self.outcomes(people, causes)
