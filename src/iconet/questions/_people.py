"""Answers for each person."""

import numpy as np
import polars as pl
from scipy.special import ndtr

from iconet._arrays import Floats
from iconet._notes import Notes
from iconet.fitting import Fitted
from iconet.methods import Progress
from iconet.questions._change import Change
from iconet.questions._counterfactual import groups
from iconet.study import Codebook, Coded


def predict(fitted: Fitted, coded: Coded, progress: Progress) -> pl.DataFrame:
    predicted = np.empty_like(coded.observed)
    for group in groups(fitted, coded, progress):
        predicted[group.people] = group.predicted()
    notes = Notes(predicted.shape)
    _note_causes(notes, fitted.codebook, coded)
    return _by_outcome(fitted.codebook, coded, notes, predicted=predicted.clip(*fitted.codebook.ends))


def factor(fitted: Fitted, coded: Coded, progress: Progress) -> pl.DataFrame:
    found, notes = np.full((len(coded.ids), 2), np.nan), Notes((len(coded.ids), 1))
    if fitted.method.has_factor:
        for group in groups(fitted, coded, progress):
            draws = group.scenarios.factor.reshape(*group.causes.shape[:2], -1).astype(float)
            found[group.people] = group.mean(np.stack([draws, 100 * ndtr(draws)], 2))
        unseen = np.isnan(coded.modelled)
        found[unseen.all(1)] = 0, 50
        notes.add(unseen.all(1, keepdims=True), "no outcome known: this is everyone's average")
        notes.add(unseen.any(1, keepdims=True) & ~unseen.all(1, keepdims=True), "not every outcome known")
        _note_causes(notes, fitted.codebook, coded)
    else:
        notes.add(True, f"no factor: {fitted.codebook.why_no_factor}")
    return pl.DataFrame(
        {"id": coded.ids, "factor": found[:, 0], "percentile": found[:, 1], "note": notes.series()}, nan_to_null=True
    )


def what_if(fitted: Fitted, coded: Coded, change: Change, progress: Progress) -> pl.DataFrame:
    codebook, observed = fitted.codebook, coded.observed
    start, moved, arithmetic = observed.copy(), np.empty_like(observed), np.empty_like(observed)
    for group in groups(fitted, coded, progress):
        moved[group.people], arithmetic[group.people] = group.changes(change)
        if np.isnan(known := observed[group.people]).any():
            start[group.people] = np.where(np.isnan(known), group.mean(group.scores), known)
    low, high = codebook.ends
    counterfactual = (start + moved).clip(np.fmin(low, observed), np.fmax(high, observed))

    notes = Notes(observed.shape)
    notes.add(np.isnan(observed), "outcome missing: this is the expected score and change")
    notes.add(coded.prorated, "observed score prorated")
    notes.add((observed < low) | (observed > high), "observed score beyond those seen in fitting")
    _note_causes(notes, codebook, coded)
    changed, touched = change.apply(coded.causes), change.differs(Change(), coded.causes)[:, None]
    for caution in change.cautions():
        notes.add(touched, caution)
    for step in (step for step in change.steps if step.verb == "shift"):
        after = changed[:, [step.position]]
        notes.add(touched & step.cause.is_rare(after), f"{step.cause.name} shifted to a value that few people had")
    parts = {"change_arithmetic": arithmetic, "change_modelled": moved - arithmetic} if codebook.splits else {}
    return _by_outcome(codebook, coded, notes, observed=observed, counterfactual=counterfactual, change=moved, **parts)


def _note_causes(notes: Notes, codebook: Codebook, coded: Coded) -> None:
    for cause, values in zip(codebook.causes, coded.causes.T[..., None], strict=True):
        notes.add(np.isnan(values), f"{cause.name} missing: filled from the other answers")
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
