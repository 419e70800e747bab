"""Settling how each of a study's entries is read, from the study, the file's labels and the answers themselves."""

import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

import msgspec
import numpy as np
import polars as pl

from iconet._errors import InputError, count, listing
from iconet._limits import NOMINAL_LEVELS
from iconet._toml import toml_value
from iconet._words import as_number, fold, show
from iconet.reading import Survey, holds_ticks
from iconet.study._advice import codes_of
from iconet.study._amounts import unit_of
from iconet.study._instruments import find_key
from iconet.study._item import Item, answers
from iconet.study._measure import Measure, from_items, listed_items, single, worded
from iconet.study._spec import Cause, Entry, Study
from iconet.study._suspects import gross_outliers, likely_refusals
from iconet.study._thresholds import FEWEST
from iconet.study._vocabulary import STRAY_SHARE, is_no_answer, look_up, order_in, ordered

# More answers than this, with under FEWEST people for each, are free text or ids, which must not end up in a model.
SUSPECT_LEVELS = 60


def measures(
    study: Study, survey: Survey, names: list[str], headings: Mapping[str, str] | None = None
) -> dict[str, Measure]:
    """The measures of these entries. A column that is also an item of a form is read as that form reads it."""
    found: dict[str, Measure] = {}
    scored, listed = dict[str, Item](), dict[str, Item]()
    for entry in study.entries.values():
        with suppress(InputError):  # An entry that is asked for reports its own fault below.
            listed = {fold(item.column): item for item in listed_items(entry).values() if len(entry.items) > 1} | listed
    for name in sorted(names, key=lambda name: not study.entries[name].items):
        entry, heading = study.entries[name], (headings or {}).get(name) or study.heading(name)
        try:
            if entry.items:
                found[name] = _with_file(from_items(name, heading, entry), survey)
                found[name] = _with_options(found[name], entry, survey)
                if len(entry.items) > 1:
                    scored = {survey.find(item.column): item for item in found[name].items} | scored
            else:
                column = survey.find(entry.column or name)
                as_item = scored.get(column) or listed.get(fold(column))
                as_item = None if as_item and as_item.unit else as_item  # A time is better read by its own clock.
                item = _column(entry, entry.column or name, heading, survey, as_item)
                question = column if entry.column and len(column.split()) > 2 else None
                found[name] = single(name, heading, entry, item, entry.label or survey.labels.get(column) or question)
        except InputError as error:
            raise InputError(f"Under {heading}: {error}") from error
        for item in found[name].items:
            if item.range is None and item.numbers is None:
                _stop_at_refusals(item, codes_of(found[name], item, survey), survey, heading)
            _stop_at_labelled_refusals(item, survey, heading, entry)
    return {name: found[name] for name in names}


def _stop_at_refusals(item: Item, codes: pl.Series, survey: Survey, heading: str) -> None:
    if item.unit == "time of day":
        return
    values, counts = np.unique(codes.drop_nulls().to_numpy().astype(float), return_counts=True)
    if len(values) and (suspects := likely_refusals(values, counts) or gross_outliers(values, counts)):
        rest = values[~np.isin(values, suspects)]
        times = dict(zip(values, counts.tolist(), strict=True))
        found = listing(f"{show(code)} ({count(times[code], 'time', 'times')})" for code in suspects)
        raise InputError(
            f"In {survey.source}, column {item.column!r} holds {found} apart from its other answers, which run from "
            f"{show(rest[0])} to {show(rest[-1])}. If that means no answer, put this in a study file:\n\n"
            f"{heading}\nmissing = {toml_value([*item.missing, *suspects])}\n\n"
            f"If they are real answers, write range = {toml_value(values[[0, -1]].tolist())} there instead."
        )


def _stop_at_labelled_refusals(item: Item, survey: Survey, heading: str, entry: Entry) -> None:
    """Codes that the file's own labels call a refusal, unless the study has made them answers."""
    labels = survey.value_labels.get(survey.find(item.column), {})
    for code, word in labels.items() if item.numbers is None and not entry.range and not entry.answers else ():
        if (
            is_no_answer(word)
            and not item.is_gap(code)
            and any(_is_code(value, code) for value in answers(survey, item.column).unique())
        ):
            raise InputError(
                f"In {survey.source}, column {item.column!r} holds {show(code)}, labelled {show(word)}. If that means "
                f"no answer, put this in a study file:\n\n{heading}\nmissing = {toml_value([*item.missing, code])}"
            )


