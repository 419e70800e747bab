"""Opening survey files, each by the reader for its format."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl

from iconet._errors import InputError, reason
from iconet._limits import COLUMNS
from iconet.reading import _arrow, _compressed, _delimited, _excel, _qualtrics, _r, _redcap, _statistical
from iconet.reading._combine import combine, join_key
from iconet.reading._numbers import Reading
from iconet.reading._survey import PART, Survey

SIGN_BYTES = 256  # Enough to tell the format.


def read(
    *paths: str | os.PathLike[str],
    id: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Survey:
    """Read CSV, TSV, Excel, SPSS, Stata, SAS, R, Feather or Parquet files, or a folder of Parquet, as exported.

    Files with the same columns are stacked, and the rest joined on `id`, which defaults to the one column that they
    share. A REDCap data dictionary among them supplies the labels. `encoding`, `sheet` and `decimal` overrule what
    the files suggest, and `sheet` also picks a data frame from an R workspace. Parquet of over 200,000 rows stays on
    disk, and is read as it is needed.
    """
    surveys = [_read_one(Path(path), encoding, sheet, Reading(id, decimal)) for path in paths]
    dictionaries = [survey for survey in surveys if _redcap.is_dictionary(survey)]
    answers = [survey for survey in surveys if survey not in dictionaries] or surveys
    if not answers:
        raise InputError("Name at least one data file.")
    if not id and (key := join_key(answers, None)) and any(key in each.respelt | each.ambiguous for each in answers):
        return read(*paths, id=key, encoding=encoding, sheet=sheet, decimal=decimal)
    survey = combine(answers, id)
    for dictionary in dictionaries if answers != surveys else []:
        survey = _redcap.with_dictionary(survey, dictionary)
    return replace(survey, rows=survey.table) if survey.size <= PART else survey


def _read_one(path: Path, encoding: str | None, sheet: str | None, reading: Reading) -> Survey:
    try:
        survey = _arrow.read_parquet(path) if path.is_dir() else _read_file(path, encoding, sheet, reading)
        COLUMNS.check(len(survey.columns), "it has")
    except (InputError, OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read {path}: {reason(error)}.") from error
    survey = _qualtrics.without_previews(survey)
    if not survey.size:
        raise InputError(" ".join([f"There are no answers in {path}.", *survey.notes]))
    return replace(survey, source=path.resolve().name if path.is_dir() else path.name)


def _read_file(path: Path, encoding: str | None, sheet: str | None, reading: Reading) -> Survey:
    with path.open("rb") as file:
        start = file.read(SIGN_BYTES)
    if start.startswith(b"PAR1"):
        return _arrow.read_parquet(path)
    name, inner = _compressed.unpacked(path, start) or (path.name, None)
    start = start if inner is None else inner[:SIGN_BYTES]
    if kind := _statistical.kind(name, start):
        return _statistical.read(path if inner is None else inner, kind, encoding)
    content = path.read_bytes() if inner is None else inner
    if start.startswith(b"PAR1"):
        raise InputError("it is Parquet that was compressed again. Unpack it first")
    if start.startswith((b"ARROW1", b"FEA1")):
        return _arrow.read_feather(content)
    if start.startswith(_r.WORKSPACE + _r.OBJECT):
        return _r.read(content, sheet, encoding)
    if start.startswith((_compressed.ZIP, b"\xd0\xcf\x11\xe0")):
        return _excel.read(content, sheet, reading)
    return _delimited.read(content, encoding, reading)
