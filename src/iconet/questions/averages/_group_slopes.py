"""With waves, how a change's effect differs between groups, for which the model has no terms.

Each group gets a slope for each cause in one regression of the rows. Every column that changes within people comes with
its person's mean, so its slope is that of fixed effects (Mundlak 1978). A group's effect is its slopes times its mean
change.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._limits import AVERAGE_TERMS
from iconet._notes import Remark
from iconet.inference import Estimate, InfluenceSums, SurveyVariance, as_errors, summed
from iconet.questions._change import Change
from iconet.questions._remarks import ruled_out
from iconet.questions.averages._comparison import Comparison, Means
from iconet.questions.averages._grouping import Groups
from iconet.questions.averages._modelled import modelled_means
from iconet.questions.averages._people import People
from iconet.questions.averages._risks import Cases
from iconet.questions.averages._robust import BORROWED
from iconet.study import Codebook

SLOPES = Remark("model", "how these groups differ comes from a straight line for each, fitted to their own rows")
PERIODS = 8  # The most into which time is cut, each with a level of its own in each group.
CELLS = 2**25  # Rows × terms. Past that, the regression is fitted to a sample of the people.


def with_group_slopes(
    modelled: Means, people: People, comparison: Comparison, groups: Groups, cases: Cases | None
) -> Means:
    """The `modelled` means, with groups that differ as the regression says and add up to the model's whole."""
    count, weights = len(groups.labels), np.bincount(groups.member, people.cohort.design.weights)
    found, is_identified = _contrasts(people, comparison, groups, cases)
    is_identified = is_identified[:count] & is_identified[count:]
    change = found[:count].where(is_identified, replace(modelled.change, df=np.nan))
    shares, before = weights / weights.sum(), modelled.before
    if cases and comparison.versus.steps:
        (as_they_are,) = modelled_means(people, [Comparison(Change())], groups, cases)
        before = (as_they_are.before + found[count:]).where(is_identified, replace(before, df=np.nan))

    own = modelled._replace(before=before, change=change, whole=(change * shares[:, None]).total())
    own = (
        own.benchmarked(modelled.whole, shares).with_remark(SLOPES, is_identified).with_remark(BORROWED, ~is_identified)
    )
    is_assumed = ruled_out(people.fitted, comparison.both)[[cases.case.outcome] if cases else slice(None)]
    return modelled.where(is_assumed, own)


def _contrasts(people: People, comparison: Comparison, groups: Groups, cases: Cases | None) -> tuple[Estimate, Bools]:
    """Each group's mean change, then each one's under `versus`: [2 × group, column]. Also which the rows show."""
    assert groups.strata is not None
    cohort, codebook, count = people.cohort, people.fitted.codebook, len(groups.labels)
    lines = sum(int(cause.scale.levels) if cause.nominal else 1 for cause in codebook.causes)
    AVERAGE_TERMS.check(terms := 2 * (lines + PERIODS) * (int(groups.strata.max()) + 1), "This average needs")
    coded, places = cohort.some(CELLS // terms), np.flatnonzero(cohort.sampled(CELLS // terms))
    assert coded.waves
    comparison = comparison.at(places)
    member, weights, person = groups.member[places], coded.design.weights, coded.waves.person
    causes, sizes = _filled(coded.causes, person), np.bincount(member, weights, count)
    basis = partial(_basis, codebook, comparison.followers(people.fitted), coded.waves.time, groups.strata[places])
    now, old, new = basis(causes), basis(comparison.versus.apply(causes)), basis(comparison.change.apply(causes))
    wanted = np.vstack(
        [summed(own, member, count, weights / sizes.clip(1e-300)[member]) for own in (new - old, old - now)]
    )

    scores = cases.observed(coded.observed, places)[:, None] if cases else coded.observed
    shape = len(wanted), scores.shape[1]
    values, is_shown, influence = np.zeros(shape), np.zeros(shape, bool), np.zeros((len(scores), *shape))
    for k, own in enumerate(scores.T):
        if (rows := ~np.isnan(own + coded.causes[:, comparison.named].sum(1)) & (weights > 0)).any():
            found = _regression(now[rows], own[rows], weights[rows], person[rows], wanted)
            values[:, k], is_shown[:, k], influence[rows, :, k] = found
    sums, df = InfluenceSums(SurveyVariance(coded.design), *shape), np.zeros((count, 1))
    sums.add(np.arange(len(scores)), influence)
    df[: member.max() + 1, 0] = coded.design.degrees_of_freedom(member)
    estimate = Estimate(values, {"slopes": as_errors(sums.covariance())}, np.tile(df, (2, 1)))
    return estimate, is_shown & np.tile(sizes > 0, 2)[:, None]


def _basis(codebook: Codebook, left_out: Collection[int], time: Floats, strata: Ints, causes: Floats) -> Floats:
    """[row, term]: for each group, its periods and its lines. An arm is 0 until it starts."""
    cuts = np.unique(np.quantile(time, np.arange(PERIODS) / PERIODS, method="higher"))
    cuts = np.union1d(cuts, codebook.starts[np.isfinite(codebook.starts)])
    columns = [np.digitize(time, cuts)[:, None] == np.arange(len(cuts) + 1)]
    for j, cause in enumerate(codebook.causes):
        if j not in left_out:
            lines = causes[:, [j]] == np.arange(cause.scale.levels) if cause.nominal else causes[:, [j]] / cause.span
            columns.append(lines * (time >= codebook.starts[j])[:, None])
    inside = strata[:, None, None] == np.arange(strata.max() + 1)[:, None]
    return (inside * np.hstack(columns)[:, None].astype(float)).reshape(len(time), -1)


def _regression(
    basis: Floats, scores: Floats, weights: Floats, person: Ints, wanted: Floats
) -> tuple[Floats, Bools, Floats]:
    """The `wanted` combinations of the slopes; whether the rows settle each; and each row's influence on them."""
    means = _person_means(basis, person)
    design = np.hstack([basis, means[:, (np.abs(basis - means) > 1e-9).any(0)]])
    gram, wanted = design.T * weights @ design, np.pad(wanted, ((0, 0), (0, design.shape[1] - basis.shape[1])))
    representers = np.linalg.pinv(gram, 1e-11, hermitian=True) @ np.c_[wanted.T, design.T @ (weights * scores)]
    of_wanted, coefficients = representers[:, :-1], representers[:, -1]
    is_settled = np.abs(gram @ of_wanted - wanted.T).max(0) <= 1e-4 * np.abs(wanted).max(1)
    return wanted @ coefficients, is_settled, design @ of_wanted * (weights * (scores - design @ coefficients))[:, None]


def _filled(causes: Floats, person: Ints) -> Floats:
    """With the person's mean in each gap, or else everyone's."""
    known, values = ~np.isnan(causes), np.nan_to_num(causes)
    shares, usual = _person_means(known * 1.0, person), values.sum(0) / known.sum(0).clip(1)
    return np.where(known, causes, np.where(shares > 0, _person_means(values, person) / shares.clip(1e-9), usual))


def _person_means(values: Floats, person: Ints) -> Floats:
    _, person, rows = np.unique(person, return_inverse=True, return_counts=True)
    return (summed(values, person, len(rows)) / rows[:, None])[person]