def _is_code(value: object, code: float | str) -> bool:
    return code in (value, as_number(str(value)))


def _with_options(measure: Measure, entry: Entry, survey: Survey) -> Measure:
    """An item with more or fewer answers than codes may be numbered by their places, as its numbers then show."""
    if not entry.instrument or entry.printed_order is not None:
        return measure
    key = find_key(entry.instrument, entry.scale)
    if not any(own.scores for own in key.own_answers):
        return measure
    listed = listed_items(msgspec.structs.replace(entry, printed_order=True))
    placed = {item.column: item.numbers or () for number, item in listed.items() if key.options(number)}
    items = [item for item in measure.items if item.column in placed]
    only_by_place, answered = Counter[float](), 0
    for item in items:
        places = dict(placed[item.column])
        for value, times in answers(survey, item.column).drop_nulls().rename("value").value_counts().rows():
            if (number := as_number(str(value))) is not None and not item.is_gap(value):
                answered += times
                if number in places and item.code(number) not in places.values():
                    only_by_place[number] += times
    # One odd number in many is a slip.
    if len(only_by_place) < 2 and only_by_place.total() <= STRAY_SHARE * answered:
        return measure
    return msgspec.structs.replace(
        measure,
        items=tuple(
            msgspec.structs.replace(item, numbers=placed[item.column]) if item in items else item
            for item in measure.items
        ),
    )


def _with_file(measure: Measure, survey: Survey) -> Measure:
    """Add what the file says of each item. Items in words need no `answers` if the words are a well-known scale."""
    items = [_labelled(item, survey) for item in measure.items]
    if not any(item.words or item.unit for item in items):
        words = _inferred_words(items, survey)
        items = [msgspec.structs.replace(item, words=words) for item in items]
    items = [_with_letters(item, survey) for item in items]
    return msgspec.structs.replace(
        measure, items=tuple(items), others=tuple(_labelled(i, survey) for i in measure.others)
    )


def _labelled(item: Item, survey: Survey) -> Item:
    """A missing code and its label stand for each other, and the file's own missing codes carry over."""
    column = survey.find(item.column)
    labels = survey.value_labels.get(column, {})
    gaps = {code: word for code, word in labels.items() if item.is_gap(code) or item.is_gap(word)}
    missing = dict.fromkeys([*item.missing, *survey.missing.get(column, ()), *gaps, *gaps.values()])
    return msgspec.structs.replace(item, missing=tuple(missing))


def _with_letters(item: Item, survey: Survey) -> Item:
    """Where a file has letters for codes, each stands for its label, and the label for it."""
    words = dict(item.words)
    for letter, label in survey.value_labels.get(survey.find(item.column), {}).items():
        if isinstance(letter, str):
            known = [code for text in (letter, label) if (code := look_up(text, item.words)) is not None]
            words = dict.fromkeys((label, letter), known[0]) | words if known else words
    return msgspec.structs.replace(item, words=words)


def _column(entry: Entry, column: str, heading: str, survey: Survey, as_item: Item | None) -> Item:
    low = entry.range[0] if entry.range else None
    item = Item(column=column, range=entry.range, words=worded(entry, low), missing=entry.missing)
    if entry.range and not all(entry.range[0] <= code <= entry.range[1] for code in item.words.values()):
        raise InputError(f"the `answers` do not fit the range {toml_value(entry.range)}.")
    if as_item:
        in_file = {code: number for number, code in as_item.numbers or ()}
        item = Item(
            column=column,
            range=item.range or ((min(in_file.values()), max(in_file.values())) if in_file else as_item.range),
            whole=as_item.whole,
            words=item.words or {word: in_file.get(code, code) for word, code in as_item.words.items()},
            missing=tuple(dict.fromkeys(item.missing + as_item.missing)),
            self_harm=as_item.self_harm,
        )
    item = _labelled(msgspec.structs.replace(item, self_harm=item.self_harm or bool(entry.self_harm)), survey)
    found = survey.find(column)
    labels = {
        word: code
        for code, word in survey.value_labels.get(found, {}).items()
        if not isinstance(code, str)
        and as_number(word) is None
        and item.code(code) is not None
        and not item.is_gap(code)
    }
    declared = bool(item.words)
    given = _given([item], survey)
    texts = {text: times for text, times in given.items() if as_number(text) is None}
    if not declared and entry.kind != "nominal" and found not in survey.orders and (timed := unit_of(given)):
        is_duration = survey.column(column).dtype == pl.Duration and timed[0] == "time of day"
        return msgspec.structs.replace(item, unit="hours" if is_duration else timed[0], day_starts=timed[1])
    order = {} if declared or entry.kind == "nominal" else _inferred_words([item], survey)
    if declared and not item.range:
        item = msgspec.structs.replace(item, range=(min(item.words.values()), max(item.words.values())))
    item = msgspec.structs.replace(item, words=item.words or order or labels)

    unordered = found in survey.nominal and len(labels) > 2 and not ordered(labels) and not entry.range
    in_words = len(texts) > 1 and not order and not declared and not entry.range and _all_words(item, survey)
    in_words |= bool(texts) and not declared and not entry.range and holds_ticks(answers(survey, column))
    if entry.kind == "nominal" or (entry.kind is None and isinstance(entry, Cause) and (unordered or in_words)):
        item = _nominal(item, entry, survey, heading, texts)
    return _with_letters(item, survey)


