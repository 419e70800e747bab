"""Answers for each person."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import ndtr

from iconet._arrays import Bools, Floats
from iconet._notes import Notes, Remark
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.model.waves import WavesScenarios
from iconet.questions._abduction import Group, answerable, each_group
from iconet.questions._change import Change
from iconet.questions._confounding import Yardstick, confounded_changes, yardstick
from iconet.questions._figures import WITHOUT_OVERLAP, act, downstream, further_figures, moved_columns
from iconet.questions._history import first_places, kinds_of_comparison, last_scores, latest, unscored
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import RULED_OUT, note_answers, ruled_out
from iconet.questions._result import Asked, Result
from iconet.questions._summaries import interval, nearest_interval
from iconet.questions._support import unsupported
from iconet.study import Codebook, Coded, Variable


def predict(fitted: Fitted, coded: Coded, level: float, progress: Progress) -> Result:
    found, ends = np.full((3, *coded.observed.shape), np.nan), fitted.codebook.ends
    coded, bounds = (unscored(fitted, coded), nearest_interval) if coded.waves else (coded, interval)

    def answer(group: Group) -> None:
        scores = Counterfactuals.of(group).scores
        mean = group.mean(scores).clip(*ends)
        found[:, group.people] = mean, *bounds(group.weights, scores, mean, level, ends)

    list(each_group(fitted, coded, answer, progress, need_outcomes=False))
    notes = Notes(coded.observed.shape)
    note_answers(notes, fitted, coded, need_outcomes=False)
    columns = dict(zip(("predicted", "low", "high"), found, strict=True))
    return Result(
        by_outcome(fitted.codebook, coded, notes, columns), notes, places=coded.places.repeat(found.shape[-1])
    )


def factor(fitted: Fitted, coded: Coded, level: float, progress: Progress) -> Result:
    if coded.waves:
        return _factor_and_gain(fitted, coded, level, progress)
    width = max(fitted.estimator.factor_width, 1)
    found, notes = np.full((4, len(coded.ids), width), np.nan), Notes((len(coded.ids), 1))

    def answer(group: Group) -> None:
        draws = group.imputations.by_person(group.scenarios.factor.astype(float))
        ranks = 100 * ndtr(draws)
        percentile = group.mean(ranks)
        low, high = interval(group.weights, ranks, percentile, level, (0, 100))
        found[:, group.people] = group.mean(draws), percentile, low, high

    if fitted.estimator.factor_width:
        list(each_group(fitted, coded, answer, progress))
        unseen = np.isnan(coded.modelled) & answerable(fitted, coded)[:, None]
        none_seen, some_unseen = unseen.all(1, keepdims=True), unseen.any(1, keepdims=True)
        found[:, unseen.all(1)] = np.reshape([0, 50, 50 - 50 * level, 50 + 50 * level], (4, 1, 1))
        notes.add(none_seen, "no outcome known: this is everyone's average", "answers")
        notes.add(some_unseen & ~none_seen, "not every outcome known", "answers")
        note_answers(notes, fitted, coded)
    else:
        notes.add(True, f"no factor: {fitted.codebook.why_no_factor}", "no answer")
    columns = dict(zip(("factor", "percentile", "low", "high"), found[..., 0], strict=True))
    for unit in range(1, width):
        columns |= {f"factor_{unit + 1}": found[0, :, unit], f"percentile_{unit + 1}": found[1, :, unit]}
    return Result(pl.DataFrame({"id": coded.ids, **columns, "note": notes.series()}, nan_to_null=True), notes)


def _factor_and_gain(fitted: Fitted, coded: Coded, level: float, progress: Progress) -> Result:
    """One row for each person, from all of their waves."""
    last = latest(coded)
    found, notes = np.empty((7, len(last.ids), 1)), Notes((len(last.ids), 1))

    def answer(group: Group) -> None:
        assert isinstance(group.scenarios, WavesScenarios)
        draws, gains = map(group.imputations.by_person, (group.scenarios.factor, group.scenarios.gain[:, None]))
        ranks = 100 * ndtr(draws)
        percentile, gain = group.mean(ranks), group.mean(gains)
        of_factor = group.mean(draws), percentile, *interval(group.weights, ranks, percentile, level, (0, 100))
        found[:, group.people] = *of_factor, gain, *interval(group.weights, gains, gain, level, (-np.inf, np.inf))

    list(each_group(fitted, last, answer, progress))
    unseen = np.isnan(last_scores(coded))
    notes.add(unseen.all(1, keepdims=True), "no outcome known: this is what their causes suggest", "answers")
    notes.add(unseen.any(1, keepdims=True) & ~unseen.all(1, keepdims=True), "not every outcome known", "answers")
    names = "factor", "percentile", "low", "high", "gain", "gain_low", "gain_high"
    table = pl.DataFrame({"id": last.ids, **dict(zip(names, found[..., 0], strict=True)), "note": notes.series()})
    return Result(table, notes, places=first_places(coded))


def what_if(fitted: Fitted, coded: Coded, change: Change, level: float, progress: Progress) -> Result:
    change = change.at(coded.places)
    codebook, observed, figures = fitted.codebook, coded.observed, further_figures(fitted, change)
    names = ["counterfactual", "change", "low", "high", "change_common", "change_personal", "change_confounded"]
    if not fitted.estimator.reproduces_scores:
        names.insert(0, "factual")
    found = {name: np.full_like(observed, np.nan) for name in names + [figure.column for figure in figures]}
    is_unsupported, anyone = np.zeros(len(observed), bool), replace(coded, observed=np.full_like(observed, np.nan))
    if anyone.waves:
        anyone = replace(anyone, waves=anyone.waves._replace(history=anyone.waves.history.without_outcomes()))
    tie_or_remark = yardstick(fitted, change)
    tie = tie_or_remark if isinstance(tie_or_remark, Yardstick) else None

    def answer(group: Group) -> None:
        people, seen, own = Counterfactuals.of(group), observed[group.people], change.at(group.people)
        action, start = act(people, own), group.mean(people.scores)
        answers = {figure.column: mean for figure, mean in action.means.items()}
        if fitted.estimator.reproduces_scores:
            start = np.where(np.isnan(seen), start, seen)  # A weighted mean of one number could round it.
        ends = np.fmin(codebook.ends[0], seen), np.fmax(codebook.ends[1], seen)
        counterfactual = (start + answers["change"]).clip(*ends)

        draws = people.with_parameter_draws().under(own) if group.scenarios.count > 1 else action.changes
        low, high = interval(group.weights, people.scores + draws, counterfactual, level, ends)
        alike = Counterfactuals.of(Group.typical(fitted, anyone, group.people, group.imputations))
        common = alike.group.mean(alike.changes(action.after).total)

        answers |= {"factual": start, "counterfactual": counterfactual, "low": low, "high": high}
        answers |= {"change_common": common, "change_personal": answers["change"] - common}
        if tie:
            answers["change_confounded"] = confounded_changes(people, own, answers["change"], tie.slope)
        for name, column in found.items():
            column[group.people] = answers.get(name, np.nan)
        is_unsupported[group.people] = unsupported(group, action.after)

    settled = _settled(fitted, coded, change)
    for name, column in found.items():
        column[settled] = observed[settled] if name in ("counterfactual", "low", "high") else 0
    if not tie:
        found["change_confounded"][:] = np.nan
    if WITHOUT_OVERLAP in figures:
        found[WITHOUT_OVERLAP.column][:, ~codebook.overlaps] = np.nan
    list(each_group(fitted, coded, answer, progress, among=~settled))

    notes = _what_if_notes(fitted, coded, change, is_unsupported)
    for remark in kinds_of_comparison(fitted, change):
        notes.remark(True, remark)
    if isinstance(tie_or_remark, Remark) and change.steps:
        notes.remark(True, tie_or_remark)
    table = by_outcome(codebook, coded, notes, {"observed": observed} | found)
    table = table.insert_column(-1, downstream(fitted, change.propagate))
    places = coded.places.repeat(observed.shape[1])
    return Result(table, notes, Asked.of(fitted, change), moved_columns(fitted, figures), yardstick=tie, places=places)


def _settled(fitted: Fitted, coded: Coded, change: Change) -> Bools:
    """Who needs no model: the change leaves their causes alone, so they would have scored what they did."""
    if not fitted.estimator.reproduces_scores:
        return np.zeros(len(coded.ids), bool)
    named = [step.position for step in change.steps]
    unmoved = (change.apply(coded.causes) == coded.causes)[:, named].all(1)  # A gap equals nothing.
    return unmoved & ~np.isnan(coded.observed).any(1) & answerable(fitted, coded)


def _what_if_notes(fitted: Fitted, coded: Coded, change: Change, is_unsupported: Bools) -> Notes:
    observed, notes = coded.observed, Notes(coded.observed.shape)
    expected = np.isnan(observed) & answerable(fitted, coded)[:, None]
    beyond = np.transpose(list(map(Variable.is_beyond, fitted.codebook.outcomes, observed.T)))
    notes.add(expected, "outcome missing: this is the expected score and change", "answers")
    notes.add(coded.prorated, "observed score prorated", "answers")
    notes.add(beyond, "observed score beyond those seen in fitting", "support")
    notes.remark(ruled_out(fitted, change), RULED_OUT)
    note_answers(notes, fitted, coded)
    note_change(notes, coded, change, is_unsupported)
    return notes


def note_change(notes: Notes, coded: Coded, change: Change, is_unsupported: Bools) -> None:
    changed, touched = change.apply(coded.causes), change.differs(Change(), coded.causes)[:, None]
    for caution in change.cautions():
        notes.remark(touched, caution)
    for step in (step for step in change.steps if step.verb == "shift" or step.each is not None):
        rare, verb = step.cause.is_rare(changed[:, [step.position]]), "shifted" if step.verb == "shift" else "moved"
        notes.add(touched & rare, f"{step.cause.name} {verb} to a value that few people had", "support")
    unlike = touched & is_unsupported[:, None]
    notes.add(unlike, "after the change, these answers are unlike anyone's in fitting", "support")


def by_outcome(
    codebook: Codebook, coded: Coded, notes: Notes, columns: dict[str, Floats], with_time: bool = True
) -> pl.DataFrame:
    """One row per person and outcome, from [person, outcome] arrays."""
    person, outcome = np.divmod(np.arange(coded.observed.size), len(codebook.outcomes))
    names = pl.Series([each.name for each in codebook.outcomes])
    values = {name: column.ravel() for name, column in columns.items()}
    time = {"time": coded.waves.given.gather(person)} if coded.waves and with_time else {}
    table = {"id": coded.ids.gather(person), **time, "outcome": names.gather(outcome), **values, "note": notes.series()}
    return pl.DataFrame(table, nan_to_null=True)
