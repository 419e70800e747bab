"""Opening survey files, each by the reader for its format."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

import polars as pl

from iconet._errors import InputError, reason
from iconet._limits import COLUMNS
from iconet.reading import _delimited, _excel, _qualtrics, _redcap, _statistical
from iconet.reading._combine import combine
from iconet.reading._scan import Scan
from iconet.reading._survey import PART, Survey


def read(
    *paths: str | os.PathLike[str],
    id: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Survey:
    """Read CSV, TSV, Excel, SPSS, Stata, SAS transport or Parquet files as they were exported.

    Files with the same columns are stacked, and the rest joined on `id`, which defaults to the one column that they
    share. A REDCap data dictionary among them supplies the labels. `encoding`, `sheet` and `decimal` overrule what
    the files suggest. Parquet of over 200,000 rows stays on disk, and is read as it is needed.
    """
    surveys = [_read_one(Path(path), encoding, sheet, decimal) for path in paths]
    dictionaries = [survey for survey in surveys if _redcap.is_dictionary(survey)]
    answers = [survey for survey in surveys if survey not in dictionaries] or surveys
    if not answers:
        raise InputError("Name at least one data file.")
    survey = combine(answers, id)
    for dictionary in dictionaries if answers != surveys else []:
        survey = _redcap.with_dictionary(survey, dictionary)
    return replace(survey, rows=survey.table) if survey.size <= PART else survey


def _read_one(path: Path, encoding: str | None, sheet: str | None, decimal: str | None) -> Survey:
    try:
        with path.open("rb") as file:
            start = file.read(32)
        if start.startswith(b"PAR1"):
            survey = Survey(Scan.of(path))
        elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            survey = _excel.read(path, sheet, decimal)
        elif kind := _statistical.kind(path, start):
            survey = _statistical.read(path, kind, encoding)
        else:
            survey = _delimited.read(path.read_bytes(), encoding, decimal)
        COLUMNS.check(len(survey.columns), "it has")
    except (InputError, OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read {path}: {reason(error)}.") from error
    survey = _qualtrics.without_previews(survey)
    if not survey.size:
        raise InputError(" ".join([f"There are no answers in {path}.", *survey.notes]))
    return replace(survey, source=path.name)
