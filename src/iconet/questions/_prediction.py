"""Prediction: a group's scores with changed causes, within their bounds and with their arithmetic parts.

Scores and their changes are [person, imputation, outcome, scenario]. An axis along which they do not vary may have
length 1.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.model import Causes, Scenarios
from iconet.questions._abduction import Group
from iconet.questions._action import Edges
from iconet.questions._change import Change
from iconet.questions._levers import Plans
from iconet.study import Codebook

MOST_ROWS = 0.9  # Where a change moves more than this share of the rows, picking them out costs more than it saves.


class Changes(NamedTuple):
    """In each score."""

    total: Floats
    arithmetic: Floats  # the part that comes from causes that are items of the score


@dataclass(frozen=True)
class Counterfactuals:
    """A group that is ready for any number of changes."""

    group: Group
    edges: Edges
    factual: Floats  # what the estimator gives with nothing changed

    @classmethod
    def of(cls, group: Group) -> Self:
        fitted, rows = group.fitted, group.imputations.rows
        factual = fitted.estimator.outcomes(group.scenarios, rows)
        return cls(group, Edges(fitted, rows, history=group.history), group.imputations.by_person(factual))

    def with_parameter_draws(self) -> Self:
        """A draw of the parameters moves nothing until the causes do, so the factual scores stay."""
        group = self.group
        scenarios = group.fitted.estimator.with_parameter_draws(group.scenarios, group.imputations.rows)
        return replace(self, group=replace(group, scenarios=scenarios), edges=self.edges.with_parameter_draws())

    def take(self, at: Ints) -> "Counterfactuals":
        """These of its people, each as often as they are listed, with nothing worked out again."""
        edges = self.edges.take(self.group.imputations.rows_of(at))
        return Counterfactuals(self.group.take(at), edges, self.factual[at])

    @cached_property
    def without_overlap(self) -> "Counterfactuals | None":
        """The same people, scored without the items that overlap with the causes."""
        group = self.group
        fitted, coded = group.fitted.without_overlap, group.coded.without_overlap
        if fitted is None or coded is None:
            return None
        return Counterfactuals.of(Group.abduced(fitted, coded, group.people, group.imputations))

    @cached_property
    def scores(self) -> Floats:
        """What changes count from: the observed score or, where it is missing, the score in each scenario."""
        if not self.group.fitted.estimator.reproduces_scores:
            return self.factual
        observed = self.group.coded.observed[self.group.people, None, :, None]
        if (missing := np.isnan(observed)).any():
            expected = whole_scores(self.group.fitted.codebook, self.factual, self.group.imputations.values)
            return np.where(missing, expected, observed)
        return observed

    def under(self, change: Change | Plans) -> Floats:
        """The change in each score."""
        return self.changes(self.edges.after(change)).total

    def changes(self, after: Causes, scenarios: Scenarios | None = None) -> Changes:
        """Other `scenarios` may stand in after the change."""
        coded, people, by_person = self.group.coded, self.group.people, self.group.imputations.by_person
        # Against the estimator's own factual scores, so that no change gives exactly 0, however unlikely the person is.
        total = by_person(self._outcomes(after, scenarios))
        total -= self.factual
        arithmetic = np.zeros(total.shape if coded.part_counts else (*total.shape[:3], 1))
        for (j, k), counts in coded.part_counts.items():
            arithmetic[:, :, k] += counts[people, None, None] * by_person(self.edges.distance(after, j))
        if coded.part_counts:
            total = total * coded.rest_counts[people, None, :, None] + arithmetic
        fall, rise = self._distances_to_bounds
        return Changes(np.minimum(np.maximum(total, fall, out=total), rise, out=total), arithmetic)

    def _outcomes(self, after: Causes, scenarios: Scenarios | None) -> Floats:
        """[row, outcome, scenario]. Rows that no change reaches are not worked out again."""
        estimator, own = self.group.fitted.estimator, self.group.scenarios
        if scenarios is not None:
            return after.outcomes(estimator, scenarios)
        moves = (after.sure != self.edges.before).any(1)
        if after.drawn or moves.mean() > MOST_ROWS:
            return after.outcomes(estimator, own)
        outcomes, rows = self.factual.reshape(len(moves), *self.factual.shape[2:]).copy(), np.flatnonzero(moves)
        if len(rows):
            outcomes[rows] = estimator.outcomes(own.take(rows), after.sure[rows])
        return outcomes

    @cached_property
    def _distances_to_bounds(self) -> tuple[Floats, Floats]:
        """How far each score can fall and rise. One already past an inferred end goes no further."""
        low, high = self.group.fitted.codebook.ends[..., None]
        return np.minimum(low - self.scores, 0), np.maximum(high - self.scores, 0)


def whole_scores(codebook: Codebook, modelled: Floats, causes: Floats) -> Floats:
    """From the rests that the estimator models, [..., outcome, scenario], and the causes, [..., cause]."""
    constants = [codebook.splits[y.name].constant if y.name in codebook.splits else 0 for y in codebook.outcomes]
    whole = (
        modelled + (constants + (causes[..., None] * codebook.item_slopes).sum(-2))[..., None]
        if codebook.splits
        else modelled
    )
    return whole.clip(*codebook.ends[..., None])
