"""The next-wave test: stated changes and forecasts against what happened, in people who were not fitted.

A person's early waves are their history. For two later waves that follow each other, a method is given both waves'
causes and neither's scores, and states the difference between the scores. `slope` is that of the real difference on
the stated one, and `skill` is the share of the real difference's square that is explained.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from scipy.special import stdtrit

from iconet._arrays import Bools, Floats, Ints
from iconet._design import Design
from iconet._errors import InputError
from iconet._notes import Notes
from iconet._work import Progress, stage, unwatched
from iconet.checking._trial import in_halves
from iconet.fitting import Fitted, one_row_each, refit
from iconet.questions import Counterfactuals, Group, Plans, Result, each_group, nearest_interval, unscored
from iconet.study import LEAST_PEOPLE, Coded, Cohort, Prepared

METHODS = ("waves", "one wave", "no change")
ORIGINS = 4  # Forecasts for each person, spread over their later waves.
ENOUGH_FOR_ONE_WAVE = 200  # With fewer people in a half, the one-wave analysis takes every row for a person.


class _Rows(NamedTuple):
    """Those with an outcome and every cause that changes, by person and time, of people who have two or more."""

    rows: Ints
    step: Ints  # among their person's
    length: Ints  # of those

    @classmethod
    def of(cls, coded: Coded, followed: Bools) -> "_Rows":
        panel = coded.panel
        order = np.lexsort((panel.time, panel.person))
        rows = order[~(np.isnan(panel.causes[order][:, followed]).any(1) | np.isnan(panel.outcomes[order]).all(1))]
        _, firsts, lengths = np.unique(panel.person[rows], return_index=True, return_counts=True)
        length = lengths.repeat(lengths)
        return cls._make(part[length > 1] for part in (rows, np.arange(len(rows)) - firsts.repeat(lengths), length))

    @property
    def first_hidden(self) -> Ints:
        return np.minimum(self.length // 2, self.length - 2)

    @property
    def pairs(self) -> Ints:
        """The place of each pair's first row."""
        return np.flatnonzero((self.step >= self.first_hidden) & (self.step < self.length - 1))

    def forecasts(self) -> Iterator[Ints]:
        """The places of the rows to forecast, with one for each person at a time."""
        before = -np.ones_like(self.step)
        for share in np.linspace(0, 1, ORIGINS):
            step = np.round(self.first_hidden + 1 + share * (self.length - self.first_hidden - 2)).astype(int)
            yield np.flatnonzero((self.step == step) & (step > before))
            before = step


def backtest(fitted: Fitted, cohort: Cohort, level: float, progress: Progress) -> Result:
    fitted, whole, first, scope = in_halves(fitted, cohort, np.random.default_rng(fitted.seed))
    assert fitted.waves
    codebook, coded = scope.codebook(fitted.codebook), scope.coded(whole)
    tested = _Rows.of(coded, fitted.waves.followed[scope.causes])
    if (people := np.count_nonzero(tested.step == 0)) < LEAST_PEOPLE:
        raise InputError(
            f"The backtest needs {LEAST_PEOPLE} people with two waves that each hold an outcome and every cause that "
            f"changes, and there are {people}. Leave out the causes that were seldom asked."
        )
    study, thresholds = msgspec.structs.replace(fitted.study, edges=()), _thresholds(coded.observed)
    # The stated change; and a forecast's chance of lying under the threshold, and its two ends.
    found = np.full((2, 4, *coded.observed.shape), np.nan)
    for number, half in enumerate((first, ~first)):
        prepared, others = (
            Prepared(codebook, coded.only(half), ()),
            _Rows._make(part[~half[tested.rows]] for part in tested),
        )
        with_waves = refit(fitted, study, prepared, stage(progress, 2 * number, 4))
        one_wave = refit(fitted, study, _as_one_wave(prepared), stage(progress, 2 * number + 1, 4))
        _with_waves(with_waves, coded, others, thresholds, level, found[0])
        _with_one_wave(one_wave, coded, others, thresholds, level, found[1])

    real = np.full(coded.observed.shape, np.nan)
    real[tested.rows[tested.pairs]] = np.diff(coded.observed[tested.rows], axis=0)[tested.pairs]
    rows = [
        {"outcome": outcome.name, "method": method}
        | _scores(coded.design, level, real[:, k], coded.observed[:, k], thresholds[k], *own[..., k])
        for k, outcome in enumerate(codebook.outcomes)
        for method, own in zip(
            METHODS, (*found, found[0] * np.array([0, np.nan, np.nan, np.nan])[:, None, None]), strict=True
        )
    ]
    notes = Notes((len(rows),))
    notes.add(bool(scope.left_out), f"left out, since each half must be able to fit them: {scope.reasons}", "sample")
    return Result(pl.DataFrame(rows).fill_nan(None).with_columns(notes.series()), notes)


