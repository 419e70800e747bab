"""The groups that `effect` compares."""

import numpy as np
import polars as pl

from iconet._words import show
from iconet.reading import Survey, whole_if_possible
from iconet.study import Codebook, Coded


def groups_by(name: str, codebook: Codebook, coded: Coded, survey: Survey) -> pl.Series:
    """Each person's group. A cause or an outcome is read as the study says, so its missing codes form no group."""
    variables = codebook.causes + codebook.outcomes
    if (position := codebook.find(name, variables)) is None:
        return whole_if_possible(survey.column(name))
    variable, values = (
        variables[position],
        pl.Series(np.hstack([coded.causes, coded.observed])[:, position], nan_to_null=True),
    )
    levels = values.drop_nulls().unique().sort()
    in_words = (
        len(variable.measure.items) == 1 and not survey.column(variable.measure.items[0].column).dtype.is_numeric()
    )
    names = [(in_words and variable.words_for(level)) or variable.as_given(level) for level in levels]
    return values.replace_strict(levels, as_column("", names), default=None) if len(levels) else values


def as_column(name: str, values: list[float | str]) -> pl.Series:
    """Numbers if all are, and else text."""
    if any(isinstance(value, str) for value in values):
        return pl.Series(name, [value if isinstance(value, str) else show(value) for value in values])
    return whole_if_possible(pl.Series(name, values, pl.Float64))
