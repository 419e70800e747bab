"""Turning columns of text into numbers, where that loses nothing and can mean only one thing."""

import polars as pl

from iconet._errors import listing

# What R, pandas, Excel, SPSS, Stata and databases write for a gap. "N/A" and "None" are typed by people, as answers.
GAP_MARKS = ["NA", "NaN", "nan", "<NA>", "#N/A", "#NULL!", "NULL", "."]
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_IS_TEXT = r"^[-+]?0\d+$|^\d{19,}$"  # An id such as 007, or one too long for a number.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234 mean different things in different countries.


def _written_with(decimal: str) -> str:
    grouping = "[, \u00a0\u202f']" if decimal == "." else "[. \u00a0\u202f']"
    return rf"^[-+]?(\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+)([{decimal}]\d+)?([eE][-+]?\d+)?$"


def typed(
    table: pl.DataFrame, decimal: str | None, comma_locale: bool
) -> tuple[pl.DataFrame, dict[str, str], list[str]]:
    """The table with its numeric columns as numbers, the columns that stay in doubt, and notes for the user.

    Each column's distinct values are looked at, and not every cell.
    """
    table = table.with_columns(_if_counting(column) for column in table if column.dtype == pl.String)
    distinct = {column.name: column.drop_nulls().unique() for column in table if column.dtype == pl.String}
    marks, in_doubt, shown = set[str](), {}, set[str]()
    fits = {
        name: {mark: values.str.contains(_written_with(mark)) for mark in ".,"} for name, values in distinct.items()
    }
    own = {}
    for name, values in distinct.items():
        point, comma, gap = fits[name]["."], fits[name][","], values.is_in(GAP_MARKS)
        if (point | comma | gap).all():
            marks |= set(values.filter(gap))
        # Values that only one decimal mark explains. They speak for the file only in columns of numbers.
        own[name] = {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
        shown |= own[name] if (point | comma | gap).all() else set()

    columns = []
    for name, values in distinct.items():
        evidence = {decimal} if decimal else own[name] or shown
        either = values.filter(values.str.contains(_EITHER))
        if len(evidence) != 1 and (either.str.contains(",").any() or (comma_locale and len(either))):
            in_doubt[name] = (
                f"holds {either.sort()[0]}, which could be a decimal or over a thousand. Name the decimal mark."
            )
            continue
        mark = "," if evidence == {","} else "."
        columns.append(_convert(table[name], values, fits[name][mark], mark, sorted(marks)))
    notes = [f"Read {listing(map(repr, sorted(marks)))} as a gap."] * bool(marks)
    return table.with_columns(columns), in_doubt, notes


def _if_counting(column: pl.Series) -> pl.Series:
    """Plain whole numbers, as most ids are, which are too many to look at one by one."""
    plain = r"^([1-9][0-9]{0,17}|0)$"
    return (
        column.cast(pl.Int64) if all(part.str.contains(plain).all() for part in (column.head(20), column)) else column
    )


def _convert(column: pl.Series, values: pl.Series, fits: pl.Series, decimal: str, marks: list[str]) -> pl.Series:
    plain = (
        values.str.replace_all(rf"[^-+\deE{decimal}]", "").str.replace(",", ".", literal=True).zip_with(fits, values)
    )
    plain = plain.set(values.is_in(marks), None)
    if (plain != values).fill_null(True).any():
        column = column.replace_strict(values, plain, return_dtype=pl.String)
    if not plain.str.contains(_PLAIN).all() or plain.str.contains(_IS_TEXT).any():
        return column
    if plain.str.contains("[.eE]").any():
        return whole_if_possible(column.cast(pl.Float64, strict=False))
    return (
        column.cast(pl.Int64, strict=False) if plain.cast(pl.Int64, strict=False).count() == plain.count() else column
    )


def whole_if_possible(column: pl.Series) -> pl.Series:
    """Integers, where a column of floats holds nothing else: SAS and SPSS store ids and codes that way."""
    if not column.dtype.is_float():
        return column
    column = column.fill_nan(None)
    return column.cast(pl.Int64) if ((column == column.round()) & (column.abs() < 2**53)).all() else column
