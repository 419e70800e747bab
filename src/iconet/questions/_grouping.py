"""The groups that `effect` compares."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from iconet._arrays import Ints
from iconet._errors import InputError
from iconet._limits import GROUPS
from iconet._words import show
from iconet._work import unwatched
from iconet.fitting import Fitted
from iconet.questions._people import factor
from iconet.reading import whole_if_possible
from iconet.study import Coded, Cohort, Scorer


class Grouping(NamedTuple):
    values: pl.Series  # [person]
    cause: int | None = None  # its position, if the groups are a cause's answers
    outside: bool = False  # whether they come from a column that is not in the model
    words: Mapping[Any, str] = {}  # for the values that are codes

    def numbered(self) -> tuple[pl.Series, Ints]:
        """The groups in order, and each person's."""
        labels = self.values.unique().sort(nulls_last=True).rename("group")
        GROUPS.check(len(labels), "`by` makes")
        return labels, self.values.rank("dense").fill_null(len(labels)).to_numpy().astype(np.int16) - 1


def grouping(name: str, fitted: Fitted, cohort: Cohort) -> Grouping:
    """A cause or an outcome is read as the study says, so its missing codes form no group."""
    codebook, survey = fitted.codebook, cohort.survey
    variables = codebook.causes + codebook.outcomes
    if (position := codebook.find(name, variables)) is None:
        if name == "factor" and name not in survey.columns:
            return Grouping(pl.concat([factor_bands(fitted, coded) for coded in cohort]))
        words = survey.value_labels.get(survey.find(name), {})
        return Grouping(whole_if_possible(survey.column(name)), outside=True, words=words)
    variable = variables[position]
    values = pl.concat([Scorer(part)(variable.measure).scores for part in survey.parts()])
    GROUPS.check(len(levels := values.drop_nulls().unique().sort()), "`by` makes")
    items = variable.measure.items
    in_words = len(items) == 1 and not survey.column(items[0].column).dtype.is_numeric()
    names = as_column("", [(in_words and variable.words_for(level)) or variable.as_given(level) for level in levels])
    words = {code: word for code, level in zip(names, levels, strict=True) if (word := variable.words_for(level))}
    values = values.replace_strict(levels, names, default=None) if len(levels) else values
    return Grouping(values, position if position < len(codebook.causes) else None, words={} if in_words else words)


def factor_bands(fitted: Fitted, coded: Coded) -> pl.Series:
    """Thirds of the scale of percentiles. Few scores leave most people near its middle."""
    if not fitted.estimator.factor_width:
        raise InputError(f"This model has no factor to group by: {fitted.codebook.why_no_factor}.")
    percentiles = factor(fitted, coded, 0.5, unwatched).table["percentile"]
    bands = ["low factor", "middle factor", "high factor"]
    return pl.Series(bands, dtype=pl.Enum(bands)).gather((percentiles * 3 // 100).clip(0, 2).cast(pl.UInt32))


def as_column(name: str, values: list[float | str]) -> pl.Series:
    """Numbers if all are, and else text."""
    if any(isinstance(value, str) for value in values):
        return pl.Series(name, [value if isinstance(value, str) else show(value) for value in values])
    return whole_if_possible(pl.Series(name, values, pl.Float64))
