"""The people whom a question averages over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._notes import Remark
from iconet._work import Progress, unwatched
from iconet.fitting import Fitted
from iconet.inference import Table, summed
from iconet.questions._abduction import Group, answerable, each_group
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import on_the_sample
from iconet.questions.averages._comparison import Comparison
from iconet.questions.averages._grouping import Groups
from iconet.questions.averages._response import Scores
from iconet.questions.averages._risks import Cases
from iconet.questions.averages._rows import table_of
from iconet.study import Cohort

# Of the sample for a figure that has no interval. With the most people, a share is right to 0.7 points.
_MOST_PEOPLE, _FEWEST_PEOPLE, _WHAT_IFS = 20_000, 2_000, 1_000_000


class Census(NamedTuple):
    """Plain counts of those who can be answered for."""

    people: Ints  # [group]
    changed: Ints  # [comparison, group]
    with_outcome: Ints  # [group, outcome]
    sds: Floats  # [outcome]: weighted, over everyone who has it
    remarks: list[Remark]


@dataclass(frozen=True, eq=False)
class People:
    fitted: Fitted
    cohort: Cohort
    progress: Progress
    _responses: dict[object, Scores] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.cohort.survey.size

    @property
    def are_the_fitted(self) -> bool:
        """As far as their number shows: a model keeps nobody's row."""
        return self.size == self.fitted.codebook.people

    @cached_property
    def table(self) -> Table:
        return table_of(self.fitted, self.cohort, self.progress)

    @cached_property
    def without_overlap(self) -> "People | None":
        fitted = self.fitted.without_overlap
        return People(fitted, replace(self.cohort, codebook=fitted.codebook), unwatched) if fitted else None

    def response(self, outcomes: Bools, followers: Sequence[int], cases: Cases | None = None) -> Scores:
        """The same one for the same arguments, so that regressions share its predictions."""
        key = tuple(np.flatnonzero(outcomes).tolist()), tuple(followers)
        if (key, cases) not in self._responses:
            usual = np.quantile(self.table.sample.causes, 0.5, 0, method="lower")
            self._responses[key, cases] = Scores(self.fitted, *key, usual, cases)
        return self._responses[key, cases]

    def census(self, comparisons: Sequence[Comparison], member: Ints) -> Census:
        groups, outcomes = int(member.max()) + 1, len(self.fitted.codebook.outcomes)
        counts, moments = np.zeros((groups, 1 + len(comparisons) + outcomes), int), np.zeros((3, outcomes))
        origin = np.array([outcome.reach[0] for outcome in self.fitted.codebook.outcomes])  # Keeps the squares small.
        for coded in self.cohort:
            own, counted = member[coded.places], answerable(self.fitted, coded)
            known = ~np.isnan(coded.observed) & counted[:, None]
            flags = [
                counted,
                *(each.at(coded.places).differs(coded.causes) & counted for each in comparisons),
                *known.T,
            ]
            if coded.waves:  # A person counts once in a group, however many of their rows lie in it.
                cells = coded.waves.person * groups + own
                counts += np.transpose(
                    [np.bincount(np.unique(cells[each]) % groups, minlength=groups) for each in flags]
                )
            else:
                counts += np.transpose([np.bincount(own[each], minlength=groups) for each in flags])
            scores = np.where(known, coded.observed - origin, 0)
            moments += [coded.design.weights @ each for each in (known, scores, scores**2)]
        people, changed, with_outcome = counts[:, 0], counts[:, 1:-outcomes].T, counts[:, -outcomes:]
        mean, square = moments[1:] / np.where(moments[0] > 0, moments[0], np.nan)
        n = np.where(with_outcome.sum(0) > 1, with_outcome.sum(0), np.nan)
        sds = np.sqrt((square - mean**2).clip(0) * n / (n - 1))
        answered = self.size if self.fitted.waves else int(people.sum())
        return Census(people, changed, with_outcome, sds, on_the_sample(self.fitted, self.cohort, answered))

    def posterior_means(
        self, measure: Callable[[Counterfactuals, Ints], Floats], groups: Groups, questions: int = 1
    ) -> Floats:
        """Each group's weighted mean of what the model gives for each person: [group, ...] from [person, ...].

        `measure` gets some people and their places. They come from a random sample, which is smaller where it asks
        many `questions`. A person for whom it gives NaN is left out of that mean.
        """
        chosen = self.cohort.sampled(int(np.clip(_WHAT_IFS // questions, _FEWEST_PEOPLE, _MOST_PEOPLE)))
        cohort, member, places = self.cohort.only(chosen), groups.member[chosen], np.flatnonzero(chosen)

        def sums(group: Group) -> Floats:
            values = measure(Counterfactuals.of(group), places[group.places])
            parts = np.stack([np.nan_to_num(values), ~np.isnan(values)], -1)
            return summed(parts, member[group.places], len(groups.labels), group.coded.design.weights[group.people])

        parts = [own for coded in cohort for own in each_group(self.fitted, coded, sums, unwatched)]
        totals, weights = np.moveaxis(np.sum(parts, 0), -1, 0)
        return totals / np.where(weights > 0, weights, np.nan)
