"""What to say of values that are neither answers nor declared missing. Only a refusal is ever called one."""

import difflib
import re

import polars as pl

from iconet._errors import count, listing
from iconet._toml import toml_value
from iconet._words import as_number, fold, show
from iconet.reading import GAP_MARKS, Survey, holds_ticks
from iconet.study._amounts import amount_of
from iconet.study._instruments import find_key, find_scales
from iconet.study._item import Item, UnknownAnswerError, answers
from iconet.study._measure import Measure
from iconet.study._suspects import refusals_among
from iconet.study._vocabulary import is_no_answer, ordered

_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[!?]")


def codes_of(measure: Measure, item: Item, survey: Survey) -> pl.Series:
    """The codes of one of the measure's items, or an error with advice."""
    try:
        return item.read(survey, measure.heading)
    except UnknownAnswerError:
        raise _on_unknown(measure, item, survey) from None


def _on_unknown(measure: Measure, item: Item, survey: Survey) -> UnknownAnswerError:
    counts = answers(survey, item.column).drop_nulls().rename("value").value_counts()
    rows = counts.sort("count", "value", descending=[True, False]).rows()
    unknown = {value: times for value, times in rows if item.code(value) is None}
    found = listing((f"{show(value)} ({count(times, 'time', 'times')})" for value, times in unknown.items()), 5)
    problem = f"In {survey.source}, column {item.column!r} holds {found}, but its answers are {_expected(item)}."

    numbers = _numbers_in(measure, item, survey)
    codes = [*dict(item.numbers or ())] or item.range or ((0, 24) if item.unit == "time of day" else ())
    refused = refusals_among(numbers, min(codes), max(codes)) if codes else []
    labels = survey.value_labels.get(survey.find(item.column), {})

    def is_refusal(value: object) -> bool:
        number = as_number(str(value))
        if words := labels.get(str(value) if number is None else number):
            return is_no_answer(words)
        return (
            number in refused
            or is_no_answer(str(value))
            or value in GAP_MARKS
            or bool(_FORMULA_ERROR.fullmatch(str(value)))
        )

    refusals, real = ([value for value in unknown if is_refusal(value) == wanted] for wanted in (True, False))
    advice = []
    if real and measure.instrument == "BDI" and _has_seven_answers(measure, item):
        advice.append(
            f'If this is the second edition, with seven answers, write instrument = "BDI-II" under {measure.heading}.'
        )
    elif real:
        words = [value for value in real if isinstance(value, str) and as_number(value) is None]
        used = sorted({*numbers} - {*refused})
        advice.append(_for_words(measure, item, words, survey) if words else _for_numbers(measure, item, used))
    if refusals:
        advice.append(
            f"If {listing(map(show, refusals), 5) if real else 'that'} means no answer, write "
            f"missing = {toml_value([*item.missing, *refusals])} under {measure.heading}."
        )
    return UnknownAnswerError(" ".join([problem, *advice]))


def numberings(measure: Measure, first: float) -> str:
    """How to say that an instrument's answers are numbered from `first`, in each direction that is in use."""
    key, last = next(iter(find_scales(measure.instrument or "").values())), measure.graded[-1]
    if not key.highest_first or not last.range:
        return f"add codes_from = {show(first)}"
    if key.is_printed_both_ways:
        return (
            f"add codes_from = {show(first)}, with printed_order = true if the answers are numbered down the "
            "page or printed_order = false if by their scores"
        )
    codes = [first + step for step in range(int(last.range[1] - last.range[0]) + 1)]
    lowest, highest = (show(next(word for word, code in last.words.items() if code == end)) for end in last.range)
    return (
        f"add codes = {toml_value(codes)} if {show(first)} is {lowest}, or codes = {toml_value(codes[::-1])} if it is "
        f"{highest}"
    )


