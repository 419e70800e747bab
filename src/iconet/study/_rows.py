"""Which rows are fitted or scored, and who is who."""

import operator
from collections.abc import Collection
from dataclasses import replace
from functools import reduce

import polars as pl

from iconet._errors import InputError, count, listing
from iconet._toml import toml_key, toml_value
from iconet._words import as_number, fold, show
from iconet.reading import Survey, find_id
from iconet.study._spec import Bounds, Study, Value

SOME = 20_000  # People whose rows are enough to show why ids repeat.


def ids(survey: Survey, column: str | None) -> pl.Series:
    """The id column, or else a pandas table's index, or else the row number."""
    return (survey.ids(column) if column else survey.row_ids).alias("id")


def with_ids(survey: Survey, column: str | None, wanted: Collection[str]) -> Survey:
    """The rows of the people with these ids, as typed."""
    known = ids(survey, column)
    keys = (
        pl.Series([as_number(text) for text in wanted], dtype=pl.Float64)
        if known.dtype.is_float()
        else pl.Series(list(wanted))
    )
    known = known.cast(keys.dtype)
    for text, found in zip(wanted, keys.is_in(known.implode()), strict=True):
        if not found:
            where = f"in column {column!r}" if column else "among the row numbers, which count from 0"
            raise InputError(f"Nobody in {survey.source} has the id {text} {where}.")
    return survey.only(known.is_in(keys.implode()))


def kept(survey: Survey, study: Study) -> Survey:
    """The rows that pass the study's filter."""
    for name, wanted in study.keep.items():
        passes = _passes(survey, name, wanted).fill_null(False)
        if not passes.any():
            values = listing(map(show, survey.column(name).drop_nulls().unique().sort()), 8)
            raise InputError(f"No row of {survey.source} passes `keep`: its column {name!r} holds {values}.")
        note = f"Left out {count((~passes).sum(), 'row', 'rows')} by the filter on {name}."  # type: ignore[arg-type]
        survey = replace(survey.only(passes), notes=(*survey.notes, note))
    return survey


def passing(survey: Survey, study: Study, but: Collection[str] = ()) -> pl.Series:
    """Which of the rows asked about pass the study's filter. New people may lack its columns."""
    names = [name for name in study.keep if survey.lookup(name) not in (None, *map(survey.lookup, but))]
    tests = (_passes(survey, name, study.keep[name]).fill_null(False) for name in names)
    return reduce(operator.and_, tests, pl.repeat(True, survey.size, eager=True))


def repeats(known: pl.Series) -> pl.Series:
    """The ids that occur more than once. Their hashes show at a small part of the memory that there are none."""
    known = known.drop_nulls()
    return (
        known.clear()
        if known.hash().n_unique() == len(known)
        else known.filter(known.is_duplicated()).unique(maintain_order=True)
    )


def _passes(survey: Survey, name: str, wanted: Value | tuple[Value, ...] | Bounds) -> pl.Series:
    column = survey.column(name)
    if isinstance(wanted, Bounds):
        if not column.dtype.is_numeric():
            raise InputError(f"`keep` compares column {name!r} of {survey.source} with a number, but it holds text.")
        low, high = (
            default if end is None else end for end, default in ((wanted.at_least, -1e300), (wanted.at_most, 1e300))
        )
        return column.cast(pl.Float64).is_between(low, high)
    labels = survey.value_labels.get(survey.find(name), {})
    keys = {key for value in (wanted if isinstance(wanted, tuple) else [wanted]) for key in _keys(value)}
    chosen = [value for value in column.drop_nulls().unique() if keys & _keys(value, labels.get(value))]
    return column.is_in(pl.Series(chosen, dtype=column.dtype).implode())


def _keys(value: object, label: str | None = None) -> set[float | str | None]:
    number = float(value) if isinstance(value, int | float) else as_number(str(value))
    return {fold(str(value)), number, label and fold(label)} - {None}


def require_one_row_each(survey: Survey, study: Study) -> None:
    """Fitting takes rows for people, so a person's repeated rows would count as more evidence than they are."""
    if (name := study.id or find_id(survey, but={*map(survey.lookup, study.columns())})) is None:
        return
    name = survey.find(name)
    if (several := repeats(known := ids(survey, name))).is_empty():
        return
    found = (
        f"In {survey.source}, {name} is not one per row: {count(len(several), 'id has', 'ids have')} "
        f"several rows, {show(several[0])} for one. Without `time`, a model needs one row per person."
    )
    if not (study.id or survey.id):
        found += f" (If {name} does not tell people apart, rename it, or give the study the right `id`.)"
    table = survey.only(known.is_in(pl.concat([several.head(SOME), known.head(SOME)]).implode())).table
    repeated = table.filter(table[name].is_in(several.implode()))
    if repeated.n_unique() == repeated[name].n_unique():
        raise InputError(f"{found} The repeats are exact copies: delete them, or name each file only once.")
    if apart := telling_apart(repeated, name):
        first = table[apart].drop_nulls().mode().sort()[0]
        value = toml_value(first if isinstance(first, int | float) else str(first))
        raise InputError(
            f"{found} A person's rows differ in {apart!r}. Put one of these at the top of the study"
            f"{'' if study.id else ', which `iconet init` drafts'}, to follow people over time or to fit one value:"
            f"\n\ntime = {toml_value(apart)}\nkeep = {{ {toml_key(apart)} = {value} }}"
        )
    raise InputError(f"{found} Give the study the `time` that orders them, or `keep` one each, or delete the repeats.")


def telling_apart(table: pl.DataFrame, id: str) -> str | None:
    """The column, such as the wave, that tells nearly all of a person's rows apart, and with the fewest values."""
    apart = {
        column.name: (-table.n_unique([id, column.name]), column.n_unique())
        for column in table
        if column.name != id and not column.dtype.is_nested() and column.n_unique() <= max(20, len(column) // 50)
    }
    best = min(apart, key=apart.__getitem__, default=None)
    return best if best and -apart[best][0] >= 0.95 * len(table) else None
