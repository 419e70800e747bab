"""Means from the doubly robust estimator: which regressions a comparison needs, and what their totals say."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._notes import Remark
from iconet.fitting import Fitted
from iconet.inference import Contrast, Policy, Problem, Rows, Totals, select_terms, solved, summed, totals
from iconet.questions._change import Change
from iconet.questions._remarks import ruled_out
from iconet.questions.averages._comparison import Comparison, Means
from iconet.questions.averages._grouping import Groups
from iconet.questions.averages._people import People
from iconet.questions.averages._response import Scores
from iconet.questions.averages._risks import Cases
from iconet.study import FEWEST

THIN = Remark("support", "little support: few people at hand are like those after the change")
BORROWED = Remark("support", "nobody in this group shows the change, so it has the others' effect and no interval")
CONFOUNDING = Remark(
    "confounding",
    "the groups do not add up to the effect without `by`: either they confound the change, and the study should adjust "
    "for them, or they follow from it or from the outcome, and must not be compared",
)
BEYOND_CHANCE = 3.5  # Standard errors by which adjusting for the groups must move the whole, to count as confounding.


def robust_means(
    people: People, comparisons: Sequence[Comparison], groups: Groups, cases: Cases | None, outcomes: Bools
) -> list[tuple[Means, Bools]]:
    """For these `outcomes`. Each comes with the columns that the people at hand identify."""
    alike: dict[object, list[Comparison]] = {}
    for each in comparisons:
        alike.setdefault((each.named, each.followers(people.fitted)), []).append(each)
    families = [_Family.of(people, own, groups, cases, outcomes) for own in alike.values()]
    influences = iter(solved(people.table, [problem for family in families for problem in family.problems]))
    found = totals(people.table, [[next(influences) for _ in family.problems] for family in families])
    means = {
        id(comparison): family.means(people, groups, at, own)
        for family, own in zip(families, found, strict=True)
        for at, comparison in enumerate(family.comparisons)
    }
    return [means[id(comparison)] for comparison in comparisons]


def contrast_of(comparison: Comparison, ignored: Collection[int] = ()) -> Contrast:
    """Without what it does to these causes."""

    def policy(change: Change) -> Policy | None:
        steps = tuple(step for step in change.steps if step.position not in ignored)
        return (lambda rows: Change(steps).at(rows.row_places).apply(rows.causes)) if steps else None

    return Contrast(policy(comparison.change), policy(comparison.versus))


def is_thin(found: Totals) -> Bools:
    """[contrast, group, column]: where a mean rests on a few people, or mostly on levels that hardly anyone holds."""
    return (found.people < FEWEST) | (found.unseen_share > 0.5)


class _Family(NamedTuple):
    """Comparisons that change the same causes, and so share their regressions."""

    comparisons: list[Comparison]
    response: Scores
    problems: list[Problem]  # one in which groups share their effects and, where they have strata, one in which not
    columns: Ints  # [column of the means]: the response's
    #: [comparison, each column of the means and then the followers]: the contrast of its change. Where cases are
    #: counted, that of `versus` comes next.
    contrasts: Ints

    @classmethod
    def of(
        cls, people: People, comparisons: list[Comparison], groups: Groups, cases: Cases | None, outcomes: Bools
    ) -> "_Family":
        fitted, first = people.fitted, comparisons[0]
        response = people.response(outcomes, first.followers(fitted), cases)
        asked = [cases.case.outcome] if cases else range(len(outcomes))
        contrasts, positions = list[Contrast](), np.zeros((len(comparisons), len(asked) + 1), int)
        for own, comparison in zip(positions, comparisons, strict=True):
            ignored = [_ignored(fitted, comparison, k) for k in asked]
            ignored.append(frozenset() if response.followers else ignored[0])
            for causes in dict.fromkeys(ignored):
                own[[causes == each for each in ignored]] = len(contrasts)
                contrasts.append(contrast := contrast_of(comparison, causes))
                contrasts += [Contrast(contrast.old)] if cases else []

        scales, domains = (
            [cause.scale for cause in fitted.codebook.causes],
            [partial(_differs, each) for each in comparisons],
        )
        problems = [
            Problem(response, terms, contrasts, groups.member if len(groups.labels) > 1 else None, domains)
            for strata in ([None, groups.strata] if groups.strata is not None and groups.strata.any() else [None])
            for terms in [select_terms(people.table, scales, first.named, response.followers, strata)]
        ]
        columns = np.zeros(1, int) if cases else (outcomes.cumsum() - 1).clip(0)
        return cls(comparisons, response, problems, columns, positions)

    def means(self, people: People, groups: Groups, at: int, found: list[Totals]) -> tuple[Means, Bools]:
        pooled, apart, is_case = found[0], found[-1], bool(self.response.cases)
        cells = self.contrasts[at, :-1], np.arange(len(groups.labels))[:, None], self.columns
        of_versus = (cells[0] + is_case, *cells[1:])
        weights = pooled.weights.columns(self.columns)
        everyone = weights.total()
        whole = pooled.contrasts[cells].total() / everyone

        has_own = apart.is_identified[cells] & apart.is_identified[of_versus]
        borrowed = replace(pooled.contrasts[cells], df=np.nan)
        change = apart.contrasts[cells].where(has_own, borrowed)
        before = apart.as_they_are.columns(self.columns)
        if is_case and self.comparisons[at].versus.steps:
            before += apart.contrasts[of_versus].where(has_own, replace(pooled.contrasts[of_versus], df=np.nan))

        changed = pooled.domain_weights[[at]].columns(self.columns) / everyone
        remarks = [(is_thin(apart)[cells] & has_own, THIN), (~has_own, BORROWED)]
        moves = self._moves(people, at, apart)
        means = Means(before / weights, change / weights, change.total() / everyone, changed, moves, remarks)
        is_identified = np.asarray((pooled.is_identified[cells] & pooled.is_identified[of_versus]).all(0))
        if not people.are_the_fitted:  # The model may know levels that these people lack.
            is_identified &= (pooled.unseen_share[cells] < 0.5).all(0)
        if apart is pooled:
            return means._replace(whole=whole), is_identified

        # Adjusting for a column outside the model may show that the whole was confounded. The groups are then right.
        gap = whole - means.whole
        confounds = groups.outside & (np.abs(gap.value[0]) > np.maximum(BEYOND_CHANCE * gap.se[0], whole.se[0] / 2))
        added_up = means.benchmarked(whole, (weights / everyone).value[:, 0])
        return added_up.where(~confounds, means.with_remark(CONFOUNDING)), is_identified

    def _moves(self, people: People, at: int, found: Totals) -> dict[int, Floats]:
        comparison, problem, codebook = self.comparisons[at], self.problems[0], people.fitted.codebook
        weights = np.where(found.weights.value[:, 0] > 0, found.weights.value[:, 0], np.nan)
        if self.response.cases:
            return {}
        of_followers = found.contrasts.value[self.contrasts[at, -1]]
        moves = {j: of_followers[:, self.response.column_of(j)] / weights for j in self.response.followers}

        def distances(rows: Rows) -> Floats:
            own = comparison.at(rows.row_places)
            moved = own.change.apply(rows.causes) - own.versus.apply(rows.causes)
            return summed(moved, problem.group_of(rows.row_places), problem.group_count, rows.corrected_weights)

        if items := [j for j in comparison.named if codebook.item_slopes[j].any()]:
            sums = np.sum(list(people.table.each(distances)), 0)
            moves |= {j: sums[:, j] / weights for j in items}
        return moves


def _differs(comparison: Comparison, rows: Rows) -> Bools:
    return comparison.at(rows.places).differs(rows.answers)


def _ignored(fitted: Fitted, comparison: Comparison, outcome: int) -> frozenset[int]:
    """The changed causes that the study does not let act on this outcome. What a search left out is still estimated."""
    if fitted.discovered:
        return frozenset()
    propagate = comparison.change.propagate
    steps = comparison.both.steps
    return frozenset(step.position for step in steps if ruled_out(fitted, Change((step,), propagate))[outcome])
