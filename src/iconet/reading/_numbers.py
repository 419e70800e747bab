"""Turning columns of text into numbers, where that loses nothing and can mean only one thing."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import polars as pl

from iconet._errors import listing
from iconet.reading._ticks import commas_in

# What R, pandas, Excel, SPSS, Stata and databases write for a gap. "N/A" and "None" are typed by people, as answers.
GAP_MARKS = ["NA", "NaN", "nan", "<NA>", "#N/A", "#NULL!", "NULL", "."]
_COUNTING = r"^(-?[1-9][0-9]{0,17}|0)$"
_PLAIN = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_IS_TEXT = r"^[-+]?0\d+$|^[-+]?\d{19,}$"  # An id such as 007, or one too long for a number.
EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234 mean different things in different countries.
_NAME_IT = "Name the decimal mark."


class Reading(NamedTuple):
    """What is known of a file's cells beforehand."""

    id: str | None = None
    decimal: str | None = None
    comma_locale: bool = False  # whether its separator shows a country that writes decimal commas


class Typed(NamedTuple):
    table: pl.DataFrame  # with its numeric columns as numbers
    ambiguous: dict[str, str]
    respelt: dict[str, str]
    notes: list[str]


def typed(table: pl.DataFrame, reading: Reading, ids: Collection[str], numbers: Mapping[str, Collection[str]]) -> Typed:
    """`ids` are columns that must stay as they are written, and `numbers` cells that a workbook holds as such."""
    table = table.with_columns(_as_id(table[name]) for name in ids)
    table = table.with_columns(column.cast(pl.Int64) for column in table if _counts(column))
    texts = [
        _Text(column, reading.comma_locale, numbers.get(column.name, ()))
        for column in table
        if column.dtype == pl.String and column.name not in ids
    ]
    # Only columns of numbers speak for the whole file, and only of its marks.
    numeric = [text for text in texts if text.is_numeric]
    shown = {mark for text in numeric for mark in text.shown}
    gaps = {gap for text in numeric for gap in text.gaps}
    if not any(column.has_nulls() for column in table if column.dtype.is_numeric()):
        gaps |= {gap for text in texts for gap in text.gaps if not text.holds_codes}

    columns, ambiguous, respelt, ticked = [], {}, dict[str, str](), []
    for text in texts:
        name, marks = text.column.name, {reading.decimal} if reading.decimal else text.shown or shown
        if text.commas == "either" and not reading.decimal and ("," in shown or reading.comma_locale):
            ambiguous[name] = f"holds {text.example}, which could be a decimal or two ticked options. {_NAME_IT}"
        elif text.commas == "ticks" or (text.commas == "either" and reading.decimal != ","):
            columns.append(text.column.replace(list(gaps), None) if gaps else text.column)
            ticked.append(name)
        elif len(marks) != 1 and text.either:
            ambiguous[name] = f"holds {text.either}, which could be a decimal or over a thousand. {_NAME_IT}"
        else:
            columns.append(text.converted("," if marks == {","} else ".", sorted(gaps)))
            respelt |= {name: text.respelt} if text.respelt else {}
    notes = [f"Read {listing(map(repr, sorted(gaps)))} as a gap."] if gaps else []
    notes += [f"Read {listing(ticked, 5)} as ticked options, and not as decimals."] if ticked else []
    return Typed(table.with_columns(columns), ambiguous, respelt, notes)


def whole_if_possible(column: pl.Series) -> pl.Series:
    """Integers, where a column of floats holds nothing else: SAS and SPSS store ids and codes that way."""
    if not column.dtype.is_float():
        return column
    column = column.fill_nan(None)
    return column.cast(pl.Int64) if ((column == column.round()) & (column.abs() < 2**53)).all() else column


class _Text:
    """A column of text, judged by its distinct values."""

    def __init__(self, column: pl.Series, comma_locale: bool, numbers: Collection[str]) -> None:
        self.column, self.values = column, column.drop_nulls().unique()
        is_typed = self.values.is_in(list(numbers))
        self.fits = {mark: self.values.str.contains(_written_with(mark)) & ~is_typed for mark in ".,"}
        point, comma, gap = self.fits["."], self.fits[","], self.values.is_in(GAP_MARKS)
        self.gaps, commas = self.values.filter(gap), self.values.filter(comma & ~point)
        self.commas = commas_in(column, self.values) if len(commas) else "decimals"
        self.example = str(commas.min())
        self.is_numeric = self.commas == "decimals" and (point | comma | gap | is_typed).all()
        #: The decimal marks that alone explain some value.
        self.shown = {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
        either = self.values.filter(self.values.str.contains(EITHER) & ~is_typed)
        #: A value that cannot be read unless the mark is known.
        self.either = (
            min(either, default=None) if either.str.contains(",").any() or comma_locale or "," in self.shown else None
        )
        #: A value that `converted` wrote in another way.
        self.respelt: str | None = None

    @property
    def holds_codes(self) -> bool:
        """Among countries or regions, NA is one of them."""
        return len(self.values) > 2 and self.values.str.contains(r"^[A-Z]{2}$").all()

    def converted(self, decimal: str, gaps: list[str]) -> pl.Series:
        bare = self.values.str.replace_all(rf"[^-+\deE{decimal}]", "").str.replace(",", ".", literal=True)
        plain, column = bare.zip_with(self.fits[decimal], self.values).set(self.values.is_in(gaps), None), self.column
        if self.shown == {".", ","} and not self.either and decimal == ".":  # Typed by hand, now this way and now that.
            plain = plain.str.replace(r"^([-+]?\d+),(\d+)$", "$1.$2")
        if plain.ne_missing(self.values).any():
            column = column.replace_strict(self.values, plain, return_dtype=pl.String)
        if plain.str.contains(_PLAIN).all() and not plain.str.contains(_IS_TEXT).any():
            has_fractions = plain.str.contains("[.eE]").any()
            column = whole_if_possible(column.cast(pl.Float64)) if has_fractions else column.cast(pl.Int64)
            plain = plain.cast(pl.Float64 if has_fractions else pl.Int64).cast(column.dtype)
        self.respelt = next(iter(self.values.filter(plain.cast(pl.String).ne_missing(self.values)).head(1)), None)
        return column


def _as_id(column: pl.Series) -> pl.Series:
    """One NA may be somebody's initials. Several among numbers are R's gaps."""
    if column.dtype == pl.String and (marked := column.is_in(GAP_MARKS)).sum() > 1:
        rest = column.set(marked.fill_null(False), None)
        return rest if _counts(rest) and column.filter(marked).is_duplicated().all() else column
    return column


def _counts(column: pl.Series) -> bool:
    """Whether it is text that holds plain whole numbers, which are the same once they are written out again."""
    return column.dtype == pl.String and all(part.str.contains(_COUNTING).all() for part in (column.head(20), column))


def _written_with(decimal: str) -> str:
    grouping = "[, \u00a0\u202f']" if decimal == "." else "[. \u00a0\u202f']"
    return rf"^[-+]?(\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)([{decimal}]\d+)?([eE][-+]?\d+)?$"