def _given(items: list[Item], survey: Survey) -> Counter[str]:
    """How often each answer stands in those of the columns that hold words, less what is declared missing."""
    given = Counter[str]()
    for item in items:
        if not (column := answers(survey, item.column)).dtype.is_numeric():
            counts = column.drop_nulls().rename("text").value_counts().sort("text").rows()
            given.update({str(text): times for text, times in counts if not item.is_gap(text)})
    return given


def _inferred_words(items: list[Item], survey: Survey) -> dict[str, float]:
    """Codes for words whose order is plain, counted from the declared low end. They must span the declared range."""
    first, ends = items[0], items[0].range
    listed = survey.orders.get(survey.find(first.column), [])
    listed = [word for word in listed if not is_no_answer(word) and not first.is_gap(word)]
    labels = survey.value_labels.get(survey.find(first.column), {})
    given = {labels.get(text, text): times for text, times in _given(items, survey).items()}
    for keep_holes in (False, True):
        order = {word: float(step) for step, word in enumerate(listed)} or order_in(given, keep_holes)
        if not order or not ends:
            return order or {}
        low, high = min(order.values()), max(order.values())
        if high - low == ends[1] - ends[0]:
            return {word: code - low + ends[0] for word, code in order.items()}
    return {}


def _all_words(item: Item, survey: Survey) -> bool:
    """A column with a few words among its numbers is one of numbers with strays, and no nominal one."""
    column = answers(survey, item.column).drop_nulls().cast(pl.String)
    return 2 * column.str.contains(r"^\s*[-+]?[\d.,]+\s*\S{0,3}$").sum() < len(column)


def _nominal(item: Item, entry: Entry, survey: Survey, heading: str, texts: dict[str, int]) -> Item:
    """Levels are numbered from 0: the file's codes in their order, and then words without a code, sorted."""
    seen = [as_number(str(value)) for value in answers(survey, item.column).drop_nulls().unique()]
    held = {code for code in seen if code is not None and (own := item.code(code)) is not None and not math.isnan(own)}
    codes = sorted(held | {*item.words.values()})
    if codes and not item.range and not item.words and not texts:
        coded = answers(survey, item.column).cast(pl.String).cast(pl.Float64, strict=False)
        _stop_at_refusals(item, coded.filter(coded.is_in(codes)), survey, heading)
    numbers = {code: float(level) for level, code in enumerate(codes)}
    words = {word: numbers[code] for word, code in item.words.items()}
    # Of spellings that differ only in letter case or spacing, the commonest stands for all.
    spellings = {fold(text): text.strip() for text in sorted(texts, key=texts.__getitem__)}
    new = [] if entry.answers else [text for _, text in sorted(spellings.items()) if look_up(text, words) is None]
    most = min(max(SUSPECT_LEVELS, survey.size // FEWEST), NOMINAL_LEVELS.most)
    NOMINAL_LEVELS._replace(most=most).check(len(numbers) + len(new), f"column {item.column!r} has")
    words |= {text: float(len(numbers) + level) for level, text in enumerate(new)}
    if not held and isinstance(entry.answers, tuple):  # The codes only number a list of words, and mean nothing.
        numbers = {}
    return Item(column=item.column, words=words, numbers=tuple(numbers.items()), missing=item.missing)
