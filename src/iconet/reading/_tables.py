"""Between the caller's kind of table and Polars."""

import os
from collections.abc import Collection
from typing import Any, TypeAlias

import polars as pl
from narwhals import dependencies

from iconet._errors import InputError
from iconet.reading._arrow import from_table
from iconet.reading._files import read
from iconet.reading._ids import is_named_as_id
from iconet.reading._survey import Survey

#: A `Survey`, a path or a list of paths, or a pandas, Polars or Arrow table.
Data: TypeAlias = Any


def as_survey(data: Data, id: str | None = None, columns: Collection[str] = ()) -> Survey:
    """Files are joined on `id`. If a pandas table has all of `columns`, only those are converted."""
    if isinstance(data, Survey):
        return data
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        return read(*paths, id=id)
    if dependencies.is_pandas_dataframe(data):
        return _from_pandas(data, id, columns)
    if dependencies.is_pyarrow_table(data):
        return from_table(data)
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Survey(data.collect() if isinstance(data, pl.LazyFrame) else data)
    raise InputError(f"Expected a path, a Survey, or a pandas, Polars or Arrow table, but got {type(data).__name__}.")


def like(data: Data, table: pl.DataFrame) -> Any:
    """The table, as the kind that `data` is."""
    if dependencies.is_pandas_dataframe(data):
        return table.to_pandas()
    return table.to_arrow() if dependencies.is_pyarrow_table(data) else table


def _from_pandas(frame: Any, id: str | None, wanted: Collection[str]) -> Survey:
    # The levels of a MultiIndex are joined, as in phq9_t1.
    parts = (name if isinstance(name, tuple) else [name] for name in frame.columns)
    frame = frame.set_axis(["_".join(filter(None, map(str, each))) for each in parts], axis="columns")
    if levels := [name for name in frame.index.names if name in wanted and name not in frame]:
        frame = frame.reset_index(levels)
    for level in (name for name in frame.index.names if id is None and is_named_as_id(str(name)) and name not in frame):
        if (values := frame.index.get_level_values(level)).has_duplicates:  # A long table, indexed by its people.
            frame = frame.assign(**{level: values})
    # Where ids repeat, any column may hold the reason.
    ids = [id] if id else [name for name in frame.columns if is_named_as_id(name)]
    if (
        wanted
        and set(wanted) <= set(frame.columns)
        and not any(frame.duplicated([each]).any() for each in ids if each in frame)
    ):
        frame = frame.loc[:, frame.columns.isin(wanted)]
    if frame.columns.has_duplicates:
        raise InputError(
            f"The table has two columns named {frame.columns[frame.columns.duplicated()][0]!r}. Rename one."
        )
    ordered = {name: column.cat.categories for name, column in frame.items() if getattr(column.dtype, "ordered", False)}
    return Survey(
        pl.DataFrame({name: _series(column) for name, column in frame.items()}),
        orders={name: list(words) for name, words in ordered.items() if words.inferred_type == "string"},
        index=_series(frame.index.to_flat_index().to_series()),
    )


def _series(column: Any) -> pl.Series:
    """Arrow holds one type per column, so a column that mixes numbers and words becomes text."""
    column = column.sparse.to_dense() if hasattr(column, "sparse") else column
    column = (column.astype(object) if column.dtype == "category" else column).infer_objects()
    return pl.from_pandas(column.astype("string") if column.dtype == object else column)  # type: ignore[return-value]
