"""Means of the model's own what-ifs, with the errors of its posterior and of who was sampled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from iconet._arrays import Floats
from iconet.inference import Estimate, InfluenceSums, SurveyVariance, as_errors, summed
from iconet.questions._abduction import Group, each_group
from iconet.questions._prediction import Counterfactuals
from iconet.questions.averages._comparison import Comparison, Means
from iconet.questions.averages._grouping import Groups
from iconet.questions.averages._people import People
from iconet.questions.averages._risks import Cases

# What is added up for each person.
_BEFORE, _CHANGE, _ONE, _CHANGED, _UNKNOWN = _PARTS = range(5)


def modelled_means(
    people: People, comparisons: Sequence[Comparison], groups: Groups, cases: Cases | None
) -> list[Means]:
    variance = SurveyVariance(people.cohort.design)
    tallies = [_Tally(people, comparison, groups, cases, variance) for comparison in comparisons]

    def measured(group: Group) -> tuple[Group, list[tuple[Floats, Floats, Floats]]]:
        plain = Counterfactuals.of(group)
        drawn = plain.with_parameter_draws() if group.scenarios.count > 1 else None
        return group, [tally.measure(plain, drawn) for tally in tallies]

    for coded, stage in people.cohort.watched(people.progress):
        for group, found in each_group(people.fitted, coded, measured, stage):
            for tally, own in zip(tallies, found, strict=True):
                tally.add(group, *own)
    return [tally.means() for tally in tallies]


class _Tally:
    def __init__(
        self, people: People, comparison: Comparison, groups: Groups, cases: Cases | None, variance: SurveyVariance
    ) -> None:
        self.fitted, self.comparison, self.groups, self.cases = people.fitted, comparison, groups, cases
        self.design, self.moved = variance.design, sorted({*comparison.named, *comparison.followers(people.fitted)})
        columns, draws = 1 if cases else len(self.fitted.codebook.outcomes), self.fitted.estimator.scenario_count
        self.totals = np.zeros((len(groups.labels), len(_PARTS), columns))
        self.deviations = np.zeros((len(groups.labels), 2, columns, draws))  # of the first two parts, with each draw
        self.moves = np.zeros((len(groups.labels), len(self.moved)))
        self.influence = InfluenceSums(variance, len(groups.labels) * len(_PARTS), columns)

    def measure(self, plain: Counterfactuals, drawn: Counterfactuals | None) -> tuple[Floats, Floats, Floats]:
        """Each person's parts, [person, part, column]; and each group's sums of `deviations` and of `moves`."""
        group, scores, comparison = plain.group, self._scores(plain), self.comparison.at(plain.group.places)
        parts = np.ones((len(group.people), *self.totals.shape[1:]))
        parts[:, _BEFORE], parts[:, _CHANGE] = map(group.mean, scores)
        parts[:, _CHANGED] = comparison.differs(group.answers)[:, None]
        parts[:, _UNKNOWN] = np.isnan(group.coded.observed[group.people])[
            :, self.cases.case.outcome if self.cases else 0, None
        ]

        deviations = np.zeros((len(group.people), *self.deviations.shape[1:]))
        for at, (own, under_draws) in enumerate(zip(scores, self._scores(drawn), strict=True) if drawn else ()):
            deviations[:, at] = (group.weights[..., None, None] * (under_draws - own)).sum(1)

        new, old = (plain.edges.after(each) for each in (comparison.change, comparison.versus))
        distances = [(plain.edges.distance(new, j) - plain.edges.distance(old, j)).mean(1) for j in self.moved]
        moves = group.mean(group.imputations.by_person(np.reshape(distances, (-1, len(new.sure))).T[..., None]))
        into = self.groups.member[group.places], len(self.groups.labels), self.design.weights[group.places]
        return parts, summed(deviations, *into), summed(moves, *into)

    def add(self, group: Group, parts: Floats, deviations: Floats, moves: Floats) -> None:
        influence = np.zeros((len(parts), *self.totals.shape))
        weights, member = self.design.weights[group.places], self.groups.member[group.places]
        influence[np.arange(len(parts)), member] = parts * weights[:, None, None]
        self.totals += influence.sum(0)
        self.deviations += deviations
        self.moves += moves
        self.influence.add(group.places, influence.reshape(len(parts), -1, parts.shape[2]))

    def means(self) -> Means:
        sampling = as_errors(self.influence.covariance()).reshape(-1, *self.totals.shape)
        draws = np.zeros((self.deviations.shape[-1], *self.totals.shape))
        draws[:, :, :2] = np.moveaxis(self.deviations, -1, 0) / np.sqrt(len(draws))
        errors = {"sampling": sampling.swapaxes(1, 2), "posterior": draws.swapaxes(1, 2)}
        totals = Estimate(self.totals.swapaxes(0, 1), errors)
        before, change = (totals[part] / totals[_ONE] for part in (_BEFORE, _CHANGE))
        whole, changed = (totals[part].total() / totals[_ONE].total() for part in (_CHANGE, _CHANGED))
        if self.cases:
            before, change = self._with_error_of_level(before, change, (totals[_UNKNOWN] / totals[_ONE]).value)

        # The fitted people and their design are not at hand, so the posterior's error counts as known exactly.
        df = np.inf if self.fitted.estimator.scenario_count > 1 else np.nan
        if self.fitted.waves:  # But a diary's errors rest on a few dozen people.
            df = self.fitted.codebook.people - 1
        weights = np.where(self.totals[:, _ONE, 0] > 0, self.totals[:, _ONE, 0], np.nan)
        moves = dict(zip(self.moved, self.moves.T / weights, strict=True))
        return Means(replace(before, df=df), replace(change, df=df), replace(whole, df=df), changed, moves, [])

    def _scores(self, people: Counterfactuals) -> tuple[Floats, Floats]:
        """Under `versus`, and how far the change takes them from there: [person, imputation, column, scenario]."""
        comparison = self.comparison.at(places := people.group.places)
        new, old = people.under(comparison.change), people.under(comparison.versus) if comparison.versus.steps else 0.0
        if not self.cases:
            return people.scores + old, new - old
        after, before = (self.cases.holds(people.scores + each, places) * 1.0 for each in (new, old))
        return before, after - before

    def _with_error_of_level(self, before: Estimate, change: Estimate, unknown: Floats) -> tuple[Estimate, Estimate]:
        """A draw moves changes only. So the risk of those who lack the score gets the fit's binomial error."""
        old, new = (
            Estimate(0 * risk, {"level": (unknown * np.sqrt(risk * (1 - risk) / self.fitted.codebook.people))[None]})
            for risk in (before.value.clip(0, 1), (before.value + change.value).clip(0, 1))
        )
        return before + old, change + new - old
