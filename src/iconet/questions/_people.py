"""Answers for each person."""

import numpy as np
import polars as pl
from scipy.special import ndtr

from iconet._arrays import Floats
from iconet._notes import Notes
from iconet.fitting import Fitted
from iconet.methods import Progress
from iconet.questions._change import Change
from iconet.questions._counterfactual import (
    NEEDS_COMPLETE,
    RULED_OUT,
    answerable,
    downstream,
    figures,
    groups,
    ruled_out,
)
from iconet.study import Codebook, Coded


def predict(fitted: Fitted, coded: Coded, progress: Progress) -> pl.DataFrame:
    predicted = np.full_like(coded.observed, np.nan)
    for group in groups(fitted, coded, progress, need_outcomes=False):
        predicted[group.people] = group.predicted()
    notes = Notes(predicted.shape)
    _note_causes(notes, fitted, coded, need_outcomes=False)
    return _by_outcome(fitted.codebook, coded, notes, predicted=predicted.clip(*fitted.codebook.ends))


def factor(fitted: Fitted, coded: Coded, progress: Progress) -> pl.DataFrame:
    width = max(fitted.method.factor_width, 1)
    found, notes = np.full((len(coded.ids), 2 * width), np.nan), Notes((len(coded.ids), 1))
    if fitted.method.factor_width:
        for group in groups(fitted, coded, progress):
            draws = group.scenarios.factor.astype(float)
            both = np.stack([draws, 100 * ndtr(draws)], 2)
            found[group.people] = group.mean(both.reshape(*group.causes.shape[:2], 2 * width, -1))
        unseen = np.isnan(coded.modelled) & answerable(fitted, coded)[:, None]
        found[unseen.all(1)] = (0, 50) * width
        notes.add(unseen.all(1, keepdims=True), "no outcome known: this is everyone's average")
        notes.add(unseen.any(1, keepdims=True) & ~unseen.all(1, keepdims=True), "not every outcome known")
        _note_causes(notes, fitted, coded)
    else:
        notes.add(True, f"no factor: {fitted.codebook.why_no_factor}")
    names = [name + f"_{unit + 1}" * (unit > 0) for unit in range(width) for name in ("factor", "percentile")]
    columns = dict(zip(names, found.T, strict=True))
    return pl.DataFrame({"id": coded.ids, **columns, "note": notes.series()}, nan_to_null=True)


def what_if(fitted: Fitted, coded: Coded, change: Change, progress: Progress) -> pl.DataFrame:
    codebook, observed, exact = fitted.codebook, coded.observed, fitted.method.factual_error is None
    start, found = (
        np.full_like(observed, np.nan),
        {name: np.full_like(observed, np.nan) for name in figures(fitted, change)},
    )
    for group in groups(fitted, coded, progress):
        changes = group.changes(change)
        for name, column in found.items():
            column[group.people] = changes[name]
        start[group.people] = known = np.where(exact, observed[group.people], np.nan)
        if np.isnan(known).any():
            start[group.people] = np.where(np.isnan(known), group.mean(group.scores), known)
    (low, high), moved = codebook.ends, found["change"]
    counterfactual = (start + moved).clip(np.fmin(low, observed), np.fmax(high, observed))

    notes = Notes(observed.shape)
    notes.add(np.isnan(observed) & ~np.isnan(moved), "outcome missing: this is the expected score and change")
    notes.add(coded.prorated, "observed score prorated")
    notes.add((observed < low) | (observed > high), "observed score beyond those seen in fitting")
    notes.add(ruled_out(fitted, change), RULED_OUT)
    _note_causes(notes, fitted, coded)
    changed, touched = change.apply(coded.causes), change.differs(Change(), coded.causes)[:, None]
    for caution in change.cautions():
        notes.add(touched, caution)
    for step in (step for step in change.steps if step.verb == "shift"):
        after = changed[:, [step.position]]
        notes.add(touched & step.cause.is_rare(after), f"{step.cause.name} shifted to a value that few people had")
    before = {"observed": observed} if exact else {"observed": observed, "factual": start}
    table = _by_outcome(codebook, coded, notes, **before, counterfactual=counterfactual, **found)
    return table.insert_column(-1, downstream(fitted, change.propagate))


def _note_causes(notes: Notes, fitted: Fitted, coded: Coded, need_outcomes: bool = True) -> None:
    codebook, known = fitted.codebook, answerable(fitted, coded, need_outcomes)[:, None]
    notes.add(~known, f"no answer, since {NEEDS_COMPLETE}")
    for outcome, values in zip(codebook.outcomes * need_outcomes, coded.modelled.T[..., None], strict=False):
        notes.add(np.isnan(values) & ~known, f"{outcome.name} missing")
    for cause, values in zip(codebook.causes, coded.causes.T[..., None], strict=True):
        notes.add(np.isnan(values) & ~known, f"{cause.name} missing")
        notes.add(np.isnan(values) & known, f"{cause.name} missing: filled from the other answers")
        notes.add(
            (values < cause.scale.low) | (values > cause.scale.high), f"{cause.name} beyond the values seen in fitting"
        )


def _by_outcome(codebook: Codebook, coded: Coded, notes: Notes, **columns: Floats) -> pl.DataFrame:
    """One row per person and outcome, from [person, outcome] arrays."""
    person, outcome = np.divmod(np.arange(coded.observed.size), len(codebook.outcomes))
    names = pl.Series([each.name for each in codebook.outcomes])
    values = {name: column.ravel() for name, column in columns.items()}
    table = {"id": coded.ids.gather(person), "outcome": names.gather(outcome), **values, "note": notes.series()}
    return pl.DataFrame(table, nan_to_null=True)
