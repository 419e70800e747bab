"""Turning columns of text into numbers, where that loses nothing and can mean only one thing."""

import polars as pl

from iconet._errors import listing

# What R, pandas, Excel, SPSS, Stata and databases write for a gap. "N/A" and "None" are typed by people, as answers.
GAP_MARKS = ["NA", "NaN", "nan", "<NA>", "#N/A", "#NULL!", "NULL", "."]
_COUNTING = r"^([1-9][0-9]{0,17}|0)$"
_PLAIN = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_IS_TEXT = r"^[-+]?0\d+$|^[-+]?\d{19,}$"  # An id such as 007, or one too long for a number.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234 mean different things in different countries.


def typed(
    table: pl.DataFrame, decimal: str | None, comma_locale: bool
) -> tuple[pl.DataFrame, dict[str, str], list[str]]:
    """The table with its numeric columns as numbers, the columns that stay ambiguous, and notes for the user."""
    table = table.with_columns(column.cast(pl.Int64) for column in table if _counts(column))
    texts = [_Text(column, comma_locale) for column in table if column.dtype == pl.String]
    # Only columns of numbers speak for the whole file.
    numeric = [text for text in texts if text.is_numeric]
    gaps = sorted({gap for text in numeric for gap in text.gaps})
    shown = {mark for text in numeric for mark in text.shown}

    columns, ambiguous = [], {}
    for text in texts:
        marks = {decimal} if decimal else text.shown or shown
        if len(marks) != 1 and text.ambiguity:
            ambiguous[text.column.name] = f"{text.ambiguity}. Name the decimal mark."
        else:
            columns.append(text.converted("," if marks == {","} else ".", gaps))
    notes = [f"Read {listing(map(repr, gaps))} as a gap."] if gaps else []
    return table.with_columns(columns), ambiguous, notes


def whole_if_possible(column: pl.Series) -> pl.Series:
    """Integers, where a column of floats holds nothing else: SAS and SPSS store ids and codes that way."""
    if not column.dtype.is_float():
        return column
    column = column.fill_nan(None)
    return column.cast(pl.Int64) if ((column == column.round()) & (column.abs() < 2**53)).all() else column


class _Text:
    """A column of text, judged by its distinct values."""

    def __init__(self, column: pl.Series, comma_locale: bool) -> None:
        self.column, self.values = column, column.drop_nulls().unique()
        self.fits = {mark: self.values.str.contains(_written_with(mark)) for mark in ".,"}
        point, comma, gap = self.fits["."], self.fits[","], self.values.is_in(GAP_MARKS)
        self.is_numeric, self.gaps = (point | comma | gap).all(), self.values.filter(gap)
        #: The decimal marks that alone explain some value.
        self.shown = {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
        #: Why the column cannot be read unless the mark is known.
        self.ambiguity = ""
        either, commas = self.values.filter(self.values.str.contains(_EITHER)), self.values.filter(comma & ~point)
        if either.str.contains(",").any() or (comma_locale and len(either)):
            self.ambiguity = f"holds {either.sort()[0]}, which could be a decimal or over a thousand"
        elif len(commas) and not comma_locale and _could_be_ticks(commas):
            self.shown -= {","}
            self.ambiguity = f"holds {commas.sort()[0]}, which could be a decimal or two ticked options"

    def converted(self, decimal: str, gaps: list[str]) -> pl.Series:
        bare = self.values.str.replace_all(rf"[^-+\deE{decimal}]", "").str.replace(",", ".", literal=True)
        plain, column = bare.zip_with(self.fits[decimal], self.values).set(self.values.is_in(gaps), None), self.column
        if plain.ne_missing(self.values).any():
            column = column.replace_strict(self.values, plain, return_dtype=pl.String)
        if not plain.str.contains(_PLAIN).all() or plain.str.contains(_IS_TEXT).any():
            return column
        return (
            whole_if_possible(column.cast(pl.Float64)) if plain.str.contains("[.eE]").any() else column.cast(pl.Int64)
        )


def _counts(column: pl.Series) -> bool:
    """Whether it is text that holds plain whole numbers, as most ids do, which are too many to look at one by one."""
    return column.dtype == pl.String and all(part.str.contains(_COUNTING).all() for part in (column.head(20), column))


def _written_with(decimal: str) -> str:
    grouping = "[, \u00a0\u202f']" if decimal == "." else "[. \u00a0\u202f']"
    return rf"^[-+]?(\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)([{decimal}]\d+)?([eE][-+]?\d+)?$"


def _could_be_ticks(values: pl.Series) -> bool:
    """Qualtrics writes the options ticked in one question as "1,3", in rising order."""
    first, second = (values.str.extract(r"^([1-9]\d?),([1-9]\d?)$", n).cast(pl.Int64, strict=False) for n in (1, 2))
    return (first < second).fill_null(False).all()
