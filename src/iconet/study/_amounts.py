"""Answers that are amounts: times of day, durations, frequencies, and bands of any of them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from iconet._words import as_number

Unit: TypeAlias = Literal["time of day", "hours", "minutes"]

# A rate is so many times a week, and a share so many hours a day.
Kind: TypeAlias = Literal["number", "duration", "clock", "rate", "share", "none"]

_HOURS_IN = {"s": 1 / 3600, "sec": 1 / 3600, "second": 1 / 3600, "m": 1 / 60, "min": 1 / 60, "minute": 1 / 60}
_HOURS_IN |= {"h": 1, "hr": 1, "hour": 1, "day": 24, "night": 24, "week": 168, "month": 730.5, "year": 8766, "yr": 8766}
_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
# Each way to say something, with the one that the pattern below knows.
_SPELLINGS = {
    r"[–—−]": "-",
    r"(?<=\d),(?=\d{3}\b)|[$£€]|\b(about|around|approx\.?|approximately|between|from|aged?)\s|~": "",
    r"(?<=\d),(?=\d\d?\b)": ".",
    r"(?<=\d)k\b": "000",
    **{rf"\b{word}\b": str(number) for number, word in enumerate(_NUMBERS)},
    r"\bonce\b": "1 times",
    r"\btwice\b": "2 times",
    r"\b(several|a few|few)\b": "3",
    r"\bhalf an hour\b": "30 min",
    r"\bmidnight\b": "0:00",
    r"\b(noon|midday)\b": "12:00",
    r"\b([ap])\.m\.?": r"\1m",
    r"(?<=\d)\.(?=[0-5]\d\s*[ap]m)": ":",
    r"\b(daily|every ?day|every night)\b": "1 per day",
    r"\b(week|month|year)ly\b|\bevery (week|month|year)\b": r"1 per \1\2",
    r"^((less|more) than |under |over )?an? (?=hour|day|week|month|year)": r"\g<1>1 ",
    r"(\b(a|an|per|each)\s+|/\s*)(?=(day|night|week|month|year)\b)": " per ",
    r"\btimes?\b|(?<![a-z])(day|night)s?(?=\s+per (week|month|year))": "",
    r"^(less than|fewer than|under|below|before|earlier than|younger than)": "<",
    r"^(more than|greater than|over|above|after|later than|older than)": ">",
    r"^(up to|at most|<=)|(or|and) (less|fewer|under|below|earlier|younger)": "≤",
    r"^(at least|>=)|(or|and) (more|over|above|up|later|older|longer)|\+": "≥",
}
_UNIT = "|".join(sorted(_HOURS_IN, key=len, reverse=True))
_ONE = (
    r"(\d+(?:\.\d+)?)(?::(\d\d)(?::(\d\d(?:\.\d+)?))?|\s*h(?:ours?|rs?)?\s*(?:and\s*)?(\d\d?)(?:\s*m[a-z]*)?(?![\d.]))?"
    rf"(?:\s*(am|pm|{_UNIT})s?\b\.?)?"
)
_AMOUNT = re.compile(rf"{_ONE}(?:\s*(?:-|to|or|and|, ?\d+,? or)\s*{_ONE})?([^\d]*?)(?:\s*per ({_UNIT}))?")
_NONE = re.compile(r"never|none|no(ne| time)? at all|not at all|not (during|in) the (past|last) \w+")


class Amount(NamedTuple):
    value: float  # In hours where it has a unit, and per hour where it is a rate. A band's is its middle.
    kind: Kind
    side: float = 0  # Below (−) or above (+) the value, and only half so far if the value itself is included.
    is_band: bool = False
    noun: str = ""  # What is counted, such as drinks.


@lru_cache(maxsize=4096)
def amount_of(text: str) -> Amount | None:
    """
    >>> [amount_of(text).value for text in ("07:30", "11:15 pm", "1h30", "5-6 hours", "Under 30 minutes", "$10k+")]
    [7.5, 23.25, 1.5, 5.5, 0.5, 10000.0]
    """
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if _NONE.fullmatch(plain) or len(plain) > 60:
        return None if len(plain) > 60 else Amount(0, "none")
    for spelling, standard in _SPELLINGS.items():
        plain = re.sub(spelling, standard, plain)
    sides = [side for mark, side in (("<", -1), ("≤", -0.5), ("≥", 0.5), (">", 1)) if mark in plain]
    match = _AMOUNT.fullmatch(" ".join(re.sub(r"[<≤≥>]", " ", plain).split()))
    if not match or len(sides) > 1:
        return None
    *parts, noun, period = match.groups()
    ends = [own for own in (parts[:5], parts[5:]) if own[0]]
    values = [_value(*[*own[:4], own[4] or ends[-1][4]]) for own in ends]
    if None in values:
        return None
    low, high = float(values[0] or 0), float(values[-1] or 0)
    is_clock = any(own[1] or own[4] in ("am", "pm") for own in ends)
    if high < low:  # As in 23:00-01:00, and in 11-1 pm.
        low, high = (low, high + 24) if ends[0][4] or not ends[-1][4] else (low - 12, high)
        if not is_clock:
            return None
    kind: Kind = "clock" if is_clock else "duration" if ends[-1][3] or ends[-1][4] else "number"
    if period:
        kind = "rate" if kind == "number" else "share"
    middle, noun = (low + high) / 2 / _HOURS_IN.get(period, 1), re.sub(r"s\b|\bold\b", "", noun).strip()
    return Amount(middle, kind, sum(sides), bool(sides) or len(ends) > 1, noun)


def in_unit(text: str, unit: Unit) -> float | None:
    """A time or a duration as a number. A range gives its middle, and an open band half a unit beyond its end."""
    amount = amount_of(text)
    if amount is None or amount.noun or amount.kind not in ("number", "duration", "clock"):
        return None
    scale = 60 if unit == "minutes" and amount.kind != "number" else 1
    return round(amount.value * scale + (amount.side / 2 if abs(amount.side) == 1 else 0), 9)


def unit_of(given: Mapping[str, int]) -> tuple[Unit, float] | None:
    """The unit of a column of times or durations, and the hour at which its day starts. `given` counts each answer."""
    found = {text: amount for text in given if (amount := amount_of(text)) and not amount.is_band and not amount.noun}
    timed = {text: amount for text, amount in found.items() if amount.kind in ("clock", "duration")}
    if not timed or sum(given[text] for text in found) < 0.8 * sum(given.values()):
        return None
    hours = np.repeat([amount.value for amount in timed.values()], [given[text] for text in timed])
    # Bedtimes may be written 22h30, as durations are.
    is_late = np.median(hours) >= 18 and all(re.fullmatch(r"\d+ ?h ?\d*", text) for text in timed)
    if (is_late or all(amount.kind == "clock" for amount in timed.values())) and hours.max() <= 24:
        return "time of day", day_start(hours)
    if np.median(hours) > 24:  # Months and years would be unreadable as hours, so they are left to be steps.
        return None
    # Bare numbers beside them are in the unit that makes them alike.
    bare = [amount.value for amount in found.values() if amount.kind == "number"]
    in_minutes = np.median(bare) > math.sqrt(60) * np.median(hours) if bare else np.median(hours) < 1.5
    return ("minutes" if in_minutes else "hours"), 0.0


def day_start(hours: Iterable[float]) -> float:
    """Where to cut the clock so that the times lie closest together: bedtimes then run from 22 through 24 to 26.

    >>> day_start([6.5, 7, 9]), day_start([22, 23.5, 1])
    (0.0, 12.0)
    """
    values, counts = np.unique(list(hours), return_counts=True)
    spread = np.array([np.cov((values - start) % 24, fweights=counts, bias=True) for start in range(24)])
    best = np.flatnonzero(spread <= spread.min() + 1e-9)
    start = float(best[len(best) // 2])
    if best[0] == 0:
        return 0.0
    return start - 24 if np.average((values - start) % 24 + start, weights=counts) > 28 else start


def in_steps(texts: Iterable[str]) -> dict[str, float] | None:
    """Codes for bands or frequencies, lowest first. A bare number among them is its own code.

    >>> in_steps(["5-6 hours", "More than 8 hours", "Under 30 minutes"]), in_steps(["1", "2", "3 or more"])
    ({'Under 30 minutes': 0.0, '5-6 hours': 1.0, 'More than 8 hours': 2.0}, {'3 or more': 3.0})
    """
    texts = list(texts)
    bare = sorted(number for text in texts if (number := as_number(text)) is not None)
    words = [text for text in texts if as_number(text) is None]
    found = {text: amount for text in words if (amount := amount_of(text))}
    if all(re.search(r"day|night|daily", text.casefold()) for text in found if found[text].kind != "none"):
        # Beside so many days, every day is the most.
        is_days = any(amount.kind == "duration" for amount in found.values())
        found |= {
            text: Amount(math.inf, "duration") for text, own in found.items() if is_days and own == amount_of("daily")
        }
    kinds = {amount.kind for amount in found.values()} - {"none"}
    if len(found) < len(words) or len({amount.noun for amount in found.values()} - {""}) > 1:
        return None
    if not any(amount.is_band or amount.kind in ("duration", "rate", "share") for amount in found.values()):
        return None
    if len(kinds) > 1 or bare:  # Some answers leave the unit out, as in 18-24 beside "65 years or older".
        units = {unit for text in words for unit in re.findall(rf"(?<![a-z])({_UNIT})s?\b", text.casefold())}
        if len(units) > 1 or not kinds <= {"number", "duration"}:
            return None
        size = _HOURS_IN[units.pop()] if units else 1
        found = {t: a._replace(value=round(a.value / size, 9)) if a.kind == "duration" else a for t, a in found.items()}
    start = day_start(amount.value for amount in found.values()) if kinds == {"clock"} else None
    places = {text: (a.value if start is None else (a.value - start) % 24, a.side) for text, a in found.items()}
    order = sorted({*places.values()})
    if not bare:
        codes = {place: float(step) for step, place in enumerate(order)}
    else:
        below, above = [p for p in order if p < (bare[0], 0)], [p for p in order if p > (bare[-1], 0)]
        if len(below) + len(above) < len(order):
            return None
        codes = {place: bare[0] - len(below) + step for step, place in enumerate(below)}
        codes |= {place: bare[-1] + 1 + step for step, place in enumerate(above)}
    return {text: codes[places[text]] for text in sorted(words, key=places.__getitem__)} if bare or order[1:] else None


def _value(first: str, minutes: str | None, seconds: str | None, more: str | None, unit: str | None) -> float | None:
    value = float(first) + float(minutes or more or 0) / 60 + float(seconds or 0) / 3600
    if float(minutes or more or 0) >= 60 or (unit in ("am", "pm") and (value >= 24 or float(first) % 1)):
        return None
    if unit in ("am", "pm"):
        return value if value >= 13 else value % 12 + 12 * (unit == "pm")
    return value if more or not unit else value * _HOURS_IN[unit]
