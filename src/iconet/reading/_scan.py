"""Rows that stay in their Parquet files until they are needed, so that memory does not grow with a file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from iconet._arrays import Ints
from iconet._errors import InputError, reason

_CELLS = 20_000_000  # Read at once, however few of their rows are wanted.


def scan_file(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)


@dataclass(frozen=True, eq=False)
class Scan:
    """It offers what a `Survey` needs of a Polars table."""

    files: tuple[tuple[Path, pl.LazyFrame, int], ...]  # each with its number of rows
    schema: pl.Schema
    rows: Ints  # those wanted, rising, and counted through all the files
    held: pl.DataFrame = field(default_factory=pl.DataFrame)  # the columns of them that are read already

    @classmethod
    def of(cls, path: Path, partitions: Mapping[str, object]) -> Self:
        """`partitions` are further columns, each with one value for all rows."""
        frame = scan_file(path)
        size, kinds = frame.select(pl.len()).collect().item(), frame.collect_schema()
        wrapped = (
            pl.nth(at).ext.storage() for at, kind in enumerate(kinds.dtypes()) if isinstance(kind, pl.BaseExtension)
        )
        frame = frame.with_columns(
            *wrapped, **{name: pl.lit(own) for name, own in partitions.items() if name not in kinds}
        )
        return cls(((path, frame, size),), frame.collect_schema(), np.arange(size, dtype=np.uint32))

    @classmethod
    def stacked(cls, scans: Sequence["Scan"]) -> Self:
        """Files with the same columns, one under the other."""
        empty = [pl.DataFrame(schema={name: scan.schema[name] for name in scans[0].columns}) for scan in scans]
        starts = np.cumsum([0, *(sum(size for *_, size in scan.files) for scan in scans)], dtype=np.uint32)
        rows = np.concatenate([start + scan.rows for start, scan in zip(starts, scans, strict=False)])
        return cls(sum((scan.files for scan in scans), ()), pl.concat(empty, how="vertical_relaxed").schema, rows)

    @property
    def columns(self) -> list[str]:
        return self.schema.names()

    def __len__(self) -> int:
        return len(self.rows)

    def filter(self, chosen: pl.Series) -> Self:
        return replace(self, rows=self.rows[chosen.fill_null(False).to_numpy()], held=pl.DataFrame())

    def slice(self, start: int, size: int) -> Self:
        return replace(self, rows=self.rows[start : start + size], held=pl.DataFrame())

    def with_columns(self, column: pl.Expr) -> Self:
        """The expression must keep its column's name and type."""
        files = tuple((path, frame.with_columns(column), size) for path, frame, size in self.files)
        return replace(self, files=files, held=pl.DataFrame())

    def get_column(self, name: str) -> pl.Series:
        return (self.held if name in self.held else self.read([name]))[name]

    def whole(self) -> pl.DataFrame:
        return (
            pl.DataFrame([self.held[name] for name in self.columns])
            if self.held.width == len(self.schema)
            else self.read(self.columns)
        )

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        kinds = {name: self.schema[name] for name in columns}
        return pl.concat([pl.DataFrame(schema=kinds), *self._spans(kinds)], rechunk=True)

    def _spans(self, kinds: dict[str, pl.DataType]) -> Iterator[pl.DataFrame]:
        wanted, start = [pl.selectors.by_name(name).cast(kind) for name, kind in kinds.items()], 0
        for path, frame, size in self.files if kinds else ():
            edges = np.r_[start : start + size : max(_CELLS // len(kinds), 1), start + size].astype(self.rows.dtype)
            for rows in filter(len, np.split(self.rows, np.searchsorted(self.rows, edges))[1:-1]):
                try:
                    span = frame.slice(int(rows[0]) - start, int(rows[-1] - rows[0]) + 1).select(wanted).collect()
                    yield span if len(span) == len(rows) else span[rows - rows[0]]
                except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                    raise InputError(f"Cannot read {path}: {reason(error)}.") from error
            start += size
