"""SPSS, Stata and SAS files."""

import io
import re
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from iconet._errors import InputError
from iconet.reading._labelled import About, labelled, tidied
from iconet.reading._survey import Survey

_SIGNS = {b"$FL2": "sav", b"$FL3": "sav", b"<stata_dta>": "dta", b"HEADER RECORD*******LIB": "xport"}
_SUFFIXES = {".dta": "dta", ".sas7bdat": "sas7bdat", ".por": "por"}  # These start with no words, or did once.
_CLOCK = re.compile(r"(D|M)?TIME[\d.]*|HHMM[\d.]*")  # The formats of SPSS and SAS for a number of seconds.
DAY_SECONDS = 86_400


def kind(name: str, start: bytes) -> str | None:
    by_sign = (kind for sign, kind in _SIGNS.items() if start.startswith(sign))
    return next(by_sign, "por" if b"SPSS PORT FILE" in start else _SUFFIXES.get(Path(name).suffix.lower()))


def read(source: Path | bytes, kind: str, encoding: str | None) -> Survey:
    # Only SPSS's missing codes are asked for: in Stata files the option garbles the gaps of integer columns.
    options: dict[str, Any] = {"sav": {"user_missing": True}}.get(kind, {})
    load = partial(_load, source, kind, **options, **({} if kind == "por" else {"encoding": encoding}))
    table, about = load()
    if clocks := [name for name, shown in about.original_variable_types.items() if _CLOCK.fullmatch(shown or "")]:
        # The library would wrap 25 hours round to one o'clock.
        table = table.with_columns(map(from_seconds, load(usecols=clocks, disable_datetime_conversion=True)[0]))
    abouts = {
        name: About(
            about.column_names_to_labels.get(name),
            about.variable_value_labels.get(name, {}),
            () if table[name].dtype.is_temporal() else tuple(map(_ends, about.missing_ranges.get(name, ()))),
            nominal=about.variable_measure.get(name) == "nominal",
        )
        for name in table.columns
    }
    return labelled(tidied(table), abouts)


def from_seconds(seconds: pl.Series) -> pl.Series:
    """Times of day, or durations if any lies outside a day."""
    seconds = seconds.cast(pl.Float64).fill_nan(None)
    nanoseconds = (seconds * 1e6).round().cast(pl.Int64) * 1000
    return nanoseconds.cast(pl.Time if seconds.is_between(0, DAY_SECONDS, "left").all() else pl.Duration("ns"))


def _load(source: Path | bytes, kind: str, **options: Any) -> tuple[pl.DataFrame, Any]:
    import pyreadstat  # Slow to import, and few files need it.

    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        return getattr(pyreadstat, f"read_{kind}")(file, output_format="polars", **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(str(error)) from error


def _ends(missing: Any) -> tuple[Any, Any]:
    """SPSS declares missing values as ranges, and a text column's as plain strings."""
    return (missing["lo"], missing["hi"]) if isinstance(missing, dict) else (missing, missing)
