"""Answers for each person."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import ndtr

from iconet._arrays import Floats
from iconet._notes import Notes
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._bounds import bounds
from iconet.questions._change import Change
from iconet.questions._counterfactual import Group, answerable, each_group
from iconet.questions._labels import OUTSIDE_KEEP, RULED_OUT, downstream, figures, ruled_out
from iconet.study import Codebook, Coded, Variable


def predict(fitted: Fitted, coded: Coded, level: float, progress: Progress) -> pl.DataFrame:
    found = np.full((3, *coded.observed.shape), np.nan)

    def answer(group: Group) -> None:
        mean = group.mean(group.scores).clip(*fitted.codebook.ends)
        found[:, group.people] = mean, *bounds(group, group.scores, mean, level, fitted.codebook.ends)

    list(each_group(fitted, coded, answer, progress, need_outcomes=False))
    notes = Notes(coded.observed.shape)
    _note_causes(notes, fitted, coded, need_outcomes=False)
    return _by_outcome(fitted.codebook, coded, notes, predicted=found[0], low=found[1], high=found[2])


def factor(fitted: Fitted, coded: Coded, level: float, progress: Progress) -> pl.DataFrame:
    width = max(fitted.estimator.factor_width, 1)
    found, notes = np.full((4, len(coded.ids), width), np.nan), Notes((len(coded.ids), 1))

    def answer(group: Group) -> None:
        draws = group.scenarios.factor.astype(float).reshape(*group.causes.shape[:2], width, -1)
        percentile = group.mean(ranks := 100 * ndtr(draws))
        found[:, group.people] = group.mean(draws), percentile, *bounds(group, ranks, percentile, level, (0, 100))

    if fitted.estimator.factor_width:
        list(each_group(fitted, coded, answer, progress))
        unseen = np.isnan(coded.modelled) & answerable(fitted, coded)[:, None]
        found[:, unseen.all(1)] = np.reshape([0, 50, 50 - 50 * level, 50 + 50 * level], (4, 1, 1))
        notes.add(unseen.all(1, keepdims=True), "no outcome known: this is everyone's average")
        notes.add(unseen.any(1, keepdims=True) & ~unseen.all(1, keepdims=True), "not every outcome known")
        _note_causes(notes, fitted, coded)
    else:
        notes.add(True, f"no factor: {fitted.codebook.why_no_factor}")
    columns = dict(zip(("factor", "percentile", "low", "high"), found[..., 0], strict=True))
    for unit in range(1, width):
        columns |= {f"factor_{unit + 1}": found[0, :, unit], f"percentile_{unit + 1}": found[1, :, unit]}
    return pl.DataFrame({"id": coded.ids, **columns, "note": notes.series()}, nan_to_null=True)


def what_if(fitted: Fitted, coded: Coded, change: Change, level: float, progress: Progress) -> pl.DataFrame:
    codebook, observed = fitted.codebook, coded.observed
    names = ["counterfactual", "change", "low", "high", "change_common", "change_personal", *figures(fitted, change)]
    found = {
        name: np.full_like(observed, np.nan)
        for name in (names if fitted.estimator.reproduces_scores else ["factual", *names])
    }
    strange, anyone = np.zeros((len(observed), 1), bool), replace(coded, observed=np.full_like(observed, np.nan))

    def answer(group: Group) -> None:
        action, seen = group.act(change), observed[group.people]
        ends = np.fmin(codebook.ends[0], seen), np.fmax(codebook.ends[1], seen)
        start = group.mean(group.scores)
        start = np.where(np.isnan(seen), start, seen) if fitted.estimator.reproduces_scores else start
        counterfactual = (start + action.means["change"]).clip(*ends)
        doubted = group.doubted()
        alike = Group.of(fitted, anyone, group.people, group.causes, by_outcomes=False)
        moved = doubted.moved(doubted.after(change))[0]
        low, high = bounds(doubted, doubted.scores + moved, counterfactual, level, ends)
        common = alike.mean(alike.moved(action.after)[0])
        answers = action.means | {"factual": start, "counterfactual": counterfactual, "low": low, "high": high}
        answers |= {"change_common": common, "change_personal": action.means["change"] - common}
        for name, column in found.items():
            column[group.people] = answers[name]
        strange[group.people] = group.strange(action.after)

    list(each_group(fitted, coded, answer, progress))
    notes, beyond = Notes(observed.shape), list(map(Variable.is_beyond, codebook.outcomes, observed.T))
    notes.add(np.isnan(observed) & ~np.isnan(found["change"]), "outcome missing: this is the expected score and change")
    notes.add(coded.prorated, "observed score prorated")
    notes.add(np.transpose(beyond), "observed score beyond those seen in fitting")
    notes.add(ruled_out(fitted, change), RULED_OUT)
    _note_causes(notes, fitted, coded)
    changed, touched = change.apply(coded.causes), change.differs(Change(), coded.causes)[:, None]
    for caution in change.cautions():
        notes.add(touched, caution)
    for step in (step for step in change.steps if step.verb == "shift"):
        after = changed[:, [step.position]]
        notes.add(touched & step.cause.is_rare(after), f"{step.cause.name} shifted to a value that few people had")
    notes.add(touched & strange, "after the change, these answers are unlike anyone's in fitting")
    table = _by_outcome(codebook, coded, notes, observed=observed, **found)
    return table.insert_column(-1, downstream(fitted, change.propagate))


def _note_causes(notes: Notes, fitted: Fitted, coded: Coded, need_outcomes: bool = True) -> None:
    codebook, known = fitted.codebook, answerable(fitted, coded, need_outcomes)[:, None]
    notes.add(~known, f"no answer, since {fitted.estimator.why_no_answer}")
    notes.add(coded.outside is not None and coded.outside[:, None], OUTSIDE_KEEP)
    for outcome, values in zip(codebook.outcomes * need_outcomes, coded.modelled.T[..., None], strict=False):
        notes.add(np.isnan(values) & ~known, f"{outcome.name} missing")
    for cause, values in zip(codebook.causes, coded.causes.T[..., None], strict=True):
        notes.add(np.isnan(values) & ~known, f"{cause.name} missing")
        notes.add(np.isnan(values) & known, f"{cause.name} missing: filled from the other answers")
        notes.add(cause.is_beyond(values), f"{cause.name} beyond the values seen in fitting")


def _by_outcome(codebook: Codebook, coded: Coded, notes: Notes, **columns: Floats) -> pl.DataFrame:
    """One row per person and outcome, from [person, outcome] arrays."""
    person, outcome = np.divmod(np.arange(coded.observed.size), len(codebook.outcomes))
    names = pl.Series([each.name for each in codebook.outcomes])
    values = {name: column.ravel() for name, column in columns.items()}
    table = {"id": coded.ids.gather(person), "outcome": names.gather(outcome), **values, "note": notes.series()}
    return pl.DataFrame(table, nan_to_null=True)
