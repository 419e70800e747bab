"""A file with a column for each question and wave, as one with a row for each person and wave."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar

import polars as pl

from iconet._errors import InputError, count, listing
from iconet._words import fold, show
from iconet.reading import Survey

Fact = TypeVar("Fact")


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
    for name, own in found.items():
        _require_coded_alike(survey, name, list(own.values()))
        if len({wide[pattern] for pattern in own}) < len(own):
            raise InputError(f"In {survey.source}, two of {listing(own.values())} are the same wave of {name!r}.")
    # A column that the study names in full, such as a baseline score to adjust for, also stays as it is.
    moved = {column for own in found.values() for column in own.values() if column not in wanted or column in found}
    place = " place"
    blocks = [
        table.drop(moved).with_columns(
            pl.lit(int(wave) if isinstance(wave, float) and wave.is_integer() else wave).alias(time),
            pl.int_range(pl.len()).alias(place),
            *(table[own[each]].alias(name) for name, own in found.items() for each in own if wide[each] == wave),
        )
        for wave in dict.fromkeys(wide.values())
    ]
    long = pl.concat(blocks, how="diagonal_relaxed").sort(place, maintain_order=True)
    answered = pl.any_horizontal(pl.selectors.by_name(*found).is_not_null())
    long = long.filter(answered | (~answered.any() & (pl.int_range(pl.len()) == 0)).over(place))

    def merged(facts: Mapping[str, Fact]) -> dict[str, Fact]:
        firsts = {name: facts[c] for name, own in found.items() for c in reversed(own.values()) if c in facts}
        return {**facts, **firsts}

    return replace(
        survey,
        rows=long.drop(place),
        labels=merged(survey.labels),
        value_labels=merged(survey.value_labels),
        missing=merged(survey.missing),
        nominal=frozenset(merged(dict.fromkeys(survey.nominal))),
        identifying=frozenset(merged(dict.fromkeys(survey.identifying))),
        ambiguous=merged(survey.ambiguous),
        respelt=merged(survey.respelt),
        orders=merged(survey.orders),
        index=survey.row_ids.gather(long[place]),
        notes=(*survey.notes, f"Read {count(survey.size, 'wide row', 'wide rows')} as {len(long):,} of one wave each."),
    )


def _require_coded_alike(survey: Survey, name: str, columns: list[str]) -> None:
    seen: dict[float | str, tuple[str, str]] = {}
    for column in columns:
        for code, word in survey.value_labels.get(column, {}).items():
            other, theirs = seen.setdefault(code, (column, word))
            if fold(theirs) != fold(word):
                raise InputError(
                    f"In {survey.source}, {other} labels {show(code)} as {show(theirs)} and {column} as {show(word)}, "
                    f"so they cannot be waves of one {name!r}. Recode one."
                )