def _thresholds(scores: Floats) -> Floats:
    """For each outcome, the score under which the share of rows is nearest to a half."""
    counted = (np.unique(own[~np.isnan(own)], return_counts=True) for own in scores.T)
    return np.array(
        [values[1 + np.abs(counts.cumsum()[:-1] / counts.sum() - 0.5).argmin()] for values, counts in counted]
    )


def _as_one_wave(prepared: Prepared) -> Prepared:
    if len(np.unique(prepared.coded.panel.person)) >= ENOUGH_FOR_ONE_WAVE:
        prepared = one_row_each(prepared)
    return Prepared(msgspec.structs.replace(prepared.codebook, clock=None), replace(prepared.coded, waves=None), ())


def _with_waves(fitted: Fitted, coded: Coded, tested: _Rows, thresholds: Floats, level: float, found: Floats) -> None:
    panel, (before, after) = coded.panel, (tested.rows[tested.pairs + ahead] for ahead in (0, 1))

    def since(rows: Ints) -> Floats:
        """For every row, the time since its person's among these. It is NaN for someone who has none."""
        start = np.full(panel.person.max() + 1, np.nan)
        start[panel.person[rows]] = panel.time[rows]
        return panel.time - start[panel.person]

    def asked(rows: Ints, kept: Bools, scored: Bools, answered: Bools) -> Coded:
        """These rows, with a history of the `kept` ones, of which some have their scores and some their causes."""
        causes, modelled = (
            np.where(answered[:, None], coded.causes, np.nan),
            np.where(scored[:, None], coded.modelled, np.nan),
        )
        known = replace(coded, causes=causes, modelled=modelled).only(kept).on_their_own()
        return unscored(fitted, replace(known.take(kept.cumsum()[rows] - 1), causes=coded.causes[rows]))

    elapsed = since(tested.rows[tested.step == tested.first_hidden])
    pairs = asked(before, ~np.isnan(elapsed), elapsed < 0, ~np.isnan(elapsed))
    found[0, before] = _answers(fitted, pairs, _change_between(coded.causes[before], coded.causes[after]))[0]
    for places in tested.forecasts():
        if len(rows := tested.rows[places]):
            elapsed = since(rows)
            following = asked(rows, elapsed <= 0, elapsed < 0, elapsed < 0)
            found[1:, rows] = _answers(fitted, following, _forecast_at(coded.causes[rows], thresholds, level))


def _with_one_wave(
    fitted: Fitted, coded: Coded, tested: _Rows, thresholds: Floats, level: float, found: Floats
) -> None:
    """It answers from the last row that it may see. Its forecast is that row's what-if at the next wave's causes."""
    pairs, coded = tested.pairs, replace(coded, waves=None)
    before, after = (tested.rows[pairs + ahead] for ahead in (0, 1))
    # Someone with two waves has no history, so their scores are hidden.
    known = tested.first_hidden[pairs, None] > 0
    last = coded.take(tested.rows[pairs - tested.step[pairs] + (tested.first_hidden[pairs] - 1).clip(0)])
    last = replace(
        last, observed=np.where(known, last.observed, np.nan), modelled=np.where(known, last.modelled, np.nan)
    )
    found[0, before] = _answers(fitted, last, _change_between(coded.causes[before], coded.causes[after]))[0]
    places = np.concatenate(list(tested.forecasts()))
    rows = tested.rows[places]
    found[1:, rows] = _answers(
        fitted, coded.take(tested.rows[places - 1]), _forecast_at(coded.causes[rows], thresholds, level)
    )


