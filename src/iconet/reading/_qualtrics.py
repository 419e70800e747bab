"""Qualtrics's previews, tests and spam, which it exports beside the real responses in every format."""

from dataclasses import replace

import polars as pl

from iconet._errors import count
from iconet.reading._survey import Survey

# As words, or as the codes 1, 2 and 8, alone or added to another status's.
_NOT_REAL = r"(?i)preview|test|spam|^(1|2|8|9|12|17)$"


def without_previews(survey: Survey) -> Survey:
    if "Status" not in survey.columns or not {"ResponseId", "ResponseID"} & {*survey.columns}:
        return survey
    unreal = survey.rows.get_column("Status").cast(pl.String).str.contains(_NOT_REAL).fill_null(False)
    if "DistributionChannel" in survey.columns:
        channel = survey.rows.get_column("DistributionChannel").cast(pl.String)
        unreal |= channel.is_in(["preview", "test"]).fill_null(False)
    if not unreal.any():
        return survey
    left_out = survey.only(unreal).table
    note = f"Left out {count(len(left_out), 'preview, test or spam row', 'preview, test or spam rows')}."
    return replace(survey, rows=survey.rows.filter(~unreal), left_out=left_out, notes=(*survey.notes, note))
