"""Stopping where the answers clearly contradict how the study says that a scale is coded."""

import math

import msgspec
import numpy as np
import polars as pl

from iconet._errors import InputError, listing
from iconet._toml import toml_value
from iconet._words import show
from iconet.reading import Survey
from iconet.study._advice import numberings
from iconet.study._instruments import find_key, find_scales
from iconet.study._item import Item, extremes
from iconet.study._measure import Measure
from iconet.study._spec import Entry
from iconet.study._vocabulary import look_up

ENOUGH = 15  # People. Among fewer, an answer that nobody gave proves nothing.
SAMPLE = 5000  # People, spread through the file, on whom correlations are taken.
# An item runs against its scale if it correlates below this with the rest, and this many standard errors below 0.
AGAINST, SURE = -0.25, 3.5
# The share of the way to the worst score that hardly any sample's mean reaches: on the PHQ-9 it is 21.6, and "severe"
# starts at 20. A short screen can come higher, since samples are chosen by it.
WORST, WORST_OF_FEW = 0.8, 0.9
CROWDED = 0.3  # With this share of the answers at the code below the top, some would be at the top.


def check_coding(measure: Measure, entry: Entry, codes: list[pl.Series], survey: Survey) -> None:
    own = [column for item, column in zip(measure.items, codes, strict=False) if not item.unit]
    if not entry.check_coding or not entry.items or not own or (len(own) < 2 and not measure.components):
        return
    measure = msgspec.structs.replace(measure, items=measure.graded)
    keyed = _some_keyed(measure, own)
    problem = _labels(measure, entry, survey) or _range(measure, entry, own, survey)
    if problem := problem or _direction(measure, entry, keyed) or _backwards(measure, entry, keyed, survey):
        raise InputError(
            f"In {survey.source}, {problem} under {measure.heading}. If the study is right as it is, add "
            "check_coding = false there."
        )


def coding_in_labels(measure: Measure, survey: Survey) -> dict[str, object] | None:
    """The study's keys that say what the file's labels do, if they number the whole scale in one way."""
    ends = measure.items[0].range
    size = int(ends[1] - ends[0]) + 1 if ends else 0
    # For plain and for reversed items: each way in which the file numbers the answers, from the lowest up.
    orders: dict[bool, set[tuple[float | str, ...]]] = {True: set(), False: set()}
    for item in measure.items:
        labels = survey.value_labels.get(survey.find(item.column), {})
        meant = {code: number for number, word in labels.items() if (code := look_up(word, item.words)) is not None}
        if len(meant) == size:
            orders[item.reverse].add(tuple(meant[code] for code in sorted(meant)))
    if len(plain := orders[False]) == 2 and measure.instrument:
        rising = min(plain)
        return {"codes": list(rising), "printed_order": True} if plain == {rising, rising[::-1]} else None
    if len(plain) != 1 or not any(orders[True] <= {each} for each in (min(plain), min(plain)[::-1])):
        return None
    return {"codes": list(min(plain))} | ({"already_reversed": True} if orders[True] - plain else {})


