"""Reading the cells that say when a row was answered: dates, and the words for waves."""

import calendar
import re
from collections.abc import Iterable
from itertools import product

import polars as pl

from iconet._errors import InputError
from iconet._words import fold, show

DAY = 86_400_000_000  # microseconds
_CLOCKS = ["", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "T%H:%M:%S%.f", "T%H:%M"]
_CLOCKS += ["T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z"]
# Each way to write a day, with what it looks like: Polars would take the 21 of 3/4/21 for a year in antiquity.
_DAYS = {
    "%Y-%m-%d": r"\d{4}-\d\d?-\d\d?\b",
    "%Y/%m/%d": r"\d{4}/\d\d?/\d\d?\b",
    "%d.%m.%Y": r"\d\d?\.\d\d?\.\d{4}\b",
    "%d%b%Y": r"\d\d?[A-Za-z]{3}\d{4}\b",
    "%d-%b-%Y": r"\d\d?-[A-Za-z]{3}-\d{4}\b",
    "%d %B %Y": r"\d\d? [A-Za-z]+ \d{4}\b",
    **{
        mark.join([*order, year]): rf"\d\d?{mark}\d\d?{mark}\d{{{digits}}}\b"
        for mark, order, (year, digits) in product("/-", (("%d", "%m"), ("%m", "%d")), (("%Y", 4), ("%y", 2)))
    },
}
_DAYS_IN = {"d": 1.0, "day": 1.0, "w": 7.0, "wk": 7.0, "week": 7.0, "m": 30.4, "mo": 30.4, "month": 30.4}
_DAYS_IN |= {"y": 365.25, "yr": 365.25, "year": 365.25}
# The stages of a study, in their order. Whatever is numbered, such as "week 6", comes between the third and the fourth.
_STAGES = [
    r"screen(ing)?",
    r"enrol+(ment)?|intake",
    r"base(line)?|bl|pre|before|start|admission",
    r"mid(point)?|during",
    r"post|after|end(point)?|eot|discharge",
    r"follow ?up|fu",
    r"final|exit|last",
]
_SEQUENCES = [
    [*calendar.month_name[1:]],
    [*calendar.month_abbr[1:]],
    ["morning", "noon", "midday", "afternoon", "evening", "night"],
    ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"],
    ["one", "two", "three", "four", "five", "six", "seven", "eight"],
]


def without_arm(wave: str) -> str:
    """REDCap names the same event once for each arm of a trial.

    >>> without_arm("week_6_arm_2"), without_arm("Week 6 (Arm 2: Placebo)")
    ('week_6', 'Week 6')
    """
    return re.sub(r"_arm_\d+[a-z]?$|\s*\(Arm \d+:.*\)$", "", wave)


def day_format(column: pl.Series, known: str | None = None) -> str | None:
    """How a column of text writes its days, if it holds dates. The `known` way is preferred where several fit."""
    texts = column.drop_nulls().unique().sort()
    fitting = {
        way: days
        for way, looks in _DAYS.items()
        if len(texts) and texts.str.contains(f"^{looks}".replace(r"\b", r"(\b|T)")).all()
        if not (days := as_days(texts, way)).has_nulls()
    }
    if known in fitting or not fitting:
        return known if fitting else None
    first, *others = fitting.values()
    if others and len(unclear := texts.filter(first != others[0])):
        raise InputError(
            f"column {column.name!r} holds dates such as {show(unclear[0])}, whose day and month could be either way "
            "round. Write them as year-month-day."
        )
    return next(iter(fitting))


def as_days(column: pl.Series, way: str | None = None) -> pl.Series:
    """Dates and times as days since 1970, and durations and times of day as days. Text is read in the given `way`."""
    if column.dtype == pl.String:
        days = pl.repeat(None, len(column), dtype=pl.Float64, eager=True)
        for clock in _CLOCKS:
            if days.null_count() > column.null_count():
                days = days.fill_null(as_days(column.str.to_datetime(f"{way}{clock}", strict=False)))
        return days
    if column.dtype in (pl.Time, pl.Duration):
        return column.cast(pl.Duration("us")).to_physical() / DAY
    return column.dt.epoch("us") / DAY


def in_time_order(words: Iterable[str]) -> list[str] | None:
    """The names of waves, earliest first, if the words themselves show that.

    >>> in_time_order(["3 months", "Baseline", "6 weeks"]), in_time_order(["T10", "T2"]), in_time_order(["red", "blue"])
    (['Baseline', '6 weeks', '3 months'], ['T2', 'T10'], None)
    """
    words = sorted(words)
    for sequence in _SEQUENCES:
        places = {fold(word): place for place, word in enumerate(sequence)}
        if all(fold(word) in places for word in words):
            return sorted(words, key=lambda word: places[fold(word)])
    plain = {word: without_arm(word).casefold() for word in words}
    if len({re.sub(r"\d+", "0", text) for text in plain.values()}) == 1 and not any("/" in word for word in words):
        numbers = {word: [*map(int, re.findall(r"\d+", text))] for word, text in plain.items()}
        # With several numbers, the first must be the weightiest, as in 2021-03 and 07:30 but not in 03.2021.
        if all(len(own) < 2 or max(own[1:]) < 1000 for own in numbers.values()):
            return (
                sorted(words, key=numbers.__getitem__) if len({*map(tuple, numbers.values())}) == len(words) else None
            )
    stages = {word: _stage(text) for word, text in plain.items()}
    if None in stages.values() or len({*stages.values()}) < len(words):
        return None
    found = {word: stage for word, stage in stages.items() if stage}
    kinds = {kind for _, kind, _ in found.values() if kind}
    # "Week 6" could lie on either side of "post", and "visit 2" on either side of "week 6".
    is_clear = len(kinds) < 2 and not (
        any(stage == 2.5 for stage, _, _ in found.values())
        and any(3 <= stage < 6 and not kind for stage, kind, _ in found.values())
    )
    return sorted(words, key=found.__getitem__) if is_clear else None


def _stage(text: str) -> tuple[float, str, float] | None:
    """The stage of the study, what the number beside it counts, and that number (in days where it has a unit)."""
    parts = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", text)
    numbers, words = [float(part) for part in parts if part[0].isdigit()], [p for p in parts if not p[0].isdigit()]
    spoken = re.sub(r"(?<=\w)(test|treatment|intervention)\b", "", " ".join(words))
    stage = next((at for at, pattern in enumerate(_STAGES) if re.search(rf"\b({pattern})\b", spoken)), None)
    if len(numbers) != 1:
        return None if numbers or stage is None else (stage, "", 0.0)
    if unit := next((days for word in words if (days := _DAYS_IN.get(word.removesuffix("s")))), None):
        return stage if stage in (0, 1, 2) else 2.5 if stage is None else 5, "days", numbers[0] * unit
    return 2.5 if stage is None else stage, spoken, numbers[0]
