"""Worlds in which causes act on each other, so that a change has a total effect beyond its direct one."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from iconet._arrays import Floats
from iconet.simulate._world import People, World

# For x2, x3 and the outcomes in turn: the parents, and their standardised answers' effect at strength 1.
_STRUCTURES: dict[str, list[tuple[list[int], Any]]] = {
    "chain": [
        ([0], lambda a: 1.1 * np.tanh(1.3 * a)),
        ([1], lambda b: 0.75 * b + 0.2 * (b**2 - 1)),
        ([2], lambda c: 0.5 * c + 0.5 * np.tanh(1.5 * c)),
    ],
    "triangle": [
        ([0], lambda a: 0.65 * a + 0.25 * (a**2 - 1)),
        ([0, 1], lambda a, b: 0.35 * a + 0.8 * np.tanh(b) + 0.15 * a * np.tanh(b)),
        ([0, 1, 2], lambda a, b, c: 0.2 * a + 0.4 * np.tanh(b) + 0.7 * np.logaddexp(0, c) - 0.6),
    ],
    "simpson": [
        ([0], lambda a: 1.2 * np.logaddexp(0, 1.3 * a) - 1.05),
        ([0, 1], lambda a, b: np.tanh(1.2 * b) - 1.1 * a),
        ([0, 2], lambda a, c: 0.9 * np.tanh(c) - 0.45 * a),
    ],
}
_CAUSE_CUTS = np.array([-np.inf, -1.3, -0.45, 0.45, 1.3, np.inf])
_SCORE_CUTS = np.r_[-np.inf, np.linspace(-2.2, 3.5, 20), np.inf]
_CAUSE_NOISE, _SCORE_NOISE, _LOADING = np.array([1, 0.65, 0.65]), 0.35, 0.6
_DRAWS = 1024  # Of the hidden state behind a best answer.


class FlowWorld(World):
    """Three causes in a nonlinear chain, triangle or Simpson structure, and three outcomes that share a factor.

    The factor multiplies the causes' effect on the outcomes by exp(gain × factor).
    """

    def __init__(
        self, structure: Literal["chain", "triangle", "simpson"], seed: int, *, ordinal: bool, gain: float = 0.0
    ) -> None:
        self._links, self.ordinal, self.gain = _STRUCTURES[structure], ordinal, gain
        self._strengths = np.random.default_rng(seed).uniform(0.8, 1.2, 5)
        self.cause_ranges = [(0, 4) if ordinal else None] * 3
        self.outcome_ranges = [(0, 20) if ordinal else None] * 3

    @property
    def study(self) -> dict[str, Any]:
        edges = [[f"x{j + 1}", f"x{child}"] for child, (parents, _) in enumerate(self._links[:2], 2) for j in parents]
        return {"edges": edges, **super().study}

    def draw(self, people: int, seed: int) -> People:
        rng = np.random.default_rng(seed)
        factor, noise = rng.normal(size=(people, 1)), rng.normal(size=(people, 6))
        first = self._answer(noise[:, 0], _CAUSE_CUTS)
        return People(self.flowed(People(np.zeros((people, 3)), factor, noise), 0, first), factor, noise)

    def flowed(self, people: People, cause: int, values: Floats) -> Floats:
        """The causes with one of them at these values, and those after it following with their own noise."""
        causes = people.causes.copy()
        causes[:, cause] = values
        for j in range(cause + 1, 3):
            causes[:, j] = self._answer(self._centre(causes, j) + _CAUSE_NOISE[j] * people.noise[:, j], _CAUSE_CUTS)
        return causes

    def outcomes(self, people: People, causes: Floats) -> Floats:
        return self._answer(self._scores(causes, people.factor) + _SCORE_NOISE * people.noise[:, 3:], _SCORE_CUTS)

    def best_answer(self, people: People, causes: Floats) -> Floats:
        return self._best(people, lambda _: causes)

    def best_total(self, people: People, cause: int, values: Floats) -> Floats:
        """The best answer for a change that flows on."""
        return self._best(people, lambda drawn: self.flowed(drawn, cause, values))

    def _best(self, people: People, changed: Callable[[People], Floats]) -> Floats:
        rng, grid, causes = np.random.default_rng(0), np.linspace(-4.5, 4.5, 181), people.causes
        scores = self.outcomes(people, causes)
        low, high = self._noise_bounds(scores, self._scores(causes, grid[:, None, None]), _SCORE_CUTS, _SCORE_NOISE)
        fit = np.log((ndtr(high) - ndtr(low)).clip(1e-300)) if self.ordinal else -(low**2) / 2
        below = softmax(fit.sum(-1) - grid[:, None] ** 2 / 2, 0).cumsum(0)[:-1]
        centres = np.column_stack([np.zeros(len(causes)), self._centre(causes, 1), self._centre(causes, 2)])
        own, total = self._noise_bounds(causes, centres, _CAUSE_CUTS, _CAUSE_NOISE), np.zeros_like(scores)
        for shares in (rng.permuted(np.tile(np.arange(_DRAWS), (7, 1)), axis=1).T + 0.5) / _DRAWS:
            factor = grid[(below < shares[6]).sum(0), None]
            low, high = np.concatenate(
                [own, self._noise_bounds(scores, self._scores(causes, factor), _SCORE_CUTS, _SCORE_NOISE)], -1
            )
            within = ndtri((ndtr(low) + shares[:6] * (ndtr(high) - ndtr(low))).clip(1e-15, 1 - 1e-15)).clip(low, high)
            drawn = People(causes, factor, within)
            total += self.outcomes(drawn, changed(drawn))
        return total / _DRAWS

    def _noise_bounds(self, answers: Floats, centre: Floats, cuts: Floats, spread: Floats | float) -> list[Floats]:
        ends = (cuts[answers.astype(int) + step] if self.ordinal else answers for step in (0, 1))
        return [(end - centre) / spread for end in ends]

    def _centre(self, causes: Floats, j: int) -> Floats:
        parents, effect = self._links[j - 1]
        standardised = (causes - 2) / 1.15 if self.ordinal else causes
        return effect(*standardised[:, parents].T) * (self._strengths[j - 1] if j < 3 else 1)

    def _scores(self, causes: Floats, factor: Floats) -> Floats:
        return self._centre(causes, 3)[:, None] * self._strengths[2:] * np.exp(self.gain * factor) + _LOADING * factor

    def _answer(self, latent: Floats, cuts: Floats) -> Floats:
        return np.searchsorted(cuts[1:-1], latent).astype(float) if self.ordinal else latent
