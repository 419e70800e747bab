"""Telling the options ticked in one question, as in 1,3, from numbers with a decimal comma."""

from typing import Literal

import polars as pl

MOST_OPTIONS = 15  # In a question where nobody ticks more than two.
ENOUGH = 20  # Cells with a comma. So many decimals would hardly all look like two options.
STRAY_SHARE = 0.05  # Fewer lists than this may be people who ticked two where one was asked for.
_LIST = r"^\d\d?([,;|] ?\d\d?)+$"


def holds_ticks(column: pl.Series) -> bool:
    """Whether a column that was left as text holds lists of options' numbers, and more than a few strays."""
    return column.dtype == pl.String and _are_options(column.drop_nulls().unique()) and _has_many_lists(column)


def commas_in(column: pl.Series, values: pl.Series) -> Literal["ticks", "either", "decimals"]:
    """What the column's own cells show. `values` are its distinct ones."""
    if values.head(ENOUGH).str.contains(r",\d{3}").any() or not _are_options(values):
        return "decimals"
    if values.str.contains(r"^\d\d?(,\d\d?){2,}$|^\d\d?(;|\||, )\d").any():
        return "ticks"
    pairs = [text.split(",") for text in values.filter(values.str.contains(r"^\d+,\d+$"))]
    alone, seconds = {*values.filter(values.str.contains(r"^\d+$"))}, {second for _, second in pairs}
    unseen = seconds - alone - {first for first, _ in pairs}
    if (
        seconds <= {"5", "25", "75"}
        or len(unseen) > 2
        or "0" in unseen
        or any(a == b or max(int(a), int(b)) > MOST_OPTIONS or b != str(int(b)) for a, b in pairs)
    ):
        return "decimals"
    is_plain = all({*pair} <= alone for pair in pairs) or column.str.contains(",", literal=True).sum() >= ENOUGH
    return "ticks" if is_plain and _has_many_lists(column) else "either"


def _are_options(values: pl.Series) -> bool:
    numbers = values.filter(values.str.contains(r"^[-+]?[\d.,;| ]+$"))
    return (numbers.str.contains(_LIST) | numbers.str.contains(r"^-?\d+$")).all()


def _has_many_lists(column: pl.Series) -> bool:
    return column.str.contains(_LIST).sum() > STRAY_SHARE * column.count()
