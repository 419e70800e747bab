"""The part of a very large survey that is held in memory, on which scales are settled and a model's form is chosen."""

from collections.abc import Collection

import numpy as np
import polars as pl

from iconet.reading import PART, Survey

HOLDERS = 20  # Of each rare answer: enough that checks which count people judge it as they would in the whole.
MANY = 500  # Different answers, past which a column is represented by its ends.


def drawn(size: int, most: int) -> pl.Series:
    """Which rows a random sample takes. It is the same on every run."""
    chosen = np.zeros(size, bool)
    chosen[np.random.default_rng(0).choice(size, min(size, most), replace=False)] = True
    return pl.Series(chosen)


def sample_of(survey: Survey, columns: Collection[str]) -> Survey:
    """Random people, and some who gave each rare or extreme answer, so that no level and no stray code is missed."""
    if survey.size > PART:
        chosen = drawn(survey.size, PART)
        found = sorted(set(filter(None, map(survey.lookup, columns))))
        rare_rows = [row for name in found for row in _rows_with_rare_answers(survey.rows.get_column(name), chosen)]
        survey = survey.only(chosen.scatter(sorted(set(rare_rows)), True) if rare_rows else chosen)
    return survey.holding(columns)


def _rows_with_rare_answers(column: pl.Series, chosen: pl.Series) -> list[int]:
    if column.dtype.is_nested() or column.dtype in (pl.Null, pl.Object):
        return []
    held = column.filter(chosen).drop_nulls().rename("answer").value_counts()
    if len(held) > MANY:
        return [row for row in (column.arg_min(), column.arg_max()) if row is not None]
    common = held.filter(pl.col("count") >= HOLDERS)["answer"]
    rows = (~column.is_in(common.implode())).fill_null(False).arg_true().head(PART)
    rare = pl.DataFrame({"answer": column.gather(rows), "row": rows}).group_by("answer", maintain_order=True)
    return rare.head(HOLDERS)["row"].head(HOLDERS * MANY).to_list()
