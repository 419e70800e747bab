"""The lines of a drafted study that say whose each row is, and when it was answered."""

import re
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise, permutations
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from iconet._errors import InputError, listing
from iconet._toml import toml_key, toml_value
from iconet._words import squeeze
from iconet.drafting._columns import people_in
from iconet.drafting._proposal import Proposal, assignment, check, comment
from iconet.reading import RedcapColumns, Survey, mostly_matches
from iconet.study import FEW_LEVELS, Clock, Study, arranged, repeats, require_one_row_each, telling_apart, without_arm

# What columns of times are called, the coarsest first. A wave's number comes before a date, since people share it.
_NAMES = [
    r"period|phase|burst|stage",
    r"wave|visit|occasion|timepoint|tp|session|assessment|round|sweep|measurement|followup|eventname",
    r"year",
    r"month",
    r"week",
    r"(elapsed|study|diary)?day",
    r".*date",
    r"beep|prompt|signal|notification|obs(ervation)?|trial|instance",
    r"t|time|.*timestamp|datetime",
]
NEARLY = 0.95  # Of a file's rows. A column that tells so many apart is its time, and the others are repeats.


class Timing(NamedTuple):
    lines: list[str]
    columns: tuple[str, ...] = ()
    second: object = None  # the second value of the first column, at which a trial's arms usually start

    def checked(self, cause: Proposal, survey: Survey) -> Proposal:
        """With a check, if nobody's answer ever changes."""
        if self.second is None:
            return cause
        given = pl.DataFrame([people_in(survey).alias(" person"), *map(survey.column, cause.columns)])
        if not repeats(given.drop_nulls().unique().to_series()).is_empty():
            return cause
        text = (
            "Nobody's answer changes, so it is compared between people. If it is a trial's arm, add randomised = true "
            f"and the time from which it acts, such as starts = {toml_value(self.second)}."
        )
        return replace(cause, checks=[*cause.checks, text])


def id_beside_time(survey: Survey) -> str | None:
    """A first column that repeats, and never within one wave, whatever its name."""
    first, *others = survey.table
    people = first.n_unique() if not first.dtype.is_nested() else 0
    waves = (own.name for own in others if _rank(own.name) is not None)
    is_id = _rank(first.name) is None and FEW_LEVELS < people <= len(first) * 0.9 and not first.dtype.is_float()
    return (
        first.name if is_id and any(survey.table.n_unique([first.name, name]) == len(first) for name in waves) else None
    )


def for_wide(wide: dict[str, float | str], time: str) -> Timing:
    text = (
        "These columns look like waves. `wide` gives the time of each, and * stands for a question's name. Numbers "
        "measure the time elapsed, and words count steps in this order."
    )
    lines = [*check(text), assignment("time", time), assignment("wide", wide)]
    return Timing(lines, (time,), list(dict.fromkeys(wide.values()))[1])


def for_long(survey: Survey, study: Study) -> Timing:
    """The `study` as drafted so far decides which of REDCap's forms matter, and which columns are answers."""
    survey, id = arranged(survey, study), str(study.id)
    if repeats(survey.ids(id)).is_empty():
        return Timing([])
    if not (columns := _time_columns(survey, id, study.answer_columns())):
        return Timing(_on_repeats(survey, study))
    keys: dict[str, Any] = {"time": columns[0] if len(columns) == 1 else columns}
    if columns[0] == RedcapColumns.of(survey.columns).event:
        keys["waves"] = _as_exported(survey.table, id, columns[0])
    text = f"People have several rows, which are taken as waves in the order of {listing(map(repr, columns))}."
    text += " Are its `waves` listed earliest first?" * ("waves" in keys)
    lines = [*check(text), *(assignment(key, value) for key, value in keys.items())]
    try:
        timed = msgspec.structs.replace(study, **keys)
        first = Clock.seen_in(arranged(survey, timed), timed)[0].columns[0]
    except InputError as error:
        return Timing(lines + _as_check(error), tuple(columns))
    values = survey.table[first.name].drop_nulls().unique().sort()
    places = first.places(values)
    earliest, *later = ([*map(_plain, values.filter(places == place))] for place in np.unique(places)[:2])
    if len(columns) == 1:
        kept = toml_value(earliest if earliest[1:] else earliest[0])  # REDCap has a name for each arm.
        lines += [
            comment("To fit one wave alone, take the # off this:"),
            comment(f"keep = {{ {toml_key(first.name)} = {kept} }}"),
        ]
    return Timing(lines, tuple(columns), later[0][0] if later else None)


def _time_columns(survey: Survey, id: str, answers: set[str]) -> list[str]:
    """The fewest columns that tell a person's rows apart, preferring those that are named like times."""
    table, redcap = survey.table.filter(survey.table[id].is_not_null()), RedcapColumns.of(survey.columns)
    others = [own for own in table if own.name not in (id, *answers) and not own.dtype.is_nested()]
    ranks = {own.name: _rank("date" if own.dtype in (pl.Date, pl.Datetime) else own.name) for own in others}
    named = sorted((name for name, rank in ranks.items() if rank is not None), key=lambda name: ranks[name] or 0)[:8]
    named = [name for name in (redcap.event, redcap.instance) if name] or named

    def told_apart(columns: tuple[str, ...]) -> float:
        first = table[columns[0]]
        if len(named) > 1 and (first.dtype == pl.Time or mostly_matches(first, r"^\d\d?:\d\d")):
            return 0  # The time of day may differ on every row, and still says nothing of their order.
        timed = table.filter(first.is_not_null() | (first.name == redcap.instance))
        return timed.n_unique([id, *columns]) / len(timed) if 2 * len(timed) > len(table) else 0

    choices = {own: told_apart(own) for size in (1, 2, 3) for own in combinations(named, size)}
    if best := next((own for least in (1, NEARLY) for own, share in choices.items() if share >= least), None):
        return list(best) if any(redcap) else _coarsest_first(table, id, best)
    return [*filter(None, [telling_apart(table.drop(answers & {*table.columns}), id)])]


def _coarsest_first(table: pl.DataFrame, id: str, columns: tuple[str, ...]) -> list[str]:
    """As the file's rows are sorted, since sessions may lie within days or days within sessions. Else as given."""
    by_person = table[[id, *columns]].sort(id, maintain_order=True)
    return list(next((own for own in permutations(columns) if by_person.equals(by_person.sort(id, *own))), columns))


def _as_exported(table: pl.DataFrame, id: str, event: str) -> list[str]:
    """REDCap writes each record's events in their order."""
    rows = [(person, without_arm(name)) for person, name in table[id, event].drop_nulls().rows()]
    sorter = TopologicalSorter[str]({name: [] for _, name in rows})
    for (person, before), (other, after) in pairwise(rows):
        if person == other and before != after:
            sorter.add(after, before)
    with suppress(CycleError):
        return list(sorter.static_order())
    return list(dict.fromkeys(name for _, name in rows))


def _on_repeats(survey: Survey, study: Study) -> list[str]:
    try:
        require_one_row_each(survey, study)
    except InputError as error:
        return _as_check(error)
    return []


def _as_check(error: InputError) -> list[str]:
    """The lines that it offers are comments of their own."""
    text, _, offered = str(error).partition("\n\n")
    return [*check(text), *map(comment, offered.splitlines())]


def _plain(value: object) -> object:
    return value if isinstance(value, int | float) else str(value)


def _rank(name: str) -> int | None:
    plain = re.sub(r"(s|(id|no|nr|num|number|index))$", "", squeeze(name)) or squeeze(name)
    return next((at for at, names in enumerate(_NAMES) if re.fullmatch(names, plain)), None)
