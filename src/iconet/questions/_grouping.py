"""The groups that `effect` compares."""

from typing import NamedTuple

import numpy as np
import polars as pl

from iconet._errors import InputError
from iconet._words import show
from iconet._work import unwatched
from iconet.fitting import Fitted
from iconet.questions._people import factor
from iconet.reading import Survey, whole_if_possible
from iconet.study import Coded


class Grouping(NamedTuple):
    values: pl.Series  # [person]
    cause: int | None = None  # its position, if the groups are a cause's answers
    outside: bool = False  # whether they come from a column that is not in the model


def grouping(name: str, fitted: Fitted, coded: Coded, survey: Survey) -> Grouping:
    """A cause or an outcome is read as the study says, so its missing codes form no group."""
    codebook = fitted.codebook
    variables = codebook.causes + codebook.outcomes
    if (position := codebook.find(name, variables)) is None:
        if name == "factor" and name not in survey.table:
            return Grouping(factor_bands(fitted, coded))
        return Grouping(whole_if_possible(survey.column(name)), outside=True)
    variable, values = (
        variables[position],
        pl.Series(np.hstack([coded.causes, coded.observed])[:, position], nan_to_null=True),
    )
    levels = values.drop_nulls().unique().sort()
    in_words = (
        len(variable.measure.items) == 1 and not survey.column(variable.measure.items[0].column).dtype.is_numeric()
    )
    names = [(in_words and variable.words_for(level)) or variable.as_given(level) for level in levels]
    values = values.replace_strict(levels, as_column("", names), default=None) if len(levels) else values
    return Grouping(values, position if position < len(codebook.causes) else None)


def factor_bands(fitted: Fitted, coded: Coded) -> pl.Series:
    """Thirds of the scale of percentiles. Few scores leave most people near its middle."""
    if not fitted.method.factor_width:
        raise InputError(f"This model has no factor to group by: {fitted.codebook.why_no_factor}.")
    percentiles = factor(fitted, coded, 0.5, unwatched)["percentile"]
    bands = ["low factor", "middle factor", "high factor"]
    return pl.Series(bands, dtype=pl.Enum(bands)).gather((percentiles * 3 // 100).clip(0, 2).cast(pl.UInt32))


def as_column(name: str, values: list[float | str]) -> pl.Series:
    """Numbers if all are, and else text."""
    if any(isinstance(value, str) for value in values):
        return pl.Series(name, [value if isinstance(value, str) else show(value) for value in values])
    return whole_if_possible(pl.Series(name, values, pl.Float64))
