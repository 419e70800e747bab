"""Results as files. Text stays text in a spreadsheet, and numbers stay numbers."""

import io
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import polars as pl

from iconet._atomic import replacing
from iconet._errors import InputError
from iconet._limits import EXCEL_ROWS

TABLE_KINDS = (".csv", ".parquet", ".xlsx", ".json")
PAGE_KINDS = (".html", ".htm")
EXCEL_DIGITS = 15


def kind_of(path: str | os.PathLike[str], kinds: Collection[str]) -> str:
    if (kind := Path(path).suffix.lower()) not in kinds:
        raise InputError(f"Cannot tell what kind of file {path} should be. End its name in {', '.join(kinds)}.")
    return kind


def save_table(table: pl.DataFrame | Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """A table that comes in parts is written a part at a time."""
    write = {".csv": _csv, ".parquet": _parquet, ".xlsx": _excel, ".json": _json}[kind_of(path, TABLE_KINDS)]
    with replacing(path) as file:
        write(iter([table] if isinstance(table, pl.DataFrame) else table), file)


def _parquet(parts: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter  # Polars cannot add to a file.

    with ParquetWriter(file, (first := next(parts).to_arrow()).schema, compression="zstd") as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part.to_arrow())


def _json(parts: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    file.write(b"[")
    for number, part in enumerate(filter(len, parts)):
        if number:
            file.write(b",")
        file.write(part.write_json().encode()[1:-1])  # The rows, without their brackets.
    file.write(b"]")


def _csv(parts: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe in front."""

    def defused(text: pl.Expr) -> pl.Expr:
        risky = text.str.contains(r"^\s*[-=+@＝＋－＠]|^[\t\r]") & ~text.str.contains(r"^-\d+(\.\d+)?$")
        return pl.when(risky).then("'" + text).when(text != "").then(text)

    for number, table in enumerate(parts):
        names = pl.select(defused(pl.lit(pl.Series(table.columns)))).to_series()
        texts = [name for name, kind in table.schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)]
        safe = table.with_columns(defused(pl.col(name).cast(pl.String)).alias(name) for name in texts)
        file.write(
            safe.rename(dict(zip(table.columns, names, strict=True))).write_csv(include_header=not number).encode()
        )


def _excel(parts: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    table, content = pl.DataFrame(), io.BytesIO()
    for part in parts:
        EXCEL_ROWS.check(len(table := table.vstack(part)), "The result has at least")
    with Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd", "remove_timezone": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for across, column in enumerate(table):
            sheet.write_string(0, across, column.name, bold)
            # Excel would round the last digits off a long id.
            too_long = column.dtype.is_integer() and (column.abs() >= 10**EXCEL_DIGITS).any()
            cells = column.cast(pl.String) if too_long else column
            for down, value in enumerate(cells, 1):
                if value is not None and value != "":
                    # `write` alone would take "=…" and "{=…}" for formulas, and "http://…" for a link.
                    (sheet.write_string if isinstance(value, str) else sheet.write)(down, across, value)
        sheet.autofit()
    file.write(content.getvalue())
