"""A table of answers, with what its file says about them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from iconet._errors import InputError, suggest
from iconet._words import fold, literal
from iconet.reading._scan import Scan

PART = 200_000  # Rows that are worked on at once. A Parquet file with more is not loaded whole.


@dataclass(frozen=True, eq=False)
class Survey:
    """One row per response. A column is numeric if all its answers are numbers, and a gap is null."""

    #: The answers, or where to read them. `table` always gives the answers.
    rows: pl.DataFrame | Scan
    #: The file's name, for messages.
    source: str = "the table"
    #: The question behind each column.
    labels: dict[str, str] = field(default_factory=dict)
    #: The words for each column's codes, which are numbers unless the file has letters for them.
    value_labels: dict[str, dict[float | str, str]] = field(default_factory=dict)
    #: The codes that the file itself declares missing. They are already gaps in `table`.
    missing: dict[str, list[float]] = field(default_factory=dict)
    #: Columns that the file marks as unordered.
    nominal: frozenset[str] = frozenset()
    #: Columns that the file marks as identifying a person.
    identifying: frozenset[str] = frozenset()
    #: The column that tells people apart, where the layout or a join settles it.
    id: str | None = None
    #: Preview, test and spam responses, which are not in `table`.
    left_out: pl.DataFrame = field(default_factory=pl.DataFrame)
    #: What reading left out or decided, in sentences.
    notes: tuple[str, ...] = ()
    #: Columns that can be read in two ways, each with the message for anyone who uses it.
    ambiguous: dict[str, str] = field(default_factory=dict)
    #: Columns in which reading changed how a cell is written, each with one such cell. None can serve as an id.
    respelt: dict[str, str] = field(default_factory=dict)
    #: The levels of ordered factors and categories, lowest first.
    orders: dict[str, list[str]] = field(default_factory=dict)
    #: The index of a pandas table, or the row numbers that these rows had in a larger survey.
    index: pl.Series | None = None

    def __post_init__(self) -> None:
        if renamed := {name: literal(name) for name in self.rows.columns if literal(name) != name}:
            table = self.rows.whole() if isinstance(self.rows, Scan) else self.rows
            object.__setattr__(self, "rows", table.rename(renamed))

    @cached_property
    def table(self) -> pl.DataFrame:
        """Every answer, in memory."""
        return self.rows.whole() if isinstance(self.rows, Scan) else self.rows

    @cached_property
    def columns(self) -> Collection[str]:
        return dict.fromkeys(self.rows.columns).keys()

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.rows)

    @property
    def row_ids(self) -> pl.Series:
        """What tells the rows apart where no column does."""
        return pl.int_range(self.size, eager=True) if self.index is None else self.index

    def lookup(self, name: str) -> str | None:
        """The column with this name, or else the only one that differs from it in letter case or spacing."""
        alike = [name] if name in self.columns else self._folded.get(fold(name), [])
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str) -> str:
        """The same, where there must be one."""
        if (found := self.lookup(name)) is not None:
            return found
        if f"{name} (2)" in self.columns:
            raise InputError(f"In {self.source}, several columns are named {name!r}. Pick one, such as '{name} (1)'.")
        raise InputError(f"There is no column {name!r} in {self.source}. {suggest(name, self.columns)}")

    def column(self, name: str) -> pl.Series:
        found = self.find(name)
        if found in self.ambiguous:
            raise InputError(f"In {self.source}, column {found!r} {self.ambiguous[found]}")
        return self.rows.get_column(found)

    def ids(self, name: str) -> pl.Series:
        """A column that tells people apart, exactly as it was written."""
        found = self.find(name)
        if found in self.respelt:
            raise InputError(
                f"In {self.source}, column {found!r} was read as numbers, which changed {self.respelt[found]!r}. To "
                f"keep its ids as they are written, read the file with id={found!r}."
            )
        return self.rows.get_column(found)

    def only(self, chosen: pl.Series) -> "Survey":
        """The chosen rows, which keep their row numbers."""
        return replace(self, rows=self.rows.filter(chosen), index=self.row_ids.filter(chosen))

    def holding(self, columns: Collection[str]) -> "Survey":
        """With these columns read once and kept, as far as it has them."""
        if not isinstance(self.rows, Scan):
            return self
        held = self.rows.read(sorted(set(filter(None, map(self.lookup, columns)))))
        return replace(self, rows=replace(self.rows, held=held))

    def parts(self) -> Iterator["Survey"]:
        """The rows in order, 200,000 at a time."""
        if self.size <= PART:
            yield self
            return
        for start in range(0, self.size, PART):
            stop = min(start + PART, self.size)
            index = pl.int_range(start, stop, eager=True) if self.index is None else self.index[start:stop]
            source = f"{self.source} (rows {start + 1:,} to {stop:,})"
            yield replace(self, rows=self.rows.slice(start, PART), index=index, source=source)

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for name in self.columns:
            folded.setdefault(fold(name), []).append(name)
        return folded

    def __repr__(self) -> str:
        first = replace(self, rows=self.rows.slice(0, 10)).table
        return "\n".join([f"Survey of {self.size:,} rows from {self.source}", *self.notes, repr(first)])
