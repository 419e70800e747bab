"""Qualtrics's previews, tests and spam, which it exports beside the real responses in every format."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from iconet._errors import count
from iconet._words import squeeze
from iconet.reading._survey import Survey

# An anonymised export lacks some of its own columns, and other surveys have a Status or a StartDate too.
_TELLING = {"responseid", "recordeddate", "distributionchannel", "durationinseconds", "userlanguage"}
_COMMON = {"startdate", "enddate", "status", "progress", "finished", "ipaddress"}
_NEVER_WORDS = {"startdate", "enddate", "recordeddate", "progress", "durationinseconds"}
_NOT_REAL_WORDS = r"(?i)preview|test|spam|vorschau|aperçu|previa|prévia|anteprima|voorbeeld|prueba|courrier"
_NOT_REAL_BITS = 1 | 2 | 8  # Preview, test and spam. A status is a sum of such codes, as 40 is of 32 and 8.


def is_export(names: Collection[str]) -> bool:
    own = set(map(squeeze, names))
    return bool(own & _TELLING and own & _COMMON) or len(own & _COMMON) > 3


def is_label_row(names: list[str], cells: list[str]) -> bool:
    """Whether the row under the names holds the questions, in whatever language."""
    own = [cell for name, cell in zip(names, cells, strict=False) if squeeze(name) in _NEVER_WORDS]
    return is_export(names) and bool(own) and all(cell and not any(map(str.isdigit, cell)) for cell in own)


def without_previews(survey: Survey) -> Survey:
    if not is_export(survey.columns):
        return survey
    unreal = pl.repeat(False, survey.size, eager=True)
    if "Status" in survey.columns:
        status = survey.rows.get_column("Status").cast(pl.String)
        codes = status.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
        unreal |= ((codes & _NOT_REAL_BITS) > 0).fill_null(status.str.contains(_NOT_REAL_WORDS)).fill_null(False)
    if "DistributionChannel" in survey.columns:
        channel = survey.rows.get_column("DistributionChannel").cast(pl.String)
        unreal |= channel.is_in(["preview", "test"]).fill_null(False)
    if not unreal.any():
        return survey
    left_out = survey.only(unreal).table
    note = f"Left out {count(len(left_out), 'preview, test or spam row', 'preview, test or spam rows')}."
    return replace(survey, rows=survey.rows.filter(~unreal), left_out=left_out, notes=(*survey.notes, note))
