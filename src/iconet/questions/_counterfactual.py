"""Pearl's three steps for a group of people: abduction once, then any number of actions and predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import softmax

from iconet._arrays import Bools, Floats, Ints
from iconet.fitting import Fitted
from iconet.methods import Causes, Progress, Scenarios
from iconet.questions._change import Change
from iconet.study import Coded

FILLS = 16  # Ways to complete a person's missing causes. Each is weighed by how well it explains their outcomes.
ROWS = 2048  # Worked on at once: few enough that their scenarios stay in the processor's cache.
RULED_OUT = "0 by assumption: not among this outcome's `causes`"
NEEDS_COMPLETE = "the paper's method needs complete rows"


@dataclass(frozen=True)
class Group:
    """People with the same number of fills: one if their causes are complete."""

    fitted: Fitted
    coded: Coded
    people: Ints
    causes: Floats  # [person, fill, cause]
    _noise: dict[int, tuple[Scenarios, Floats]] = field(default_factory=dict)  # of the causes downstream, once needed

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
        """The observed score, or what it is in each scenario where it is missing: [person, fill, outcome, scenario].

        A method that does not give scores back starts from its own.
        """
        if self.fitted.method.factual_error is not None:
            return self._factual
        observed = self.coded.observed[self.people, None, :, None]
        return (
            np.where(np.isnan(observed), self._whole(self._factual), observed) if np.isnan(observed).any() else observed
        )

    def changes(self, change: Change) -> dict[str, Floats]:
        """Each person's mean of each of the `figures`, [person, outcome]."""
        before, causes = _rows(self.causes), self.fitted.codebook.causes
        after = Causes(change.apply(before), {})
        for child in change.followers(self.fitted.children):
            j, moving = child.position, after._replace(sure=after.sure.copy())
            if j not in self._noise:
                self._noise[j] = child.abduce(before)
            moving.sure[:, j] = before[:, j]  # A cap applies to where the cause would have gone.
            after.drawn[j] = change.of_cause(j, child.follow(*self._noise[j], moving, causes[j].scale))
        total, arithmetic = self._moved(after)
        found = {"change": total, "change_arithmetic": arithmetic, "change_modelled": total - arithmetic}
        if rest := self._without_overlap:
            found["change_without_overlap"] = np.where(self.fitted.codebook.overlaps, rest._moved(after)[0], np.nan)
        for j in after.drawn:
            shift = self.mean(self._by_person(self._shift(after, j)[:, None]))
            found[f"moved_{causes[j].name}"] = np.broadcast_to(shift, total.shape)
        return found

    def _moved(self, after: Causes) -> tuple[Floats, Floats]:
        """The change in each score, and the part of it that is arithmetic."""
        # Against the model's own factual scores, so that no change gives exactly 0, however unlikely the person is.
        moved = self._by_person(after.outcomes(self.fitted.method, self.scenarios))
        moved -= self._factual
        arithmetic = np.zeros(moved.shape if self.coded.part_counts else (*moved.shape[:3], 1))
        for (j, k), counts in self.coded.part_counts.items():
            arithmetic[:, :, k] += counts[self.people, None, None] * self._by_person(self._shift(after, j))
        if self.coded.part_counts:
            moved = moved * self.coded.rest_counts[self.people, None, :, None] + arithmetic
        return self.mean(moved.clip(*self._room, out=moved)), self.mean(arithmetic)

    def _shift(self, after: Causes, cause: int) -> Floats:
        """[row, scenario or 1]."""
        return after.drawn.get(cause, after.sure[:, [cause]]) - _rows(self.causes)[:, [cause]]

    @cached_property
    def _without_overlap(self) -> "Group | None":
        fitted, coded = self.fitted.without_overlap, self.coded.without_overlap
        return Group(fitted, coded, self.people, self.causes) if fitted and coded else None

    @cached_property
    def _weights(self) -> Floats:
        return softmax(self.scenarios.log_evidence.reshape(self.causes.shape[:2]).astype(float), 1)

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


def figures(fitted: Fitted, *changes: Change) -> list[str]:
    """The change in each score, its parts, and how far each cause downstream moves."""
    codebook = fitted.codebook
    followers = {child.position for change in changes for child in change.followers(fitted.children)}
    return [
        "change",
        *["change_arithmetic", "change_modelled"] * bool(codebook.splits),
        *["change_without_overlap"] * bool(codebook.without_overlap),
        *(f"moved_{codebook.causes[j].name}" for j in sorted(followers)),
    ]


def downstream(fitted: Fitted, propagate: bool) -> pl.Expr:
    """The column that says whether an answer is a total effect or a direct one."""
    return pl.lit("follows" if propagate and fitted.children else "held fixed").alias("downstream")


def ruled_out(fitted: Fitted, change: Change) -> Bools:
    """The outcomes whose change is 0 by assumption, since the study lets none of the moved causes act on them."""
    codebook = fitted.codebook
    moved = [step.position for step in change.steps] + [child.position for child in change.followers(fitted.children)]
    names = {codebook.causes[j].name for j in moved}
    own = [y.name in codebook.splits and bool(names & {*codebook.splits[y.name].parts}) for y in codebook.outcomes]
    return (codebook.acts_on[moved].sum(0) + own == 0) & bool(moved)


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
            causes = coded.causes[some]
            yield Group(fitted, coded, some, fitted.cause_model.fill(causes, fills) if fills > 1 else causes[:, None])
            done += len(some) * fills
            progress(done / (known.sum() + (FILLS - 1) * gaps.sum()))


def _rows(causes: Floats) -> Floats:
    return causes.reshape(-1, causes.shape[-1])
