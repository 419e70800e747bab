"""Scores summed from items, under three correlated traits."""

import numpy as np
from scipy.special import ndtr

from iconet._arrays import Floats
from iconet.simulate._questions import Questions
from iconet.simulate._world import People, World

_GRID = np.linspace(-4, 4, 21)


class ItemSumWorld(World):
    """Three scales of 0-3 items, each scale with a trait of its own, so that one factor is only an approximation.

    The traits have the same `correlation` with each other. A trait multiplies the causes' effects by exp(gain × trait).
    """

    def __init__(
        self,
        seed: int,
        *,
        causes: int = 8,
        levels: int = 5,
        items: tuple[int, int, int] = (9, 7, 5),
        correlation: float = 0.6,
        gain: float = 0.0,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.questions = Questions(rng, causes, levels, outcomes=3, strength=0.65)
        self.gain = gain
        self.traits = np.full((3, 3), correlation) + (1 - correlation) * np.eye(3)
        self.scale = np.repeat(np.arange(3), items)  # which scale each item belongs to
        self.slopes = rng.uniform(0.8, 1.4, sum(items))
        self.cuts = rng.normal(0.7, 0.4, (sum(items), 1)) + rng.uniform(0.7, 1.1, (sum(items), 1)) * np.arange(3)
        self.cause_ranges = [(0, levels - 1)] * causes
        self.outcome_ranges = [(0, 3 * count) for count in items]

    def draw(self, people: int, seed: int) -> People:
        rng = np.random.default_rng(seed)
        causes = self.questions.draw(people, rng)
        traits = rng.normal(size=(people, 3)) @ np.linalg.cholesky(self.traits).T
        return People(causes, traits, rng.normal(size=(people, len(self.scale))))

    def items(self, people: People, causes: Floats) -> Floats:
        """The answers to the items of all three scales, [person, item]."""
        latent = self._centre(causes, people.factor[:, None])[:, 0] + people.noise
        return (latent[..., None] > self.cuts).sum(-1).astype(float)

    def outcomes(self, people: People, causes: Floats) -> Floats:
        return self.items(people, causes) @ np.eye(3)[self.scale]

    def best_answer(self, people: People, causes: Floats) -> Floats:
        """The best answer from the totals, which are all that a method is shown."""
        scores = self.outcomes(people, people.causes).astype(int)
        # The chance that an item's noise lies below each cut, before and after: [item, cut, person, trait value].
        before, after = (
            ndtr(self.cuts[..., None, None] - self._centre(x, _GRID[None, :, None]).transpose(2, 0, 1)[:, None])
            for x in (people.causes, causes)
        )
        chances, moments = zip(
            *(_given_total(before[self.scale == k], after[self.scale == k], scores[:, k]) for k in range(3)),
            strict=True,
        )
        points = np.stack(np.meshgrid(_GRID, _GRID, _GRID, indexing="ij"), -1)
        prior = np.exp(-0.5 * np.sum(points @ np.linalg.inv(self.traits) * points, -1))

        def total(*parts: Floats) -> Floats:
            return np.einsum("abc,na,nb,nc->n", prior, *parts, optimize="optimal")

        sums = [total(*chances[:k], moments[k], *chances[k + 1 :]) for k in range(3)]
        return np.stack(sums, 1) / total(*chances)[:, None]

    def _centre(self, causes: Floats, traits: Floats) -> Floats:
        """The items' latent answers without their noise, [person, trait value, item]."""
        effects = self.questions.effects(causes).sum(1, keepdims=True)
        return (effects * np.exp(self.gain * traits) + traits)[..., self.scale] * self.slopes


def _given_total(before: Floats, after: Floats, totals: np.ndarray) -> tuple[Floats, Floats]:
    """P(total), and the mean new total times that, [person, trait value]: by adding one item at a time."""
    chance = np.zeros((3 * len(before) + 1, *before.shape[2:]))
    moment = np.zeros_like(chance)
    chance[0] = 1
    for item, (old, new) in enumerate(zip(before, after, strict=True)):
        edges = np.concatenate([np.zeros_like(old[:1]), old, np.ones_like(old[:1])])
        so_far = 3 * item + 1
        next_chance, next_moment = np.zeros_like(chance), np.zeros_like(chance)
        for answer in range(4):
            share = edges[answer + 1] - edges[answer]
            new_answer = np.clip(edges[answer + 1] - new, 0, share).sum(0)
            next_chance[answer : answer + so_far] += chance[:so_far] * share
            next_moment[answer : answer + so_far] += moment[:so_far] * share + chance[:so_far] * new_answer
        chance, moment = next_chance, next_moment
    person = np.arange(len(totals))
    return chance[totals, person], moment[totals, person]
