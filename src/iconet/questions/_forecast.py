"""Each person's next wave, with and without a change. Unlike a what-if, it has fresh noise."""

import math
from dataclasses import replace

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._errors import InputError
from iconet._notes import Notes
from iconet._work import Progress, unwatched
from iconet.fitting import Fitted
from iconet.model.waves import WavesScenarios
from iconet.questions._abduction import ROWS, Group, each_group
from iconet.questions._change import Change
from iconet.questions._goal import Goal
from iconet.questions._history import first_places, kinds_of_comparison, last_scores, model_of_waves, upcoming
from iconet.questions._levers import Plans
from iconet.questions._people import by_outcome, note_change
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import RULED_OUT, note_answers, ruled_out
from iconet.questions._result import Asked, Result
from iconet.questions._summaries import nearest_interval
from iconet.questions._support import unsupported
from iconet.study import Coded, Cohort


def time_ahead(fitted: Fitted, at: float | None) -> float:
    usual = model_of_waves(fitted, "forecast").usual_gap
    if at is not None and not (isinstance(at, int | float | np.number) and 0 < at < math.inf):
        raise InputError(
            f"`at` is how far ahead to forecast, as a number above 0 in the units of `time` (days, for dates), but it "
            f"is {at!r}. The usual gap is {usual:g}."
        )
    return usual if at is None else float(at)


def for_each_row(change: Change, cohort: Cohort) -> Change:
    """A forecast's change may give a value for each row, of which a person's last counts, or for each person."""
    assert cohort.timeline
    _, firsts, person = np.unique(cohort.timeline.person, return_index=True, return_inverse=True)
    if change.rows == len(firsts):
        return change.at(np.argsort(np.argsort(firsts))[person])
    change.require_rows(len(person), f", or each of the {len(firsts):,} people")
    return change


def forecast(fitted: Fitted, coded: Coded, change: Change, ahead: float, level: float, progress: Progress) -> Result:
    following, last, ends = upcoming(fitted, coded, ahead), last_scores(coded), fitted.codebook.ends
    change, found = change.at(following.places), np.full((4, *last.shape), np.nan)
    is_unsupported: Bools = np.zeros(len(last), bool)
    # A cause that nobody sets will not stay as it was, and the interval allows for that. A lagged one is known already.
    model, clock, named = (
        model_of_waves(fitted, "forecast"),
        fitted.codebook.clock,
        {step.position for step in change.steps},
    )
    assert clock
    free = np.array([j not in named and x.name not in clock.lags for j, x in enumerate(fitted.codebook.causes)])

    def answer(group: Group) -> None:
        assert isinstance(group.scenarios, WavesScenarios)
        people, own = Counterfactuals.of(group), change.at(group.people)
        after, unchanged = people.edges.after(own), group.mean(people.scores)
        expected = unchanged + group.mean(people.changes(after).total)
        moving = Counterfactuals.of(replace(group, scenarios=model.with_causes_moving(group.scenarios, free, ahead)))
        draws = moving.scores + moving.with_parameter_draws().under(own)
        found[:, group.people] = expected, unchanged, *nearest_interval(group.weights, draws, expected, level, ends)
        is_unsupported[group.people] = unsupported(group, after)

    list(each_group(fitted, following, answer, progress))
    notes = Notes(last.shape)
    notes.add(np.isnan(last), "no earlier score known", "answers")
    note_answers(notes, fitted, following)
    notes.remark(ruled_out(fitted, change), RULED_OUT)
    note_change(notes, following, change, is_unsupported)
    for remark in kinds_of_comparison(fitted, change):
        notes.remark(True, remark)
    expected, unchanged, low, high = found
    columns: dict[str, Floats] = {"last": last, "expected": expected, "expected_unchanged": unchanged}
    columns |= {"change": expected - unchanged, "low": low, "high": high}
    table = by_outcome(fitted.codebook, following, notes, columns, with_time=False)
    return Result(table, notes, Asked.of(fitted, change), places=first_places(coded).repeat(last.shape[1]))


def next_chances(fitted: Fitted, coded: Coded, goal: Goal, person: Ints, values: Floats) -> Floats:
    """The chance of reaching the goal at the next wave: [with and without the plan, plan].

    Each plan is one `person`'s, and sets the causes to its `values`, [plan, cause], where they are not NaN. A goal that
    counts from the person's score counts from the last that they gave.
    """
    following, last = upcoming(fitted, coded, time_ahead(fitted, None)), last_scores(coded)
    found = np.empty((2, len(person)))

    def answer(group: Group) -> None:
        people, theirs = Counterfactuals.of(group).with_parameter_draws(), np.flatnonzero(np.isin(person, group.people))
        for plans in np.array_split(theirs, 1 + len(theirs) * group.imputations.count // ROWS):
            taken = people.take(np.searchsorted(group.people, person[plans]))
            known, changes = last[person[plans], None, :, None], Plans(values[plans].repeat(group.imputations.count, 0))
            before = np.where(np.isnan(known), taken.scores, known)
            for chances, scores in zip(found, (taken.scores + taken.under(changes), taken.scores), strict=True):
                chances[plans] = taken.group.mean(goal.reached(before, scores))[:, 0].round(9)

    list(each_group(fitted, following, answer, unwatched))
    return found