def _labels(measure: Measure, entry: Entry, survey: Survey) -> str | None:
    for item in measure.items:
        for number, word in survey.value_labels.get(survey.find(item.column), {}).items():
            meant = look_up(word, item.words)
            if meant is not None and item.code(number) != meant:
                advice = "Correct `codes`, or list such items as `already_reversed`"
                if keys := coding_in_labels(measure, survey):
                    lines = " and ".join(f"{key} = {toml_value(value)}" for key, value in keys.items())
                    advice = f"Write {lines}{_instead_of_codes_from(entry)}"
                return (
                    f"column {item.column!r} labels {show(number)} as {show(word)}, whose standard code is "
                    f"{show(meant)}. {advice}"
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
    if not entry.instrument or not all(is_bare(item, survey) for item in measure.items):
        return None
    if entry.codes_from is None and not entry.codes and (unused := _unused_end(ends, own)) is not None:
        return (
            f"no item of {measure.name} is ever {show(unused)}, so its codes may count from 0 or from 1. If from "
            f"{show(ends[0])}, add codes_from = {show(ends[0])}. If from {show(1 - ends[0])}, "
            f"{numberings(measure, 1 - ends[0])}"
        )
    if "bimodal" in find_scales(entry.instrument) and max(extremes(column)[1] for column in own) <= 1:
        return (
            f"no item of {measure.name} is above 1, so they seem to be scored 0-0-1-1 already. Write range = [0, 1] "
            "in place of `instrument` and `scale`"
        )
    return None


def _unused_end(ends: tuple[float, float], codes: list[pl.Series]) -> float | None:
    """The code that would show where the numbering starts, if nobody gave it although many might have."""
    if ends[0] == 0:
        return 0.0 if all(extremes(column)[0] > 0 for column in codes) else None
    if any(extremes(column)[1] == ends[1] for column in codes):
        return None
    beside = sum((column == ends[1] - 1).sum() for column in codes) / sum(column.count() for column in codes)
    return ends[1] if beside > CROWDED else None


def _direction(measure: Measure, entry: Entry, keyed: np.ndarray) -> str | None:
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
    if entry.instrument and find_key(entry.instrument, entry.scale).is_printed_both_ways:
        advice = (
            f"Its form prints some answers highest first. Write printed_order = {toml_value(not entry.printed_order)}"
        )
    elif not reversed_ones:
        advice = "Check the order of `items`, or list what is worded the other way under `reverse`"
    elif any(item.numbers and item.numbers[0][1] > item.numbers[-1][1] for item in reversed_ones):
        advice = "The file seems not to have reversed them: take out `already_reversed`"
    else:
        advice = "The file seems to have reversed them already: add already_reversed = true"
    return f"once scored, these items run against the rest of {measure.name}: {found}. {advice}"


def is_absurd(measure: Measure, codes: list[pl.Series]) -> bool:
    """A scale that is scored backwards agrees with itself, but puts nearly everyone at its worst end."""
    return _is_at_worst(measure, _some_keyed(measure, codes))


def _is_at_worst(measure: Measure, keyed: np.ndarray) -> bool:
    ends, means = measure.items[0].range, np.nanmean(keyed[~np.isnan(keyed).all(1)], 1)
    if not (measure.instrument and ends) or len(measure.items) < 2 or len(means) < ENOUGH:
        return False
    shares = (means - ends[0]) / (ends[1] - ends[0])
    shares = 1 - shares if next(iter(find_scales(measure.instrument).values())).better == "higher" else shares
    at_least = shares.mean() - 2 * shares.std() / math.sqrt(len(shares))
    return at_least > (WORST if len(measure.items) > 4 else WORST_OF_FEW)


def _some_keyed(measure: Measure, codes: list[pl.Series]) -> np.ndarray:
    return measure.keyed(codes).gather_every(max(1, len(codes[0]) // SAMPLE)).cast(pl.Float64).to_numpy()


def _backwards(measure: Measure, entry: Entry, keyed: np.ndarray, survey: Survey) -> str | None:
    """Unless the study or the file says which way the numbers run."""
    if entry.codes or entry.printed_order is not None or not _is_at_worst(measure, keyed):
        return None
    if not (ends := measure.items[0].range) or not all(is_bare(item, survey) for item in measure.items):
        return None
    first = ends[0] if entry.codes_from is None else entry.codes_from
    turned = [first + step for step in range(int(ends[1] - ends[0]), -1, -1)]
    return (
        f"nearly everyone is at the worst end of {measure.name}, as hardly any sample is. If the file "
        f"numbers the answers the other way, write codes = {toml_value(turned)}{_instead_of_codes_from(entry)}"
    )


def _instead_of_codes_from(entry: Entry) -> str:
    return "" if entry.codes_from is None else " in place of `codes_from`"


def is_bare(item: Item, survey: Survey) -> bool:
    """Whether the column holds numbers, and nothing in the file says what they mean."""
    labels = survey.value_labels.get(survey.find(item.column), {}).values()
    column = survey.column(item.column)
    words = pl.Series() if column.dtype.is_numeric() else column.drop_nulls().unique().cast(pl.String)
    return all(look_up(word, item.words) is None for word in (*labels, *words))
