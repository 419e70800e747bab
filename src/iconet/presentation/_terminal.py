"""Text, tables and progress on the terminal. Results go to standard output, and the rest to standard error."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import polars as pl
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table
from rich.text import Text

from iconet._work import unwatched

_SHARES = ("decreased", "same", "increased", "chance")
_SIGNED = ("change", "mean_change", "median change", "tied_change")
_COUNTS = ("people", "people_changed", "people_alike")
_LABELS = ("id", "group", "value")  # Numbers in these are shown as they are.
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
        console.print(_text(part, console) if isinstance(part, str) else _table(part, console))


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
    style = ""
    if column.name in _SHARES:
        style = ".1%"
    elif column.dtype.is_float() and column.name not in _LABELS:
        largest = max((abs(value) for value in column.drop_nulls()), default=0)
        digits = ".2f" if largest >= 1 or largest == 0 else ".3f" if largest >= 0.01 else ".3g"
        style = f"+z{digits}" if column.name in _SIGNED else f"z{digits}"
    elif column.name in _COUNTS:
        style = ","
    return ["" if value is None else format(value, style) for value in column]
