"""Stopping where the answers clearly contradict how the study says that a scale is coded."""

import math

import numpy as np
import polars as pl

from iconet._errors import InputError, listing
from iconet._toml import toml_value
from iconet._words import show
from iconet.reading import Survey
from iconet.study._item import answers, extremes
from iconet.study._measure import Measure
from iconet.study._spec import Entry
from iconet.study._vocabulary import look_up

ENOUGH = 15  # People. Among fewer, an answer that nobody gave proves nothing.
SAMPLE = 5000  # People, spread through the file, on whom correlations are taken.
# An item runs against its scale if it correlates below this with the rest, and this many standard errors below 0.
AGAINST, SURE = -0.25, 3.5


def check_coding(measure: Measure, entry: Entry, codes: list[pl.Series], survey: Survey) -> None:
    if not entry.check_coding or len(measure.items) < 2:
        return
    keyed = measure.keyed(codes).gather_every(max(1, len(codes[0]) // SAMPLE)).cast(pl.Float64).to_numpy()
    for problem in (_labels(measure, survey), _range(measure, entry, codes, survey), _direction(measure, keyed)):
        if problem:
            raise InputError(
                f"In {survey.source}, {problem} under {measure.heading}. If the study is right as it is, add "
                "check_coding = false there."
            )


def _labels(measure: Measure, survey: Survey) -> str | None:
    for item in measure.items:
        for number, word in survey.value_labels.get(survey.find(item.column), {}).items():
            meant = look_up(word, item.words)
            if meant is not None and item.code(number) != meant:
                return (
                    f"column {item.column!r} labels {show(number)} as {show(word)}, whose standard code is "
                    f"{show(meant)}. Declare the file's codes with `codes_from`, `codes` or `already_reversed`"
                )
    return None


def _range(measure: Measure, entry: Entry, codes: list[pl.Series], survey: Survey) -> str | None:
    own, ends = codes[: len(measure.items)], measure.items[0].range
    if ends is None or min(len(column) - column.null_count() for column in own) < ENOUGH:
        return None
    highest = math.inf if entry.instrument else max(extremes(column)[1] for column in own)
    if len(own) > 2 and ends[1] % len(own) == 0 and 0 < highest <= ends[1] / len(own):
        return (
            f"no answer to an item of {measure.name} is above {show(highest)}, so {show(ends[1])} looks like the top "
            f"of the sum. `range` is each item's: write range = {toml_value([end / len(own) for end in ends])}"
        )
    numeric = all(answers(survey, item.column).dtype.is_numeric() for item in measure.items)
    undeclared = entry.instrument and numeric and entry.codes_from is None and not entry.codes
    if undeclared and ends[0] == 0 and all(extremes(column)[0] > 0 for column in own):
        return (
            f"no item of {measure.name} is ever 0, so its codes may count from 0 or from 1. Say which with "
            "codes_from = 0 or codes_from = 1"
        )
    return None


def _direction(measure: Measure, keyed: np.ndarray) -> str | None:
    """Each item against the mean of the other items that are not reversed."""
    plain = np.array([not item.reverse for item in measure.items])
    seen, filled, against = ~np.isnan(keyed), np.nan_to_num(keyed), {}
    total, answered = filled[:, plain].sum(1), seen[:, plain].sum(1)
    for i in range(len(plain)):
        others = answered - seen[:, i] if plain[i] else answered
        their_total = total - filled[:, i] if plain[i] else total
        both = seen[:, i] & (others > 0)
        own, rest = filled[both, i], their_total[both] / others[both]
        if both.sum() >= ENOUGH and own.std() > 0 and rest.std() > 1e-9:
            correlation = np.corrcoef(own, rest)[0, 1]
            if correlation < min(AGAINST, -np.tanh(SURE / np.sqrt(both.sum() - 3))):
                against[i] = correlation
    if not against:
        return None
    found = listing(f"{measure.items[i].column} (r = {correlation:.2f})" for i, correlation in against.items())
    reversed_ones = [measure.items[i] for i in against if not plain[i]]
    if not reversed_ones:
        advice = "Check the order of `items`, or list what is worded the other way under `reverse`"
    elif any(item.numbers and item.numbers[0][1] > item.numbers[-1][1] for item in reversed_ones):
        advice = "The file seems not to have reversed them: take out `already_reversed`"
    else:
        advice = "The file seems to have reversed them already: add already_reversed = true"
    return f"once scored, these items run against the rest of {measure.name}: {found}. {advice}"
