"""Columns that come with their own labels and missing codes, as those of SPSS, Stata, SAS and R do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from iconet._words import as_number
from iconet.reading._numbers import whole_if_possible
from iconet.reading._scan import Scan
from iconet.reading._survey import Survey


@dataclass(frozen=True)
class About:
    """What a file says of one column."""

    label: str | None = None
    words: Mapping[Any, str] = field(default_factory=dict)  # for each code
    missing: tuple[tuple[Any, Any], ...] = ()  # ranges of codes that mean no answer
    order: tuple[str, ...] = ()  # the levels of an ordered factor
    nominal: bool = False

    def is_missing(self, code: Any) -> bool:
        return any(low <= code <= high for low, high in self.missing)


def labelled(rows: pl.DataFrame | Scan, abouts: Mapping[str, About]) -> Survey:
    """The survey in which the declared missing codes are gaps."""
    missing, value_labels, misleading = dict[str, list[float]](), dict[str, dict[float | str, str]](), []
    for name, about in abouts.items():
        is_numeric = rows.schema[name].is_numeric()
        values = rows.get_column(name).drop_nulls().unique().to_list() if about.missing else []
        if held := [value for value in values if about.is_missing(value)]:
            rows = rows.with_columns(pl.selectors.by_name(name).replace(held, None))
        if about.missing and is_numeric:
            missing[name] = sorted({*held, *(low for low, high in about.missing if low == high)})
        words = _for_codes(about, is_numeric)
        if any(as_number(word) not in (None, code) for code, word in words.items() if not isinstance(code, str)):
            misleading.append(name)
        elif words:
            value_labels[name] = words
    note = f"The labels of {', '.join(misleading)} are numbers other than the stored codes. The codes are used."
    return Survey(
        rows,
        labels={name: about.label for name, about in abouts.items() if about.label},
        value_labels=value_labels,
        missing=missing,
        nominal=frozenset(name for name, about in abouts.items() if about.nominal),
        orders={
            name: list(about.order) for name, about in abouts.items() if about.order and not _counts_up(about.order)
        },
        notes=(note,) if misleading else (),
    )


def tidied(table: pl.DataFrame) -> pl.DataFrame:
    """These programs write a gap among words as empty text, and whole numbers as floats."""
    return pl.DataFrame(
        [column.replace("", None) if column.dtype == pl.String else whole_if_possible(column) for column in table]
    )


def _counts_up(levels: tuple[str, ...]) -> bool:
    """Levels that are rising numbers are simply those numbers, as they would be in a text file."""
    numbers = [number for level in levels if (number := as_number(level)) is not None]
    return len(numbers) == len(levels) and numbers == sorted(numbers)


def _for_codes(about: About, is_numeric: bool) -> dict[float | str, str]:
    """The labels of answers. Among numbers, a letter or NaN is a tagged gap, as Stata's .a is."""
    words: dict[float | str, str] = {}
    for code, word in about.words.items():
        number = as_number(str(code))
        if (number is not None or not is_numeric) and not about.is_missing(code):
            words[str(code) if number is None else number] = word
    return words
