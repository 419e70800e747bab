"""The means behind every average: doubly robust where the people at hand identify them, and else the model's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._notes import Remark
from iconet.questions._figures import ARITHMETIC, MODELLED, WITHOUT_OVERLAP, Figure, further_figures, moved
from iconet.questions._history import kinds_of_comparison
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import RULED_OUT, ruled_out
from iconet.questions._support import unsupported
from iconet.questions.averages._comparison import Comparison, Means
from iconet.questions.averages._group_slopes import with_group_slopes
from iconet.questions.averages._grouping import Groups
from iconet.questions.averages._identified import UNSHOWN, obstacles, usable
from iconet.questions.averages._modelled import modelled_means
from iconet.questions.averages._people import People
from iconet.questions.averages._risks import Cases
from iconet.questions.averages._robust import robust_means

BY_SCORES = Remark(
    "model", "how these groups differ rests on the model and its posterior, since they follow the scores"
)
OF_WAVES = Remark("model", "rests on the model of waves and its posterior")
OUTSIDE = Remark("assumed", "the model does not know these groups, so they get its common effect and no interval")
CURVE = Remark(
    "model", "a continuous cause at one value rests on the model's curve, since nobody holds just that value"
)
UNSUPPORTED = 0.1  # The share of those who move that a change may take outside the fitted people, without a remark.


def means(people: People, comparisons: Sequence[Comparison], groups: Groups, cases: Cases | None = None) -> list[Means]:
    fitted = people.fitted
    if fitted.estimator.scenario_count == 1:  # A method with no posterior is averaged as it was published.
        found = _modelled(people, comparisons, groups, cases)
    elif fitted.waves:  # A regression across the rows would mix the two kinds of comparison.
        found = _of_waves(replace(people, fitted=fitted.for_averages), comparisons, groups, cases)
    elif groups.follow_scores:
        found, weights = [], np.bincount(groups.member, people.cohort.design.weights)
        wholes = means(people, comparisons, Groups.everyone(people.size), cases)
        for own, whole in zip(_modelled(people, comparisons, groups, cases), wholes, strict=True):
            added_up = own.benchmarked(whole.change, weights / weights.sum())
            found.append(added_up._replace(remarks=own.remarks + whole.remarks).with_remark(BY_SCORES))
    else:
        found = _robust_where_possible(people, comparisons, groups, cases)
    columns = [cases.case.outcome] if cases else slice(None)
    return [
        _unless_unknown(own).with_remark(RULED_OUT, ruled_out(fitted, each.both)[columns] & ~own.change.value.any(0))
        for own, each in zip(found, comparisons, strict=True)
    ]


def further_means(
    people: People, comparisons: Sequence[Comparison], groups: Groups, found: Sequence[Means]
) -> list[dict[Figure, Floats]]:
    """Beside each change: its parts, and how far each cause downstream moves. Each is [group, outcome]."""
    fitted, further = people.fitted, []
    rests = means(people.without_overlap, comparisons, groups) if people.without_overlap else found
    for comparison, own, rest in zip(comparisons, found, rests, strict=True):
        zero = 0 * own.change.value
        arithmetic = sum((np.outer(move, fitted.codebook.item_slopes[j]) for j, move in own.moves.items()), zero)
        values: dict[Figure, Floats] = {moved(fitted, j): move[:, None] + zero for j, move in own.moves.items()}
        values |= {ARITHMETIC: arithmetic, MODELLED: own.change.value - arithmetic}
        values[WITHOUT_OVERLAP] = np.where(fitted.codebook.overlaps, rest.change.value, np.nan)
        figures = further_figures(fitted, comparison.change, comparison.versus)
        further.append({figure: values[figure] for figure in figures if figure.cause not in comparison.named})
    return further


def is_unsupported(people: Counterfactuals, comparison: Comparison) -> Floats:
    """[person]: 1 if either change leaves them unlike anyone in fitting, and NaN if the two do not differ for them."""
    changes = (each for each in (comparison.change, comparison.versus) if each.steps)
    beyond = [unsupported(people.group, people.edges.after(each), unless_before=True) for each in changes]
    return np.where(comparison.differs(people.group.answers), np.any(beyond, 0), np.nan)


def on_support(found: Means, shares: Floats) -> Means:
    """With a remark where too many are unsupported. `shares` is to be broadcast to [group, column]."""
    text = f"after the change, over {UNSUPPORTED:.0%} of those who move have answers unlike anyone's in fitting"
    return found.with_remark(Remark("support", text), shares > UNSUPPORTED)


def _modelled(people: People, comparisons: Sequence[Comparison], groups: Groups, cases: Cases | None) -> list[Means]:
    found = modelled_means(people, comparisons, groups, cases) if comparisons else []
    return [own.with_remark(OUTSIDE, groups.outside) for own in found]


def _unless_unknown(found: Means) -> Means:
    """The posterior says nothing of groups that the model does not know, so their intervals would be far too narrow."""
    is_unknown = np.zeros(found.change.value.shape, bool)
    for cells, remark in found.remarks:
        is_unknown |= cells & (remark == OUTSIDE)
    return found._replace(change=replace(found.change, df=np.where(is_unknown, np.nan, found.change.df)))


def _of_waves(people: People, comparisons: Sequence[Comparison], groups: Groups, cases: Cases | None) -> list[Means]:
    has_slopes, found = groups.strata is not None and groups.strata.any() and not groups.follow_scores, []
    modelled = _modelled(people, comparisons, groups._replace(outside=False) if has_slopes else groups, cases)
    for own, comparison in zip(modelled, comparisons, strict=True):
        own = with_group_slopes(own, people, comparison, groups, cases) if has_slopes else own
        for remark in (*kinds_of_comparison(people.fitted, comparison.both), OF_WAVES):
            own = own.with_remark(remark)
        found.append(own)
    return found


def _robust_where_possible(
    people: People, comparisons: Sequence[Comparison], groups: Groups, cases: Cases | None
) -> list[Means]:
    reasons = [obstacles(people, each, cases) for each in comparisons]

    def is_clear(at: int) -> Bools:
        return ~np.any(list(reasons[at].values()), 0)

    tried, found = [at for at in range(len(comparisons)) if is_clear(at).any()], dict[int, Means]()
    robust = robust_means(people, [comparisons[at] for at in tried], groups, cases, usable(people)) if tried else []
    for at, (own, is_identified) in zip(tried, robust, strict=True):
        found[at] = own.with_remark(CURVE, comparisons[at].sets_a_continuous_cause)
        reasons[at][UNSHOWN] = ~is_identified & is_clear(at)

    left = [at for at in range(len(comparisons)) if not is_clear(at).all()]
    for at, own in zip(left, _modelled(people, [comparisons[at] for at in left], groups, cases), strict=True):
        for reason, columns in reasons[at].items():
            own = own.with_remark(Remark("model", f"rests on the model and its posterior, since {reason}"), columns)
        found[at] = found[at].where(is_clear(at), own) if at in found else own
    return [found[at] for at in range(len(comparisons))]
