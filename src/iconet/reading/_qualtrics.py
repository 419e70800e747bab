"""Qualtrics's previews, tests and spam, which it exports beside the real responses in every format."""

from dataclasses import replace

import polars as pl

from iconet._errors import count
from iconet.reading._survey import Survey

# As words, or as the codes 1, 2 and 8, alone or added to another status's.
_NOT_REAL = r"(?i)preview|test|spam|^(1|2|8|9|12|17)$"


def without_previews(survey: Survey) -> Survey:
    table = survey.table
    if "Status" not in table or not {"ResponseId", "ResponseID"} & {*table.columns}:
        return survey
    channel = pl.col("^DistributionChannel$").cast(pl.String).is_in(["preview", "test"])
    unreal = pl.any_horizontal(pl.col("Status").cast(pl.String).str.contains(_NOT_REAL), channel).fill_null(False)
    if (left_out := table.filter(unreal)).is_empty():
        return survey
    note = f"Left out {count(len(left_out), 'preview, test or spam row', 'preview, test or spam rows')}."
    return replace(survey, table=table.filter(~unreal), left_out=left_out, notes=(*survey.notes, note))
