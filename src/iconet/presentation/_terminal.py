"""Text, tables and progress on the terminal. Results go to standard output, and the rest to standard error."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import polars as pl
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from iconet._work import unwatched

_SHARES = ("decreased", "same", "increased", "chance", "chance_next", "chance_next_unchanged", "covered", "chances_off")
_SIGNED = (
    "change",
    "mean_change",
    "median change",
    "tied_change",
    "confounded",
    "median confounded",
    "mean_confounded",
)
_COUNTS = ("people", "rows", "people_changed", "people_alike", "with_outcome")
_LABELS = ("id", "time", "group", "value")  # Numbers in these are shown as they are.
_ROUNDING = 1e-12  # A share of a column's largest number, under which a number is only the error of arithmetic.
_TINY = 1e-5  # A smaller number is written with an exponent.
_UNBOUNDED = 10_000  # The width of a pipe or a file, in which nothing should be wrapped or cut.


def show(*parts: str | pl.DataFrame) -> None:
    _print(parts, stderr=False)


def tell(*parts: str | pl.DataFrame) -> None:
    _print(parts, stderr=True)


@contextmanager
def progress_bar(title: str, quiet: bool = False) -> Iterator[Callable[[float], None]]:
    """Yields what to call with the share done. The bar shows on a terminal only, and goes when the work ends."""
    console, columns = Console(stderr=True), (TextColumn(title), BarColumn(), TaskProgressColumn())
    if quiet or not console.is_terminal:
        yield unwatched
        return
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda share: bar.update(task, total=1, completed=share)


def _print(parts: tuple[str | pl.DataFrame, ...], stderr: bool) -> None:
    console = Console(stderr=stderr, highlight=False)
    if not console.is_terminal and not console.is_jupyter:
        console.width = _UNBOUNDED
    for part in parts:
        for each in [part] if isinstance(part, str) else _with_footnotes(part, console):
            console.print(_text(each, console) if isinstance(each, str) else _table(each, console))


def _with_footnotes(frame: pl.DataFrame, console: Console) -> list[str | pl.DataFrame]:
    """Where a table is wider than the terminal, its notes go under it, and are not folded into a narrow column."""
    if frame.schema.get("note") != pl.String:
        return [frame]
    width = console.measure(_table(frame, console), options=console.options.update_width(_UNBOUNDED)).maximum
    if width <= console.width:
        return [frame]
    notes = [note for note in frame["note"].unique(maintain_order=True) if note]
    marks = {note: f"[{number}]" for number, note in enumerate(notes, 1)}
    return [frame.with_columns(pl.col("note").replace(marks)), *(f"{mark} {note}" for note, mark in marks.items())]


def _text(words: str, console: Console) -> Text:
    """Words from a file stay words: neither Rich's markup nor the terminal's control codes."""
    printable = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", words)
    return Text(printable.encode(console.encoding, "replace").decode(console.encoding))


def _table(frame: pl.DataFrame, console: Console) -> Table:
    """Leaves out a column that is empty throughout."""
    columns = [column for column in frame if not _is_empty(column)]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in columns:
        numeric = column.dtype.is_numeric()
        title = _text(re.sub(r"(?<=[a-z]{2})_(?=[a-z]{2})", " ", column.name), console)
        table.add_column(title, justify="right" if numeric else "left", overflow="fold")
    for row in zip(*map(_cells, columns), strict=True):
        table.add_row(*(_text(cell, console) for cell in row))
    return table


def _is_empty(column: pl.Series) -> bool:
    return not (column.str.len_bytes().sum() if column.dtype == pl.String else column.count())


def _cells(column: pl.Series) -> list[str]:
    write = _writer(column)
    return ["" if value is None else write(value) for value in column]


def _writer(column: pl.Series) -> Callable[[Any], str]:
    if column.name in _SHARES:
        return _share
    if not column.dtype.is_float() or column.name in _LABELS:
        return "{:,}".format if column.name in _COUNTS and column.dtype.is_integer() else format
    if re.fullmatch(r"p(_.+)?", column.name) and column.is_between(0, 1).all():  # An outcome may have such a name too.
        return _p_value
    largest = max((abs(value) for value in column.drop_nulls() if math.isfinite(value)), default=0)
    return partial(_number, largest=largest, sign="+" if column.name in _SIGNED else "")


def _share(value: float) -> str:
    """Only none reads as 0, and only all as 100%."""
    written = f"{value:.1%}"
    if _ROUNDING < value < 1 - _ROUNDING:
        return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(written, written)
    return written


def _p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _number(value: float, largest: float, sign: str) -> str:
    """With its column's decimals, or as many more as two significant digits need: rows may be in different units."""
    decimals = 3 if 0 < largest < 1 else 2
    if math.isfinite(value) and abs(value) > _ROUNDING * largest:
        if abs(value) < _TINY:
            return f"{value:{sign}.1e}"
        decimals = max(decimals, 1 - math.floor(math.log10(abs(value))))
    return f"{value:{sign}z.{decimals}f}"
