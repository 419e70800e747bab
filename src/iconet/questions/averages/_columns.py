"""A column that a question names, whether or not the model has it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._errors import InputError
from iconet._words import show
from iconet.reading import whole_if_possible
from iconet.study import Cohort, Scorer, Variable


class Column(NamedTuple):
    name: str
    values: pl.Series  # [person]
    variable: Variable | None  # if it is a cause or an outcome
    #: The positions of the causes that it is, or is an item of; and whether the same holds for an outcome.
    causes: frozenset[int]
    is_of_an_outcome: bool

    @classmethod
    def named(cls, name: str, cohort: Cohort) -> Self:
        """A cause or an outcome is read as the study says, so its missing codes are gaps."""
        codebook, survey = cohort.codebook, cohort.survey
        variables = codebook.causes + codebook.outcomes
        if (position := codebook.find(name, variables)) is not None:
            variable, count = variables[position], len(codebook.causes)
            values = pl.concat([Scorer(part)(variable.measure).scores for part in survey.parts()])
            return cls(name, values, variable, frozenset({position} & {*range(count)}), position >= count)
        found = survey.find(name)

        def holds(each: Variable) -> bool:
            return any(survey.lookup(item.column) == found for item in each.measure.items)

        causes = frozenset(j for j, cause in enumerate(codebook.causes) if holds(cause))
        values = whole_if_possible(survey.column(name))
        return cls(name, values, None, causes, not causes and any(map(holds, codebook.outcomes)))

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.is_numeric() and not (self.variable and self.variable.nominal)

    def numbers(self, wanted_by: str) -> Floats:
        if not self.is_numeric:
            raise InputError(f"{wanted_by} needs numbers that have an order, and {self.name!r} holds none.")
        return self.values.cast(pl.Float64).fill_null(np.nan).to_numpy()

    def as_given(self, cohort: Cohort) -> tuple[pl.Series, Mapping[Any, str]]:
        """The answers as the file has them and, for those that are codes, their words."""
        survey, variable = cohort.survey, self.variable
        if variable is None:
            return self.values, survey.value_labels.get(survey.find(self.name), {})
        items, levels = variable.measure.items, self.values.drop_nulls().unique().sort()
        in_words = len(items) == 1 and not survey.column(items[0].column).dtype.is_numeric()
        names = as_column("", [(in_words and variable.words_for(at)) or variable.as_given(at) for at in levels])
        words = {code: word for code, at in zip(names, levels, strict=True) if (word := variable.words_for(at))}
        values = self.values.replace_strict(levels, names, default=None) if len(levels) else self.values
        return values, {} if in_words else words


def as_column(name: str, values: list[float | str]) -> pl.Series:
    """Numbers if all are, and else text."""
    if any(isinstance(value, str) for value in values):
        return pl.Series(name, [value if isinstance(value, str) else show(value) for value in values])
    return whole_if_possible(pl.Series(name, values, pl.Float64))
