"""From the layouts in which waves are exported to one row for each person and time."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar

import polars as pl

from iconet._errors import InputError, count, listing
from iconet._words import fold, show
from iconet.reading import Survey, find_id
from iconet.study._spec import Study

Fact = TypeVar("Fact")


def arranged(survey: Survey, study: Study, fitted_id: str | None = None) -> Survey:
    """With `time`, the survey also knows its id. One that is arranged already stays as it is.

    `fitted_id` is a model's id column, which new people may lack.
    """
    if not study.time:
        return survey
    time, id = study.time_columns[0], fitted_id or study.id or find_id(survey, {*map(survey.lookup, study.columns())})
    if study.wide and not survey.lookup(time):
        if not id or (fitted_id and not survey.lookup(id)):  # Each wide row is a person.
            id = id or "row"
            survey = replace(survey, rows=survey.table.with_columns(survey.row_ids.alias(id)))
        survey = lengthened(survey, study.wide, time, study.columns())
    if not id:
        raise InputError(f"`time` needs an `id`: the column of {survey.source} that tells people apart.")
    if fitted_id and not (survey.lookup(id) and survey.lookup(time)):
        return survey
    survey = _without_timeless_rows(replace(survey, id=id), study, survey.find(id), survey.find(time))
    for name in filter(None, map(survey.lookup, study.keep.keys() - {*study.time_columns})):
        survey = _carried_if_asked_once(survey, survey.find(id), name)
    return survey


def wide_columns(columns: Collection[str], patterns: Collection[str]) -> dict[str, dict[str, str]]:
    """For each name that the patterns find, its column under each of them.

    >>> wide_columns(["sex", "sad", "sad_t2", "t3_sad"], ["*", "*_t2", "t3_*"])
    {'sad': {'*_t2': 'sad_t2', 't3_*': 't3_sad', '*': 'sad'}}
    """
    found: dict[str, dict[str, str]] = {}
    # The longest first, so that "*_t11" gets its columns before "*1" does.
    marked = sorted({*patterns} - {"*"}, key=lambda pattern: (-len(pattern), pattern))
    shapes = {pattern: re.compile("(.+)".join(map(re.escape, pattern.split("*"))), re.I) for pattern in marked}
    for column in columns:
        if match := next(((p, m) for p, shape in shapes.items() if (m := shape.fullmatch(column))), None):
            found.setdefault("_".join(match[1].groups()), {})[match[0]] = column
    for name in found.keys() & {*columns} if "*" in patterns else ():
        found[name]["*"] = name
    return found


def lengthened(survey: Survey, wide: Mapping[str, float | str], time: str, wanted: Collection[str] = ()) -> Survey:
    """A wide survey, with a row for each wave that a person answered. One with no wave's columns is left as it is."""
    found, table = wide_columns(survey.columns, wide), survey.table
    if wanted:  # Columns that no study uses must not stop it, nor count as having answered.
        folded = {*map(fold, wanted)}
        found = {name: own for name, own in found.items() if fold(name) in folded} or found
    if not found:
        return survey
    for name in (name for name, own in found.items() if name in survey.columns and "*" not in own):
        raise InputError(
            f"{survey.source} has a column {name!r} beside {listing(found[name].values(), 3)}. If it is a wave of its "
            'own, give "*" a time in the study\'s `wide`. If not, rename it.'
        )
    # A column that the study names in full, such as a baseline score to adjust for, also stays as it is.
    moved = {column for own in found.values() for column in own.values() if column not in wanted or column in found}
    place = " place"
    blocks = [
        table.drop(moved).with_columns(
            pl.lit(int(value) if isinstance(value, float) and value.is_integer() else value).alias(time),
            pl.int_range(pl.len()).alias(place),
            *(table[own[pattern]].alias(name) for name, own in found.items() if pattern in own),
        )
        for pattern, value in wide.items()
    ]
    long = pl.concat(blocks, how="diagonal_relaxed").sort(place, maintain_order=True)
    answered = pl.any_horizontal(pl.selectors.by_name(*found).is_not_null())
    long = long.filter(answered | (~answered.any() & (pl.int_range(pl.len()) == 0)).over(place))

    def merged(facts: Mapping[str, Fact]) -> dict[str, Fact]:
        firsts = {name: facts[c] for name, own in found.items() for c in reversed(own.values()) if c in facts}
        return {**facts, **firsts}

    for name, own in found.items():
        _require_coded_alike(survey, name, list(own.values()))
    return replace(
        survey,
        rows=long.drop(place),
        labels=merged(survey.labels),
        value_labels=merged(survey.value_labels),
        missing=merged(survey.missing),
        nominal=frozenset(merged(dict.fromkeys(survey.nominal))),
        identifying=frozenset(merged(dict.fromkeys(survey.identifying))),
        ambiguous=merged(survey.ambiguous),
        orders=merged(survey.orders),
        index=survey.row_ids.gather(long[place]),
        notes=(*survey.notes, f"Read {count(survey.size, 'wide row', 'wide rows')} as {len(long):,} of one wave each."),
    )


def _require_coded_alike(survey: Survey, name: str, columns: list[str]) -> None:
    seen: dict[float, tuple[str, str]] = {}
    for column in columns:
        for code, word in survey.value_labels.get(column, {}).items():
            other, theirs = seen.setdefault(code, (column, word))
            if fold(theirs) != fold(word):
                raise InputError(
                    f"In {survey.source}, {other} labels {show(code)} as {show(theirs)} and {column} as {show(word)}, "
                    f"so they cannot be waves of one {name!r}. Recode one."
                )


def _without_timeless_rows(survey: Survey, study: Study, id: str, time: str) -> Survey:
    """A row with no time and no outcome holds what was asked once. Its answers go to the person's other rows."""
    if not survey.rows.get_column(time).has_nulls():
        return survey
    table = survey.table
    outcomes = [
        survey.lookup(column) for name, own in study.outcomes.items() for column in own.items or [own.column or name]
    ]
    bare = pl.all_horizontal(pl.selectors.by_name(time, *filter(None, outcomes)).is_null())
    spare = table.select(bare & pl.col(id).is_not_null() & (~bare).any().over(id)).to_series()
    if not spare.any():
        return survey
    once = table.filter(spare).group_by(id).agg(pl.all().drop_nulls().first())
    theirs = table.select(id).join(once, on=id, how="left", maintain_order="left")
    named = {*map(survey.lookup, study.time_columns)}
    filled = [
        column if column.name in named else column.zip_with(column.is_not_null(), theirs[column.name])
        for column in table
    ]
    note = f"Carried {count(int(spare.sum()), 'row', 'rows')} with no {time!r} to those people's other rows."
    return replace(survey, rows=pl.DataFrame(filled), notes=(*survey.notes, note)).only(~spare)


def _carried_if_asked_once(survey: Survey, id: str, name: str) -> Survey:
    """So that a filter on consent or on age at entry keeps the person, and not just that row."""
    column, people = survey.rows.get_column(name), survey.rows.get_column(id)
    if not column.has_nulls() or people.filter(column.is_not_null()).is_duplicated().any():
        return survey
    return replace(survey, rows=survey.table.with_columns(pl.selectors.by_name(name).drop_nulls().first().over(id)))
