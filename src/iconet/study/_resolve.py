"""Settling how each of a study's entries is read, from the study, the file's labels and the answers themselves."""

import math

import msgspec
import numpy as np
import polars as pl

from iconet._errors import InputError, count, listing
from iconet._toml import toml_value
from iconet._words import as_number, fold, show
from iconet.reading import Survey
from iconet.study._item import Item, answers
from iconet.study._measure import Measure, from_items, single, worded
from iconet.study._spec import Entry, Study
from iconet.study._suspects import likely_refusals, wild
from iconet.study._vocabulary import is_no_answer, look_up, ordered

MOST_LEVELS = 60  # Of a nominal cause. More means free text or an id, which must not end up in a model.


def measures(study: Study, survey: Survey, names: list[str]) -> dict[str, Measure]:
    """The measures of these entries. A column that is also an item of a score is read as that score reads it."""
    found = {}
    for name in sorted(names, key=lambda name: not study.entries[name].items):
        entry, heading = study.entries[name], study.heading(name)
        try:
            if entry.items:
                found[name] = _with_file(from_items(name, heading, entry), survey)
            else:
                column = survey.find(entry.column or name)
                scored = (
                    i for m in found.values() if len(m.items) > 1 for i in m.items if survey.find(i.column) == column
                )
                item = _column(entry, entry.column or name, heading, survey, next(scored, None))
                found[name] = single(name, heading, entry, item, entry.label or survey.labels.get(column))
        except InputError as error:
            raise InputError(f"Under {heading}: {error}") from error
        for item in found[name].items:
            if item.range is None and item.numbers is None:
                _stop_at_refusals(item, survey, heading)
            _stop_at_labelled_refusals(item, survey, heading, entry)
    return {name: found[name] for name in names}


def _stop_at_refusals(item: Item, survey: Survey, heading: str) -> None:
    values, counts = np.unique(item.read(survey, heading).drop_nulls().to_numpy().astype(float), return_counts=True)
    if len(values) and (suspects := likely_refusals(values, counts) or wild(values, counts)):
        rest = values[~np.isin(values, suspects)]
        times = dict(zip(values, counts, strict=True))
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
        if is_no_answer(word) and not math.isnan(item.code(code) or 0) and (answers(survey, item.column) == code).any():
            raise InputError(
                f"In {survey.source}, column {item.column!r} holds {show(code)}, labelled {show(word)}. If that means "
                f"no answer, put this in a study file:\n\n{heading}\nmissing = {toml_value([*item.missing, code])}"
            )


def _with_file(measure: Measure, survey: Survey) -> Measure:
    """Add what the file says of each item. Items in words need no `answers` if the words are a well-known scale."""
    items = [_labelled(item, survey) for item in measure.items]
    if not any(item.words for item in measure.items) and (texts := [t for item in items for t in _texts(item, survey)]):
        words = ordered(dict.fromkeys(texts)) or {}
        ends = items[0].range
        if words and ends and max(words.values()) - min(words.values()) == ends[1] - ends[0]:
            words = {word: code - min(words.values()) + ends[0] for word, code in words.items()}
        elif ends:
            words = {}
        items = [msgspec.structs.replace(item, words=item.words | words) for item in items]
    return msgspec.structs.replace(
        measure, items=tuple(items), others=tuple(_labelled(i, survey) for i in measure.others)
    )


def _labelled(item: Item, survey: Survey) -> Item:
    """A missing code and its label stand for each other, and the file's own missing codes carry over."""
    column = survey.find(item.column)
    labels = survey.value_labels.get(column, {})
    gaps = {code: word for code, word in labels.items() if any(math.isnan(item.code(v) or 0) for v in (code, word))}
    missing = dict.fromkeys([*item.missing, *survey.missing.get(column, ()), *gaps, *gaps.values()])
    return msgspec.structs.replace(item, missing=tuple(missing))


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
    labels = {word: code for code, word in survey.value_labels.get(found, {}).items() if as_number(word) is None}
    labels = {
        word: code for word, code in labels.items() if (own := item.code(code)) is not None and not math.isnan(own)
    }
    declared, texts = bool(item.words), _texts(item, survey)
    order = {} if declared or entry.kind == "nominal" else ordered(text for text in texts if not is_no_answer(text))
    if order and item.range:
        spans = max(order.values()) - min(order.values()) == item.range[1] - item.range[0]
        order = {word: code - min(order.values()) + item.range[0] for word, code in order.items()} if spans else None
    if declared and not item.range:
        item = msgspec.structs.replace(item, range=(min(item.words.values()), max(item.words.values())))
    item = msgspec.structs.replace(item, words=item.words or order or labels)

    unordered = found in survey.nominal and len(labels) > 2 and not ordered(labels) and not entry.range
    in_words = len(texts) > 1 and not order and not declared and not entry.range and _all_words(item, survey)
    if entry.kind == "nominal" or (entry.kind is None and hasattr(entry, "fixed") and (unordered or in_words)):
        return _nominal(item, survey, heading, texts, declared)
    return item


def _texts(item: Item, survey: Survey) -> list[str]:
    """The column's distinct answers in words, less those declared missing."""
    column = answers(survey, item.column)
    distinct = column.drop_nulls().unique().sort() if column.dtype in (pl.String, pl.Boolean) else column.clear()
    return [str(v) for v in distinct if as_number(str(v)) is None and not math.isnan(item.code(v) or 0)]


def _all_words(item: Item, survey: Survey) -> bool:
    """A column with a few words among its numbers is one of numbers with strays, and no nominal one."""
    column = answers(survey, item.column).drop_nulls().cast(pl.String)
    return 2 * column.str.contains(r"^\s*[-+]?[\d.,]+\s*\S{0,3}$").sum() < len(column)


def _nominal(item: Item, survey: Survey, heading: str, texts: list[str], declared: bool) -> Item:
    """Levels are numbered from 0: the file's codes in their order, and then words without a code, sorted."""
    seen = [as_number(str(value)) for value in answers(survey, item.column).drop_nulls().unique()]
    held = {code for code in seen if code is not None and (own := item.code(code)) is not None and not math.isnan(own)}
    codes = sorted(held | {*item.words.values()})
    if not declared and not item.range and codes and not item.words:
        _stop_at_refusals(item, survey, heading)
    numbers = {code: float(level) for level, code in enumerate(codes)}
    words = {word: numbers[code] for word, code in item.words.items()}
    # Of spellings that differ only in letter case or spacing, the commonest stands for all.
    column = answers(survey, item.column).cast(pl.String).rename("text").drop_nulls()
    times = dict(column.value_counts().rows()) if texts else {}
    spellings = {fold(text): text.strip() for text in sorted(texts, key=lambda text: times.get(text, 0))}
    new = (
        []
        if declared
        else [
            text
            for _, text in sorted(spellings.items())
            if len(spellings) > MOST_LEVELS or look_up(text, words) is None
        ]
    )
    if len(numbers) + len(new) > MOST_LEVELS:
        raise InputError(
            f"column {item.column!r} has {len(numbers) + len(new):,} different answers, which looks like free text or "
            f"an id. A nominal cause can have {MOST_LEVELS}."
        )
    words |= {text: float(len(numbers) + level) for level, text in enumerate(new)}
    return Item(column=item.column, words=words, numbers=tuple(numbers.items()), missing=item.missing)