def _answers(fitted: Fitted, coded: Coded, question: Callable[[Counterfactuals], Floats]) -> Floats:
    """[figure, row, outcome]."""

    def answer(group: Group) -> tuple[Ints, Floats]:
        return group.people, question(Counterfactuals.of(group))

    rows, answers = zip(*each_group(fitted, coded, answer, unwatched), strict=True)
    return np.concatenate(answers, 1)[:, np.argsort(np.concatenate(rows))]


def _set_to(causes: Floats, group: Group) -> Plans:
    return Plans(causes[group.people].repeat(group.imputations.count, 0))


def _change_between(before: Floats, after: Floats) -> Callable[[Counterfactuals], Floats]:
    def question(people: Counterfactuals) -> Floats:
        start, end = (people.under(_set_to(causes, people.group)) for causes in (before, after))
        return people.group.mean(end - start)[None]

    return question


def _forecast_at(causes: Floats, thresholds: Floats, level: float) -> Callable[[Counterfactuals], Floats]:
    def question(people: Counterfactuals) -> Floats:
        group = people.group
        scores = people.scores + people.with_parameter_draws().under(_set_to(causes, group))
        ends = nearest_interval(group.weights, scores, group.mean(scores), level, group.fitted.codebook.ends)
        return np.array([group.mean(scores < thresholds[:, None] - 1e-6), *ends])

    return question


def _scores(
    design: Design, level: float, real: Floats, scores: Floats, threshold: float, *answers: Floats
) -> dict[str, float]:
    stated, chance, low, high = answers
    inside = np.where(np.isnan(low + scores), np.nan, (low - 1e-6 <= scores) & (scores <= high + 1e-6))
    figures = {
        "slope": _ratio(stated * real, stated**2, design, level),
        "skill": _ratio(real**2 - (real - stated) ** 2, real**2, design, level),
        "covered": _ratio(inside, 1 + 0 * inside, design, level).clip(0, 1),
    }
    # In each fifth of the chances, how far the share that was under the threshold lies from them, beyond its interval.
    gaps, misses = [], np.where(np.isnan(scores), np.nan, scores < threshold) - chance
    known = np.flatnonzero(~np.isnan(misses))
    for fifth in np.array_split(known[np.argsort(chance[known], kind="stable")], 5):
        _, lowest, highest = _ratio(misses[fifth], np.ones(len(fifth)), design.only(fifth), level)
        gaps.append(np.max([lowest, -highest, 0]))
    table = {name: float(each[0]) for name, each in figures.items()} | {"chances_off": float(np.max(gaps))}
    return table | {
        f"{name}_{end}": float(own[at]) for name, own in figures.items() for at, end in ((1, "low"), (2, "high"))
    }


def _ratio(above: Floats, below: Floats, design: Design, level: float) -> Floats:
    """The ratio of two weighted totals over the rows that have both, and its interval, by linearisation."""
    known = ~np.isnan(above + below)
    above, below, design = (
        above[known] * design.weights[known],
        below[known] * design.weights[known],
        design.only(known),
    )
    if not below.sum():
        return np.full(3, np.nan)
    ratio, units = above.sum() / below.sum(), design.units()
    error = units.error_of(above - ratio * below) / below.sum()
    return ratio + np.array([0, -1, 1]) * stdtrit(max(units.freedom, 1), (1 + level) / 2) * error
