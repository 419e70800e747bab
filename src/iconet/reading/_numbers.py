"""Turning columns of text into numbers, where that loses nothing and can mean only one thing."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from iconet._errors import listing
from iconet.reading._ticks import commas_in

# What R, pandas, Excel, SPSS, Stata and databases write for a gap. "N/A" and "None" are typed by people, as answers.
GAP_MARKS = ["NA", "NaN", "nan", "<NA>", "#N/A", "#NULL!", "NULL", "."]
_COUNTING = r"^(-?[1-9][0-9]{0,17}|0)$"
_SHORTEST = r"^-?(0|[1-9][0-9]{0,7})\.(0|[0-9]{0,6}[1-9])$"  # A fraction that is written out again as it was.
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
    table = table.with_columns(_as_id(table[name]) for name in ids) if ids else table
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

    # A workbook that holds no fraction as a number had its decimals written out as text, all in one country's way.
    is_all_text = bool(numbers) and not any("." in cell for cells in numbers.values() for cell in cells)

    columns, ambiguous, respelt, ticked = [], {}, dict[str, str](), []
    for text in texts:
        name, marks = text.column.name, {reading.decimal} if reading.decimal else text.shown or shown
        # Where commas may be anything, another column's 7,5 does not make a thousand of 1.234.
        is_borrowed = marks == {","} and not (reading.decimal or text.shown or reading.comma_locale or is_all_text)
        if text.commas == "either" and not reading.decimal and ("," in shown or reading.comma_locale):
            ambiguous[name] = f"holds {text.example}, which could be a decimal or two ticked options. {_NAME_IT}"
        elif text.commas == "ticks" or (text.commas == "either" and reading.decimal != ","):
            columns.append(text.column.replace(list(gaps), None) if gaps else text.column)
            ticked.append(name)
        elif text.either and (is_borrowed or (len(marks) != 1 and text.needs_mark)):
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
    values = column.drop_nulls().to_numpy()
    gaps = np.isnan(values)
    column, values = (column.fill_nan(None), values[~gaps]) if gaps.any() else (column, values)
    return column.cast(pl.Int64) if ((values == values.round()) & (np.abs(values) < 2**53)).all() else column


class _Text:
    """A column of text, judged by its distinct values."""

    def __init__(self, column: pl.Series, comma_locale: bool, numbers: Collection[str]) -> None:
        self.column, self.values = column, column.drop_nulls().unique()
        self.gaps, self.is_numeric = self.values.filter(gap := self.values.is_in(GAP_MARKS)), gap.all()
        self.fits: dict[str, pl.Series] = {}
        self.commas, self.example = "decimals", ""
        #: The decimal marks that alone explain some value.
        self.shown = set[str]()
        #: A value that each mark reads differently, and whether a point may not simply be assumed.
        self.either: str | None = None
        self.needs_mark = False
        #: A value that `converted` wrote in another way.
        self.respelt: str | None = None
        if not self.values.str.contains(r"^[-+.]*\d").any():
            return
        is_text = ~self.values.is_in(list(numbers)) if numbers else gap | True
        self.fits = {mark: self.values.str.contains(_written_with(mark)) & is_text for mark in ".,"}
        point, comma = self.fits["."], self.fits[","]
        self.shown = {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
        if "," in self.shown:
            self.commas, self.example = commas_in(column, self.values), str(self.values.filter(comma & ~point).min())
        self.is_numeric = self.commas == "decimals" and (point | comma | gap).filter(is_text).all()
        either = self.values.filter(point & comma)
        either = either.filter(either.str.contains(EITHER))
        self.either = str(either.min()) if len(either) else None
        self.needs_mark = comma_locale or "," in self.shown or either.str.contains(",").any()

    @property
    def holds_codes(self) -> bool:
        """Among countries or regions, NA is one of them."""
        return len(self.values) > 2 and self.values.str.contains(r"^[A-Z]{2}$").all()

    def converted(self, decimal: str, gaps: list[str]) -> pl.Series:
        plain, column = self._with_points(decimal), self.column
        plain = plain.set(self.values.is_in(gaps), None) if len(self.gaps) else plain
        if len(changed := self.values.filter(plain.ne_missing(self.values))):
            column, self.respelt = column.replace_strict(self.values, plain, return_dtype=pl.String), changed[0]
        if not plain.str.contains(_PLAIN).all() or plain.str.contains(_IS_TEXT).any():
            return column
        has_fractions = plain.str.contains("[.eE]").any()
        column = whole_if_possible(column.cast(pl.Float64)) if has_fractions else column.cast(pl.Int64)
        if not self.respelt:
            same = plain.str.contains(_SHORTEST if column.dtype.is_float() else _COUNTING)
            self.respelt = None if same.all() else plain.filter(~same)[0]
        return column

    def _with_points(self, decimal: str) -> pl.Series:
        """The values, with numbers written as Python writes them."""
        if not self.fits:
            return self.values
        if self.shown == {".", ","} and not self.either and decimal == ".":  # By hand, now this way and now that.
            return self.values.str.replace(r"^([-+]?\d+),(\d+)$", "$1.$2")
        bare, others = self.values, rf"[^-+\deE{decimal}]"
        bare = bare.str.replace_all(others, "") if bare.str.contains(others).any() else bare
        bare = bare.str.replace(",", ".", literal=True) if decimal == "," else bare
        return bare.zip_with(self.fits[decimal], self.values)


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
