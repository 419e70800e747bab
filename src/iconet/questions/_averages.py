"""Answers across people."""

import numpy as np
import polars as pl

from iconet._arrays import Bools, Floats
from iconet._errors import InputError, count
from iconet.fitting import Fitted
from iconet.methods import Progress
from iconet.questions._change import Change, Step
from iconet.questions._counterfactual import (
    NEEDS_COMPLETE,
    RULED_OUT,
    answerable,
    downstream,
    figures,
    groups,
    ruled_out,
)
from iconet.questions._grouping import as_column
from iconet.study import FEWEST, Coded, Variable

NOTICEABLE = 0.01  # The share of an outcome's range from which `population` counts a change, as the paper does.


def effect(
    fitted: Fitted, coded: Coded, change: Change, versus: Change, by: pl.Series | None, progress: Progress
) -> pl.DataFrame:
    """The mean of `change` less that of `versus`, over everyone in each group."""
    codebook, known = fitted.codebook, answerable(fitted, coded)
    remarks = change.cautions() + versus.cautions() + _left_out(known)
    if not known.all():
        coded, by = coded.only(known), None if by is None else by.filter(known)
    named = {f"moved_{step.cause.name}" for step in change.steps + versus.steps}
    names = [name for name in figures(fitted, change, versus) if name not in named]
    moved = np.zeros((len(names), *coded.observed.shape))
    for group in groups(fitted, coded, progress):
        for sign, each in ((1, change), (-1, versus)):
            if each.steps:
                moved[:, group.people] += sign * _stacked(group.changes(each), names)
    people = pl.DataFrame({"changed": change.differs(versus, coded.causes)}).with_columns(
        group=pl.lit("all" if by is None else by)
    )
    assumed = ruled_out(fitted, Change(change.steps + versus.steps, change.propagate))
    return pl.concat(
        people.hstack(
            [
                pl.Series(_averaged(name), values[:, k], nan_to_null=True)
                for name, values in zip(names, moved, strict=True)
            ]
        )
        .group_by("group")
        .agg(
            pl.len().cast(pl.Int64).alias("people"),
            pl.col("changed").sum().cast(pl.Int64).alias("people_changed"),
            pl.exclude("changed").mean(),
        )
        .sort("group", nulls_last=True)
        .select(
            pl.lit(outcome.name).alias("outcome"),
            pl.all(),
            downstream(fitted, change.propagate),
            pl.lit("; ".join(remarks + [RULED_OUT] * bool(assumed[k]))).alias("note"),
        )
        for k, outcome in enumerate(codebook.outcomes)
    )


def population(fitted: Fitted, coded: Coded, propagate: bool, progress: Progress) -> pl.DataFrame:
    """The paper's section 5.2: everyone who is not there already moves to each end of each changeable cause."""
    codebook = fitted.codebook
    steps = [step for j, cause in enumerate(codebook.causes) if not cause.fixed for step in _ends(j, cause)]
    if not steps:
        raise InputError("Every cause in this model is only adjusted for (`fixed`), so none can be changed.")
    noticeable = NOTICEABLE * np.array([outcome.span for outcome in codebook.outcomes])
    holders = [step.cause.holders(step.value) for step in steps]
    estimated = np.array([held is None or held >= FEWEST for held in holders])
    changes = [Change((step,), propagate) for step in steps]
    names, movers = figures(fitted, *changes), np.zeros(len(steps), int)
    sums = np.zeros((len(steps), 2 + len(names), len(codebook.outcomes)))  # of who falls, who rises, and the figures
    for group in groups(fitted, coded, progress):
        for s, change in enumerate(changes):
            moves = change.differs(Change(), coded.causes[group.people])
            movers[s] += moves.sum()
            if estimated[s] and moves.any():
                moved = _stacked(group.changes(change), names)[:, moves]
                sums[s] += np.concatenate([[moved[0] <= -noticeable, moved[0] >= noticeable], moved]).sum(1)

    rows, left_out = [], _left_out(answerable(fitted, coded))
    for step, change, held, known, people, totals in zip(steps, changes, holders, estimated, movers, sums, strict=True):
        note = "" if people else "everyone is there already"
        if not known:
            note = f"no estimate: {count(held or 0)} in fitting held this level, and {FEWEST} are needed"
        elif step.verb != "set":
            note = f"the furthest value that {FEWEST} people reached in fitting"
        totals[2:][~np.isin(names, figures(fitted, change))] = np.nan
        means = np.insert(totals, 1, people - totals[0] - totals[1], 0) / (people if known and people else np.nan)
        for outcome, own, assumed in zip(codebook.outcomes, means.T, ruled_out(fitted, change), strict=True):
            notes = "; ".join(filter(None, [note, RULED_OUT * bool(assumed), *left_out]))
            rows.append((step.cause.name, outcome.name, people, *own, step.cause.words_for(step.value), notes))
    numbers = ["decreased", "same", "increased", "mean_among_changed", *map(_averaged, names[1:])]
    schema = {
        "cause": str,
        "outcome": str,
        "people_changed": int,
        **dict.fromkeys(numbers, float),
        "answer": str,
        "note": str,
    }
    values = as_column("value", [step.cause.as_given(step.value) for step in steps for _ in codebook.outcomes])
    table = pl.DataFrame(rows, schema, orient="row").fill_nan(None).insert_column(1, values)
    return table.insert_column(-1, downstream(fitted, propagate))


def _stacked(found: dict[str, Floats], names: list[str]) -> Floats:
    """[figure, person, outcome], with 0 for a cause that this change does not reach."""
    return np.stack([found.get(name, np.zeros_like(found["change"])) for name in names])


def _averaged(name: str) -> str:
    return f"mean_{name.removeprefix('change_')}" if name.startswith("change") else name


def _left_out(known: Bools) -> list[str]:
    if len(known) and not known.any():
        raise InputError(f"There is nobody to average over: every row has a gap, and {NEEDS_COMPLETE}.")
    return [] if known.all() else [f"without {count(int((~known).sum()))}, since {NEEDS_COMPLETE}"]


def _ends(position: int, cause: Variable) -> list[Step]:
    """Where a cause has many levels, its very ends are one person's; so people move as far as FEWEST of them reach."""
    if cause.held:
        return [
            Step(position, cause, "set", level)
            for level in (cause.levels if cause.nominal else cause.levels[:: len(cause.held) - 1])
        ]
    low, high = cause.reach
    return [
        Step(position, cause, "set" if low == cause.low else "at_most", low),
        Step(position, cause, "set" if high == cause.high else "at_least", high),
    ]
