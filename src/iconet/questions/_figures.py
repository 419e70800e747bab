"""The figures that a change gives for each person, and their columns."""

from typing import NamedTuple

import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet.fitting import Fitted
from iconet.model import Causes
from iconet.questions._change import Change
from iconet.questions._prediction import Counterfactuals


class Figure(NamedTuple):
    column: str  # in a person's answer
    mean_column: str  # in an average
    cause: int | None = None  # the cause downstream, if this is how far one moves


NOTICEABLE = 0.01  # The share of an outcome's range from which a change counts, as in the paper.

CHANGE = Figure("change", "mean_change")
ARITHMETIC = Figure("change_arithmetic", "mean_arithmetic")
MODELLED = Figure("change_modelled", "mean_modelled")
WITHOUT_OVERLAP = Figure("change_without_overlap", "mean_without_overlap")


class Action(NamedTuple):
    """What a change does to a group."""

    after: Causes
    changes: Floats  # in each score: [person, imputation, outcome, scenario]
    means: dict[Figure, Floats]  # [person, outcome]


def act(people: Counterfactuals, change: Change) -> Action:
    group, after = people.group, people.edges.after(change)
    changes = people.changes(after)
    total, arithmetic = group.mean(changes.total), group.mean(changes.arithmetic)
    means = {CHANGE: total, ARITHMETIC: arithmetic, MODELLED: total - arithmetic}
    if rest := people.without_overlap:
        overlaps = group.fitted.codebook.overlaps
        means[WITHOUT_OVERLAP] = np.where(overlaps, rest.group.mean(rest.changes(after).total), np.nan)
    for j in after.drawn:
        distance = group.mean(group.imputations.by_person(people.edges.distance(after, j)[:, None]))
        means[moved(group.fitted, j)] = np.broadcast_to(distance, total.shape)
    return Action(after, changes.total, means)


def further_figures(fitted: Fitted, *changes: Change) -> list[Figure]:
    """Beside the change in each score: its parts, and how far each cause downstream moves."""
    figures = [ARITHMETIC, MODELLED] if fitted.codebook.splits else []
    if fitted.codebook.without_overlap:
        figures.append(WITHOUT_OVERLAP)
    followers = {child.position for change in changes for child in change.followers(fitted.children)}
    return figures + [moved(fitted, j) for j in sorted(followers)]


def moved_columns(fitted: Fitted, figures: list[Figure]) -> dict[str, str]:
    """For each cause downstream among the figures, its column."""
    return {fitted.codebook.causes[each.cause].name: each.column for each in figures if each.cause is not None}


def downstream(fitted: Fitted, propagate: bool) -> pl.Expr:
    """The column that says whether an answer is a total effect or a direct one."""
    return pl.lit("follows" if propagate and fitted.children else "held fixed").alias("downstream")


def moved(fitted: Fitted, cause: int) -> Figure:
    column = f"moved_{fitted.codebook.causes[cause].name}"
    return Figure(column, column, cause)