def _expected(item: Item) -> str:
    expected = [show(each) for each in (*sorted(dict(item.numbers or ())), *item.words)]
    if item.numbers is None:
        span = f" from {show(item.range[0])} to {show(item.range[1])}" if item.range else ""
        kind = {"time of day": "times such as 23:30", None: "whole numbers" if item.whole else "numbers"}
        expected.insert(0, f"{kind.get(item.unit, item.unit)}{span}")
    return listing(expected, 8)


def _numbers_in(measure: Measure, own: Item, survey: Survey) -> list[float]:
    """Those in any of its columns, less what is declared missing."""
    items = (item for item in measure.graded or measure.items if survey.lookup(item.column))
    items = (item for item in items if item == own or not _has_seven_answers(measure, item))
    values = {
        value
        for item in items
        for value in answers(survey, item.column).drop_nulls().unique()
        if not item.is_gap(value)
    }
    return sorted({number for value in values if (number := as_number(str(value))) is not None})


def _for_numbers(measure: Measure, item: Item, used: list[float]) -> str:
    if not item.range or not used or item.unit:
        return "Correct the file." if item.numbers is None else "Correct the file, or add it to the study's `answers`."
    (low, high), where = item.range, f"under {measure.heading}"
    if _has_seven_answers(measure, item) and len(item.numbers or ()) < 7:
        return f"Correct the file or, if it numbers all this item's answers, add printed_order = true {where}."
    if item.numbers is not None:
        return f"Correct the file, or the `codes` or `codes_from` {where}."
    if not measure.instrument or len(measure.items) == 1:
        if measure.instrument and measure.is_column:
            return f"Correct the file or, if the score is on another scale, take out `instrument` {where}."
        if item.whole:
            return "Correct the file."
        wider = toml_value([min(low, used[0]), max(high, used[-1])])
        return f"Correct the file or, if they are real answers, write range = {wider} {where}."
    if any(number % 1 for number in used):
        return f'Correct the file or, if gaps were filled with means, add kind = "continuous" {where}.'
    first = 1 - low
    if low in (0, 1) and first <= used[0] and used[-1] <= first + high - low:
        return f"If its codes count from {show(first)}, {numberings(measure, first)} {where}."
    if len(used) == high - low + 1:
        return f"If those are its codes from the lowest answer up, add codes = {toml_value(used)} {where}."
    return f"Correct the file, or give the number of each answer as `codes` {where}."


def _has_seven_answers(measure: Measure, item: Item) -> bool:
    """As two items of Beck's depression inventory have in its second edition."""
    is_beck = measure.instrument in ("BDI", "BDI-II") and len(measure.items) > 1
    return is_beck and item in measure.items and bool(find_key("BDI-II", None).options(measure.items.index(item) + 1))


def _for_words(measure: Measure, item: Item, words: list[str], survey: Survey) -> str:
    where = f"under {measure.heading}"
    if item.words:
        known = {fold(word): code for word, code in item.words.items()}
        nearest = {word: difflib.get_close_matches(fold(word), known, 1, 0.75) for word in words[:5]}
        meant = {word: known[own[0]] for word, own in nearest.items() if own}
        if len(meant) == len(words) and not measure.nominal:
            table = meant if measure.instrument and len(measure.items) > 1 else item.words | meant
            return f"Correct the file or, if these are their codes, write answers = {toml_value(table)} {where}."
        return f"Correct the file, or give each such answer its code in `answers` {where}."
    column = answers(survey, item.column).drop_nulls()
    if holds_ticks(column):
        return "Ticked options have no order, so they can only be a nominal cause. Otherwise correct the file."
    if 2 * column.is_in(words).sum() <= len(column):
        return "Correct the file."
    if all((amount := amount_of(word)) and amount.kind == "number" and not amount.is_band for word in words):
        return "Take the unit off the numbers in the file."
    order = ordered(words)
    why = "" if order else "Nothing shows the order of these words, and a score or an outcome needs one. "
    listed = toml_value([*(order or sorted(words))][:12])
    return f"{why}If they have an order, list them lowest first {where}, as in answers = {listed}."
