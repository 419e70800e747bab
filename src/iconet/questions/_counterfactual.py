"""Pearl's three steps for a group of people: abduction once, then any number of actions and predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from iconet._arrays import Floats, Ints
from iconet.fitting import Fitted
from iconet.methods import Progress, Scenarios
from iconet.questions._change import Change
from iconet.study import Coded

FILLS = 16  # Ways to complete a person's missing causes. Each is weighed by how well it explains their outcomes.
ROWS = 2048  # Worked on at once: few enough that their scenarios stay in the processor's cache.


@dataclass(frozen=True)
class Group:
    """People with the same number of fills: one if their causes are complete."""

    fitted: Fitted
    coded: Coded
    people: Ints
    causes: Floats  # [person, fill, cause]

    @cached_property
    def scenarios(self) -> Scenarios:
        modelled = np.repeat(self.coded.modelled[self.people], self.causes.shape[1], 0)
        return self.fitted.method.abduce(_rows(self.causes), modelled)

    def mean(self, values: Floats) -> Floats:
        """Each person's mean over their fills and scenarios: [person, n] from [person, fill, n, scenario]."""
        weighed = values.mean(-1) * self._weights[..., None]
        return np.ascontiguousarray(weighed.swapaxes(1, 2)).sum(-1)

    def predicted(self) -> Floats:
        """The mean score of people with these causes, [person, outcome]."""
        modelled = self.fitted.method.predict(_rows(self.causes)).reshape(*self.causes.shape[:2], -1)
        return np.ascontiguousarray(self._whole(modelled[..., None])[..., 0].swapaxes(1, 2)).mean(-1)

    @cached_property
    def scores(self) -> Floats:
        """The observed score, or what it is in each scenario where it is missing: [person, fill, outcome, scenario]."""
        observed = self.coded.observed[self.people, None, :, None]
        return (
            np.where(np.isnan(observed), self._whole(self._factual), observed) if np.isnan(observed).any() else observed
        )

    def changes(self, change: Change) -> tuple[Floats, Floats]:
        """The change in each score, and the part of it that is arithmetic: both [person, outcome]."""
        changed, arithmetic = change.apply(self.causes), np.zeros(self._factual.shape[:3])
        for (j, k), counts in self.coded.part_counts.items():
            arithmetic[..., k] += counts[self.people, None] * (changed[..., j] - self.causes[..., j])
        # Against the model's own factual scores, so that no change gives exactly 0, however unlikely the person is.
        moved = self._outcomes(changed)
        moved -= self._factual
        if self.coded.part_counts:
            moved = moved * self.coded.rest_counts[self.people, None, :, None] + arithmetic[..., None]
        return self.mean(moved.clip(*self._room, out=moved)), self.mean(arithmetic[..., None])

    @cached_property
    def _weights(self) -> Floats:
        return softmax(self.scenarios.log_evidence.reshape(self.causes.shape[:2]).astype(float), 1)

    @cached_property
    def _factual(self) -> Floats:
        return self._outcomes(self.causes)

    @cached_property
    def _room(self) -> tuple[Floats, Floats]:
        """How far each score can fall and rise. One already past an inferred end goes no further."""
        low, high = self.fitted.codebook.ends[..., None]
        return np.minimum(low - self.scores, 0), np.maximum(high - self.scores, 0)

    def _outcomes(self, causes: Floats) -> Floats:
        outcomes = self.fitted.method.outcomes(self.scenarios, _rows(causes))
        return outcomes.reshape(*causes.shape[:2], *outcomes.shape[1:])

    def _whole(self, modelled: Floats) -> Floats:
        """Scores from what the method models, with the arithmetic parts put back."""
        codebook, whole = self.fitted.codebook, modelled.copy()
        for k, outcome in enumerate(codebook.outcomes):
            if split := codebook.splits.get(outcome.name):
                parts = (
                    split.slopes[x.name] * self.causes[..., j]
                    for j, x in enumerate(codebook.causes)
                    if x.name in split.slopes
                )
                whole[:, :, k] += np.asarray(split.constant + sum(parts))[..., None]
        return whole.clip(*codebook.ends[..., None])


def groups(fitted: Fitted, coded: Coded, progress: Progress) -> Iterator[Group]:
    gaps, done = np.isnan(coded.causes).any(1), 0
    for people, fills in ((np.flatnonzero(~gaps), 1), (np.flatnonzero(gaps), FILLS)):
        for start in range(0, len(people), ROWS // fills):
            some = people[start : start + ROWS // fills]
            causes = coded.causes[some]
            yield Group(fitted, coded, some, fitted.cause_model.fill(causes, fills) if fills > 1 else causes[:, None])
            done += len(some) * fills
            progress(done / (len(coded.ids) + (FILLS - 1) * gaps.sum()))


def _rows(causes: Floats) -> Floats:
    return causes.reshape(-1, causes.shape[-1])
