"""Results as files. Text stays text in a spreadsheet, and numbers stay numbers."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

import polars as pl

from iconet._atomic import replacing
from iconet._errors import InputError

TABLE_KINDS = (".csv", ".parquet", ".xlsx", ".json")
EXCEL_ROWS = 1_048_575  # Under the header.
EXCEL_DIGITS = 15


def kind_of(path: str | os.PathLike[str], kinds: Collection[str]) -> str:
    if (kind := Path(path).suffix.lower()) not in kinds:
        raise InputError(f"Cannot tell what kind of file {path} should be. End its name in {', '.join(kinds)}.")
    return kind


def save_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    write = {".csv": _csv, ".parquet": pl.DataFrame.write_parquet, ".xlsx": _excel, ".json": pl.DataFrame.write_json}
    kind = kind_of(path, TABLE_KINDS)
    with replacing(path) as file:
        write[kind](table, file)  # type: ignore[operator]


def _csv(table: pl.DataFrame, file: BinaryIO) -> None:
    """A spreadsheet would run text that starts like a formula, so that gets an apostrophe in front."""

    def defused(text: pl.Expr) -> pl.Expr:
        risky = text.str.contains(r"^\s*[-=+@＝＋－＠]|^[\t\r]") & ~text.str.contains(r"^-\d+(\.\d+)?$")
        return pl.when(risky).then("'" + text).when(text != "").then(text)

    names = pl.select(defused(pl.lit(pl.Series(table.columns)))).to_series()
    texts = [name for name, kind in table.schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)]
    safe = table.with_columns(defused(pl.col(name).cast(pl.String)).alias(name) for name in texts)
    safe.rename(dict(zip(table.columns, names, strict=True))).write_csv(file)


def _excel(table: pl.DataFrame, file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    if len(table) > EXCEL_ROWS:
        raise InputError(f"Excel holds {EXCEL_ROWS:,} rows, but the result has {len(table):,}. Use .csv or .parquet.")
    with Workbook(file, {"in_memory": True, "default_date_format": "yyyy-mm-dd", "remove_timezone": True}) as book:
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
