"""A table of answers, with what its file says about them."""

from dataclasses import dataclass, field

import polars as pl

from iconet._errors import InputError, suggest
from iconet._words import fold


@dataclass(frozen=True, eq=False)
class Survey:
    """One row per response. A column is numeric if all its answers are numbers, and a gap is null."""

    table: pl.DataFrame
    #: The file's name, for messages.
    source: str = "the table"
    #: The question behind each column.
    labels: dict[str, str] = field(default_factory=dict)
    #: The words for each column's codes.
    value_labels: dict[str, dict[float, str]] = field(default_factory=dict)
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
    #: The words of a pandas table's ordered categories, lowest first.
    orders: dict[str, list[str]] = field(default_factory=dict)
    #: The index of a pandas table.
    index: pl.Series | None = None

    def find(self, name: str) -> str:
        """The column with this name, or else the only one that differs from it in letter case or spacing."""
        if name in self.table:
            return name
        alike = [column for column in self.table.columns if fold(column) == fold(name)]
        if len(alike) != 1:
            raise InputError(f"There is no column {name!r} in {self.source}. {suggest(name, self.table.columns)}")
        return alike[0]

    def column(self, name: str) -> pl.Series:
        found = self.find(name)
        if found in self.ambiguous:
            raise InputError(f"In {self.source}, column {found!r} {self.ambiguous[found]}")
        return self.table[found]

    def __repr__(self) -> str:
        return "\n".join([f"Survey from {self.source}", *self.notes, repr(self.table)])
