"""One person as they are typed into a form: each cause, and each outcome as its total or as its items."""

import math
from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from iconet._errors import InputError, suggest
from iconet._words import show
from iconet.reading import Survey
from iconet.study._codebook import Codebook, Coded
from iconet.study._item import POOLED, Item
from iconet.study._scores import Scored, Scorer
from iconet.study._variable import Variable


class Answers(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Numbers on the model's scales, or an answer's words. What is left out, empty or null is a gap."""

    values: dict[str, float | str | None] = {}  # of causes, and outcomes' totals
    items: dict[str, float | str | None] = {}  # by column, in the instrument's standard codes
    # With waves:
    time: float | str | None = None  # as the data give it, with commas between a list's cells
    earlier: list["Answers"] = []  # visits, earliest first

    @classmethod
    def read(cls, codebook: Codebook, row: Survey) -> "Answers":
        """Those of the one person in a survey."""
        scorer, answers = Scorer(row), cls()
        for variable in codebook.causes + codebook.outcomes:
            scored = scorer(variable.measure)
            if variable in codebook.causes or variable.measure.is_column:
                value = scored.scores[0]
                answers.values[variable.name] = value if value is None else variable.as_given(float(value))
                if variable.measure.pooled(scored.codes)[0]:
                    answers.values[variable.name] = POOLED
            for item, codes in zip(variable.measure.items + variable.measure.others, scored.codes, strict=True):
                if item.column in asked_items(codebook):
                    answers.items[item.column] = codes[0]
        return answers

    def coded(self, codebook: Codebook) -> Coded:
        variables, items = codebook.causes + codebook.outcomes, asked_items(codebook)
        for given, known in ((self.values, [each.name for each in variables]), (self.items, items)):
            for name in given.keys() - known:
                raise InputError(f"{name!r} is not in this model. {suggest(name, known)}")
        codes = {column: _code(item, self.items.get(column)) for column, item in items.items()}
        scored = {each.name: self._scored(each, codes, each in codebook.outcomes) for each in variables}
        coded = codebook.arrays(nobody := Survey(pl.DataFrame({" ": [0]})), scored)
        if rest := codebook.without_overlap:
            rests = {
                each.name: Answers()._scored(each, codes, True)
                for each in rest.outcomes
                if each not in codebook.outcomes
            }
            coded = replace(coded, without_overlap=rest.arrays(nobody, scored | rests))
        for k, outcome in enumerate(codebook.outcomes):
            if (split := codebook.splits.get(outcome.name)) and np.isnan(coded.modelled[0, k]):
                parts = (slope * scored[name].scores.to_numpy()[0] for name, slope in split.slopes.items())
                coded.modelled[0, k] = coded.observed[0, k] - split.constant - sum(parts)
        return coded

    def _scored(self, variable: Variable, codes: dict[str, float | None], from_items: bool) -> Scored:
        measure, given = variable.measure, self.values.get(variable.name)
        columns = [pl.Series([codes.get(item.column)], dtype=pl.Float64) for item in measure.items + measure.others]
        score, gaps = measure.score(columns := measure.implied(columns))
        if given in (None, ""):
            return Scored(columns, score if from_items or measure.is_column else score.clear(1), gaps)
        if measure.pool and (given == POOLED or measure.items[0].may_be_pooled(given)):
            columns = [pl.Series([measure.pool.code])]
            return Scored(columns, *measure.score(columns))
        value = _value(variable, given)
        if measure.is_column:
            columns[0] = pl.Series([value])
        if from_items and gaps[0] == 0 and score[0] is not None and not math.isclose(score[0], value, abs_tol=0.01):
            raise InputError(
                f"The items of {variable.name} give {score[0]:g}, but its total is {value:g}. Clear one of them."
            )
        return Scored(columns, pl.Series([value]), gaps * 0)


def asked_items(codebook: Codebook) -> dict[str, Item]:
    """The items of the outcomes that have several, and any other on self-harm."""
    return {
        item.column: item
        for variable in codebook.outcomes + codebook.causes
        for item in variable.measure.items + variable.measure.others
        if not variable.measure.is_column and (item.self_harm or variable in codebook.outcomes)
    }


def _code(item: Item, given: float | str | None) -> float | None:
    if given in (None, ""):
        return None
    code = Item(
        column=item.column, range=item.range, whole=item.whole and not item.unit, words=item.words, unit=item.unit
    ).code(given)
    if code is None:
        raise InputError(f"The item {item.column} cannot be {show(given)}.")
    return None if math.isnan(code) else code


def _value(variable: Variable, given: float | str) -> float:
    """A prorated score lies between the levels, and a new person may lie past an end that was only inferred."""
    first = variable.measure.items[0]
    reader = first if first.unit and not variable.measure.components else Item(column=variable.name)
    number = None if variable.nominal else reader.code(given)
    between = (
        len(variable.measure.items) > 1 and number is not None and variable.scale.low <= number <= variable.scale.high
    )
    near = (
        number is not None
        and not variable.declared
        and not variable.held
        and variable.reach[0] - variable.span <= number <= variable.reach[1] + variable.span
    )
    return number if number is not None and (between or near) else variable.value_of(given)
