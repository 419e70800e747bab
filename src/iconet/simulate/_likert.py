"""Likert causes and floor-heavy whole-number scores."""

import numpy as np
from scipy.special import ndtr

from iconet._arrays import Floats
from iconet.simulate._questions import Questions
from iconet.simulate._world import People, World

_GRID = np.linspace(-4.5, 4.5, 37)


class LikertWorld(World):
    """One normal factor, own noise, and latent scores cut into the levels 0 to `tops`.

    With `personal` effects, the factor multiplies each cause's effect by exp(γφ), with γ from 0.1 to 0.7 by cause.
    Without, it only adds to the score. `floor` is about the share of people who score 0, and `power` says how the
    levels bunch above it: 1 is evenly, less gives a long tail.
    """

    def __init__(
        self,
        seed: int,
        *,
        personal: bool = True,
        causes: int = 8,
        levels: int = 5,
        tops: tuple[int, ...] = (27, 21),
        floor: float = 0.25,
        power: float = 0.75,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.questions = Questions(rng, causes, levels, len(tops), strength=0.6)
        self.gains = rng.uniform(0.1, 0.7, causes + 2) * personal
        self.loadings = rng.uniform(0.55, 0.75, len(tops))
        self.spread = rng.uniform(0.35, 0.5, len(tops))
        self.cause_ranges = [(0, levels - 1)] * causes
        self.outcome_ranges = [(0, top) for top in tops]
        crowd = self.draw(4000, seed)
        first, last = np.quantile(self._latent(crowd, crowd.causes), [floor, 0.998], axis=0)
        self.cuts = [first[k] + (last[k] - first[k]) * np.linspace(0, 1, top) ** power for k, top in enumerate(tops)]

    def draw(self, people: int, seed: int) -> People:
        rng = np.random.default_rng(seed)
        causes = self.questions.draw(people, rng)
        return People(causes, rng.normal(size=(people, 1)), rng.normal(size=(people, len(self.spread))))

    def outcomes(self, people: People, causes: Floats) -> Floats:
        latent = self._latent(people, causes)
        return np.stack([np.searchsorted(cuts, latent[:, k]) for k, cuts in enumerate(self.cuts)], 1).astype(float)

    def best_answer(self, people: People, causes: Floats) -> Floats:
        scores = self.outcomes(people, people.causes).astype(int)
        before, after = self._centre(people.causes, _GRID[None]), self._centre(causes, _GRID[None])
        posterior, means = np.exp(-(_GRID**2) / 2), []
        for k, cuts in enumerate(self.cuts):
            edges = np.r_[-np.inf, cuts, np.inf]
            low, high = (ndtr((edges[scores[:, k] + s, None] - before[..., k]) / self.spread[k]) for s in (0, 1))
            # The share of the person's own-noise interval that lies above each cut after the change.
            above = high[..., None] - ndtr((cuts - after[..., k, None]) / self.spread[k])
            means.append(np.clip(above / (high - low + 1e-300)[..., None], 0, 1).sum(-1))
            posterior = posterior * (high - low)
        return np.einsum("ng,kng->nk", posterior / posterior.sum(1, keepdims=True), means)

    def _latent(self, people: People, causes: Floats) -> Floats:
        return self._centre(causes, people.factor)[:, 0] + self.spread * people.noise

    def _centre(self, causes: Floats, factor: Floats) -> Floats:
        """The latent scores without own noise, [person, factor value, outcome]."""
        multiplier = np.exp(factor[..., None] * self.gains - self.gains**2 / 2)
        return multiplier @ self.questions.effects(causes) + factor[..., None] * self.loadings
