"""Pearl's three steps for a group of people: abduction once, then any number of actions and predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from iconet._arrays import Bools, Floats, Ints
from iconet.fitting import Fitted
from iconet.methods import Causes, FactorMethod, Progress, Scenarios
from iconet.questions._change import Change
from iconet.study import Coded

FILLS = 16  # Ways to complete a person's missing causes. Each is weighed by how well it explains their outcomes.
ROWS = 2048  # Worked on at once: few enough that their scenarios stay in the processor's cache.


class Action(NamedTuple):
    """What a change does to a group."""

    after: Causes
    moved: Floats  # [person, fill, outcome, scenario]: the change in each score
    means: dict[str, Floats]  # [person, outcome]: each person's mean of each of the `figures`


@dataclass(frozen=True)
class Group:
    """People with the same number of fills: one if their causes are complete."""

    fitted: Fitted
    coded: Coded
    people: Ints
    causes: Floats  # [person, fill, cause]
    scenarios: Scenarios
    in_doubt: bool = False  # whether each scenario also has its own draw of the fitted weights
    _noise: dict[int, tuple[Scenarios, Floats]] = field(default_factory=dict)  # of the causes downstream, once needed

    @classmethod
    def of(cls, fitted: Fitted, coded: Coded, people: Ints, causes: Floats, by_outcomes: bool = True) -> Self:
        """Abduction. Unless `by_outcomes`, these stand for anyone with the same causes."""
        rows, modelled = _rows(causes), np.repeat(coded.modelled[people], causes.shape[1], 0)
        scenarios = fitted.method.abduce(rows, modelled) if by_outcomes else fitted.method.typical(rows)
        return cls(fitted, coded, people, causes, scenarios)

    def doubted(self) -> Self | None:
        """None under a method that has no intervals."""
        if not isinstance(method := self.fitted.method, FactorMethod):
            return None
        return replace(self, scenarios=method.doubted(self.scenarios, _rows(self.causes)), in_doubt=True, _noise={})

    def mean(self, values: Floats | Bools) -> Floats:
        """Each person's mean over their fills and scenarios: [person, n] from [person, fill, n, scenario]."""
        weighed = values.mean(-1) * self.weights[..., None]
        return np.ascontiguousarray(weighed.swapaxes(1, 2)).sum(-1)

    @cached_property
    def weights(self) -> Floats:
        """[person, fill]."""
        return softmax(self.scenarios.log_evidence.reshape(self.causes.shape[:2]).astype(float), 1)

    @cached_property
    def scores(self) -> Floats:
        """The observed score, or what it is in each scenario where it is missing: [person, fill, outcome, scenario].

        A method that does not give scores back starts from its own.
        """
        if self.fitted.method.factual_error is not None:
            return self._factual
        observed = self.coded.observed[self.people, None, :, None]
        return (
            np.where(np.isnan(observed), self._whole(self._factual), observed) if np.isnan(observed).any() else observed
        )

    def act(self, change: Change, scenarios: Scenarios | None = None) -> Action:
        """Other `scenarios` may stand in after the change."""
        after, causes = self.after(change), self.fitted.codebook.causes
        moved, arithmetic = self.moved(after, scenarios)
        total, arithmetic = self.mean(moved), self.mean(arithmetic)
        means = {"change": total, "change_arithmetic": arithmetic, "change_modelled": total - arithmetic}
        if scenarios is None and (rest := self._without_overlap):
            means["change_without_overlap"] = np.where(
                self.fitted.codebook.overlaps, rest.mean(rest.moved(after)[0]), np.nan
            )
        for j in after.drawn:
            shift = self.mean(self._by_person(self._shift(after, j)[:, None]))
            means[f"moved_{causes[j].name}"] = np.broadcast_to(shift, total.shape)
        return Action(after, moved, means)

    def after(self, change: Change) -> Causes:
        before = _rows(self.causes)
        after = Causes(change.apply(before), {})
        for child in change.followers(self.fitted.children):
            j, moving = child.position, after._replace(sure=after.sure.copy())
            if j not in self._noise:
                self._noise[j] = child.abduce(before, self.in_doubt)
            moving.sure[:, j] = before[:, j]  # A cap applies to where the cause would have gone.
            followed = child.follow(*self._noise[j], moving, self.fitted.codebook.causes[j].scale)
            after.drawn[j] = change.of_cause(j, followed)
        return after

    def moved(self, after: Causes, scenarios: Scenarios | None = None) -> tuple[Floats, Floats]:
        """The change in each score, and the part of it that is arithmetic: [person, fill, outcome, scenario]."""
        # Against the model's own factual scores, so that no change gives exactly 0, however unlikely the person is.
        moved = self._by_person(after.outcomes(self.fitted.method, scenarios or self.scenarios))
        moved -= self._factual
        arithmetic = np.zeros(moved.shape if self.coded.part_counts else (*moved.shape[:3], 1))
        for (j, k), counts in self.coded.part_counts.items():
            arithmetic[:, :, k] += counts[self.people, None, None] * self._by_person(self._shift(after, j))
        if self.coded.part_counts:
            moved = moved * self.coded.rest_counts[self.people, None, :, None] + arithmetic
        return moved.clip(*self._room, out=moved), arithmetic

    def _shift(self, after: Causes, cause: int) -> Floats:
        """[row, scenario or 1]."""
        return after.drawn.get(cause, after.sure[:, [cause]]) - _rows(self.causes)[:, [cause]]

    @cached_property
    def _without_overlap(self) -> "Group | None":
        fitted, coded = self.fitted.without_overlap, self.coded.without_overlap
        return Group.of(fitted, coded, self.people, self.causes) if fitted and coded else None

    @cached_property
    def _factual(self) -> Floats:
        return self._by_person(self.fitted.method.outcomes(self.scenarios, _rows(self.causes)))

    @cached_property
    def _room(self) -> tuple[Floats, Floats]:
        """How far each score can fall and rise. One already past an inferred end goes no further."""
        low, high = self.fitted.codebook.ends[..., None]
        return np.minimum(low - self.scores, 0), np.maximum(high - self.scores, 0)

    def _by_person(self, rows: Floats) -> Floats:
        return rows.reshape(*self.causes.shape[:2], *rows.shape[1:])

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


def answerable(fitted: Fitted, coded: Coded, need_outcomes: bool = True) -> Bools:
    if not fitted.method.as_published:
        return np.ones(len(coded.ids), bool)
    return coded.complete if need_outcomes else np.isnan(coded.causes).sum(1) == 0


def groups(fitted: Fitted, coded: Coded, progress: Progress, need_outcomes: bool = True) -> Iterator[Group]:
    """Everyone who can be answered for."""
    known, done = answerable(fitted, coded, need_outcomes), 0
    gaps = np.isnan(coded.causes).any(1) & known
    for people, fills in ((np.flatnonzero(known & ~gaps), 1), (np.flatnonzero(gaps), FILLS)):
        for start in range(0, len(people), ROWS // fills):
            some = people[start : start + ROWS // fills]
            causes = fitted.cause_model.fill(coded.causes[some], fills) if fills > 1 else coded.causes[some, None]
            yield Group.of(fitted, coded, some, causes, need_outcomes)
            done += len(some) * fills
            progress(done / (known.sum() + (FILLS - 1) * gaps.sum()))


def _rows(causes: Floats) -> Floats:
    return causes.reshape(-1, causes.shape[-1])
