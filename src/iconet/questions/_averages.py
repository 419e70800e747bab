"""Answers across people."""

import numpy as np
import polars as pl

from iconet._errors import InputError, count
from iconet.fitting import Fitted
from iconet.methods import Progress
from iconet.questions._change import Change, Step
from iconet.questions._counterfactual import groups
from iconet.questions._grouping import as_column
from iconet.study import FEWEST, Coded, Variable

NOTICEABLE = 0.01  # The share of an outcome's range from which `population` counts a change, as the paper does.


def effect(
    fitted: Fitted, coded: Coded, change: Change, versus: Change, by: pl.Series | None, progress: Progress
) -> pl.DataFrame:
    """The mean of `change` less that of `versus`, over everyone in each group."""
    codebook = fitted.codebook
    moved = np.empty((2, *coded.observed.shape))
    for group in groups(fitted, coded, progress):
        moved[:, group.people] = np.subtract(group.changes(change), group.changes(versus) if versus.steps else 0)
    people = pl.DataFrame({"changed": change.differs(versus, coded.causes)}).with_columns(
        group=pl.lit("all" if by is None else by)
    )
    means = {"mean_change": moved[0]}
    if codebook.splits:
        means |= {"mean_arithmetic": moved[1], "mean_modelled": moved[0] - moved[1]}
    cautions = pl.lit("; ".join(change.cautions() + versus.cautions())).alias("note")
    return pl.concat(
        people.with_columns(**{name: values[:, k] for name, values in means.items()})
        .group_by("group")
        .agg(
            pl.len().cast(pl.Int64).alias("people"),
            pl.col("changed").sum().cast(pl.Int64).alias("people_changed"),
            pl.col(*means).mean(),
        )
        .sort("group", nulls_last=True)
        .select(pl.lit(outcome.name).alias("outcome"), pl.all(), cautions)
        for k, outcome in enumerate(codebook.outcomes)
    )


def population(fitted: Fitted, coded: Coded, progress: Progress) -> pl.DataFrame:
    """The paper's section 5.2: everyone who is not there already moves to each end of each changeable cause."""
    codebook = fitted.codebook
    steps = [step for j, cause in enumerate(codebook.causes) if not cause.fixed for step in _ends(j, cause)]
    if not steps:
        raise InputError("Every cause in this model is only adjusted for (`fixed`), so none can be changed.")
    noticeable = NOTICEABLE * np.array([outcome.span for outcome in codebook.outcomes])
    holders = [step.cause.holders(step.value) for step in steps]
    estimated = np.array([held is None or held >= FEWEST for held in holders])
    movers = np.zeros(len(steps), int)
    sums = np.zeros((len(steps), 3, len(codebook.outcomes)))  # of the people who fall, those who rise, and the changes
    for group in groups(fitted, coded, progress):
        for s, step in enumerate(steps):
            change = Change((step,))
            moves = change.differs(Change(), coded.causes[group.people])
            movers[s] += moves.sum()
            if estimated[s] and moves.any():
                moved = group.changes(change)[0][moves]
                sums[s] += np.stack([moved <= -noticeable, moved >= noticeable, moved]).sum(1)

    rows = []
    for step, held, known, people, (fell, rose, total) in zip(steps, holders, estimated, movers, sums, strict=True):
        note = "" if people else "everyone is there already"
        if not known:
            note = f"no estimate: {count(held or 0)} in fitting held this level, and {FEWEST} are needed"
        elif step.verb != "set":
            note = f"the furthest value that {FEWEST} people reached in fitting"
        for k, outcome in enumerate(codebook.outcomes):
            figures = np.array([fell[k], people - fell[k] - rose[k], rose[k], total[k]]) / (
                people if known and people else np.nan
            )
            rows.append((step.cause.name, outcome.name, people, *figures, step.cause.words_for(step.value), note))
    figure_names = dict.fromkeys(["decreased", "same", "increased", "mean_among_changed"], pl.Float64)
    schema = {
        "cause": pl.String,
        "outcome": pl.String,
        "people_changed": pl.Int64,
        **figure_names,
        "answer": pl.String,
        "note": pl.String,
    }
    values = as_column("value", [step.cause.as_given(step.value) for step in steps for _ in codebook.outcomes])
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None).insert_column(1, values)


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
