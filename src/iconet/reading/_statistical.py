"""SPSS, Stata and SAS files, which carry their own labels and missing codes."""

from pathlib import Path
from typing import Any

import polars as pl

from iconet._errors import InputError
from iconet._words import as_number
from iconet.reading._numbers import whole_if_possible
from iconet.reading._survey import Survey

_SIGNS = {b"$FL2": "sav", b"$FL3": "sav", b"<stata_dta>": "dta", b"HEADER RECORD*******LIB": "xport"}
_SUFFIXES = {".dta": "dta", ".sas7bdat": "sas7bdat"}  # These start with no words, or did before Stata 13.


def kind(path: Path, start: bytes) -> str | None:
    return next((name for sign, name in _SIGNS.items() if start.startswith(sign)), _SUFFIXES.get(path.suffix.lower()))


def read(path: Path, kind: str, encoding: str | None) -> Survey:
    import pyreadstat  # Slow to import, and few files need it.

    # Only SPSS's missing codes are asked for: in Stata files the option garbles the gaps of integer columns.
    options = {"user_missing": True} if kind == "sav" else {}
    try:
        table, about = getattr(pyreadstat, f"read_{kind}")(path, output_format="polars", encoding=encoding, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(str(error)) from error

    columns, missing = [], {}
    for column in table:
        ranges = about.missing_ranges.get(column.name, [])
        declared = pl.any_horizontal(False, *(_within(column, each) for each in ranges))
        if ranges and column.dtype.is_numeric():
            held = table.select(pl.lit(column).filter(declared).unique()).to_series()
            missing[column.name] = sorted({*held, *(each["lo"] for each in ranges if each["lo"] == each["hi"])})
        answers = table.select(pl.when(~declared).then(pl.lit(column)).alias(column.name)).to_series()
        columns.append(answers.replace("", None) if answers.dtype == pl.String else whole_if_possible(answers))

    value_labels = {
        name: {float(code): word for code, word in words.items() if code not in missing.get(name, ())}
        for name, words in about.variable_value_labels.items()
        if table[name].dtype.is_numeric() and not any(isinstance(code, str) for code in words)
    }
    misleading = [
        name for name, words in value_labels.items() if any(as_number(w) not in (None, c) for c, w in words.items())
    ]
    note = f"The labels of {', '.join(misleading)} are numbers other than the stored codes. The codes are used."
    return Survey(
        pl.DataFrame(columns),
        labels={name: label for name, label in about.column_names_to_labels.items() if label},
        value_labels={name: words for name, words in value_labels.items() if name not in misleading},
        missing=missing,
        nominal=frozenset(name for name, measure in about.variable_measure.items() if measure == "nominal"),
        notes=(note,) if misleading else (),
    )


def _within(column: pl.Series, ends: Any) -> pl.Expr:
    """SPSS declares missing values as ranges, and a text column's as plain strings."""
    low, high = (ends["lo"], ends["hi"]) if isinstance(ends, dict) else (ends, ends)
    return pl.lit(column).is_between(pl.lit(low), pl.lit(high))
