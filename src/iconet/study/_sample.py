"""The part of a very large survey that is held in memory, on which scales are settled and a model's form is chosen."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from iconet._arrays import Bools, Ints
from iconet.reading import PART, Survey
from iconet.study._timeline import Timeline

HOLDERS = 20  # Of each rare answer: enough that checks which count people judge it as they would in the whole.
MANY = 500  # Different answers, past which a column is represented by its ends.


def drawn(size: int, most: int) -> pl.Series:
    """Which rows a random sample takes. It is the same on every run."""
    chosen = np.zeros(size, bool)
    chosen[np.random.default_rng(0).choice(size, min(size, most), replace=False)] = True
    return pl.Series(chosen)


def parts_of(survey: Survey, timeline: Timeline | None) -> Iterator[tuple[Survey, Ints]]:
    """Each part of a survey, with where its rows lie. A person's rows stay together."""
    if timeline and survey.size > PART:
        yield from ((survey.only(pl.Series(rows)), np.flatnonzero(rows)) for rows in timeline.parts())
        return
    start = 0
    for part in survey.parts():
        yield part, np.arange(start, start := start + part.size)


def sample_of(survey: Survey, columns: Collection[str], rows: Bools | None = None) -> Survey:
    """The `rows`, which by default are the sampled ones, with these columns in memory."""
    if survey.size > PART:
        survey = survey.only(pl.Series(sampled(survey, columns) if rows is None else rows))
    return survey.holding(columns)


def sampled(survey: Survey, columns: Collection[str], timeline: Timeline | None = None) -> Bools:
    """Random people, and some who gave each rare or extreme answer, so that no level and no stray code is missed."""
    if survey.size <= PART:
        return np.ones(survey.size, bool)
    chosen = pl.Series(timeline.some(PART)) if timeline else drawn(survey.size, PART)
    found = sorted(set(filter(None, map(survey.lookup, columns))))
    rare_rows = [row for name in found for row in _rows_with_rare_answers(survey.rows.get_column(name), chosen)]
    rows = (chosen.scatter(sorted(set(rare_rows)), True) if rare_rows else chosen).to_numpy()
    return timeline.with_others(timeline.person[rows]) if timeline else rows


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
