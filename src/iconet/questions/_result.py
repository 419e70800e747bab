"""A question's answer: its table, and as data all that the table says in words."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from iconet._arrays import Ints
from iconet._notes import Kind, Notes, Remark
from iconet.fitting import Fitted
from iconet.questions._change import Change
from iconet.questions._confounding import Yardstick


class Asked(NamedTuple):
    """The change that a result is about, as the model understood it."""

    change: str
    versus: str | None
    followers: tuple[str, ...]  # the causes that it flows on to
    held_fixed: tuple[str, ...]  # the changeable causes that it leaves alone

    @classmethod
    def of(cls, fitted: Fitted, change: Change, versus: Change | None = None) -> "Asked":
        causes, changes = fitted.codebook.causes, [change, versus or Change()]
        followers = {child.position for each in changes for child in each.followers(fitted.children)}
        reached = {j for each in changes for j in each.reached(fitted.children)}
        return cls(
            str(change),
            str(versus) if versus and versus.steps else None,
            tuple(causes[j].name for j in sorted(followers)),
            tuple(cause.name for j, cause in enumerate(causes) if not cause.fixed and j not in reached),
        )


@dataclass(frozen=True, eq=False)
class Result:
    """What `Model.detailed` returns, so that a program need never read a note or take a column's name apart."""

    table: pl.DataFrame
    _notes: Notes = field(repr=False)
    asked: Asked | None = None
    #: For each cause downstream, the column that says how far it moves.
    moved: Mapping[str, str] = field(default_factory=dict)
    #: For each column beyond the main one that has an interval, the columns of its two ends.
    intervals: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    #: More about each row of the table. Plans have their `status` and their `changes`.
    details: pl.DataFrame = field(default_factory=pl.DataFrame)
    #: The tie behind a confounded answer, where there is one.
    yardstick: Yardstick | None = None
    #: For an answer about each person: the row of the input that each of its rows goes with.
    places: Ints | None = field(default=None, repr=False)

    @classmethod
    def in_order(cls, parts: Sequence[Self]) -> Self:
        """The answers about several parts of a survey as one, in the order of the survey's rows."""
        table, details = pl.concat(part.table for part in parts), pl.concat(part.details for part in parts)
        places = np.concatenate([part.places for part in parts if part.places is not None])
        whole = replace(
            parts[0], table=table, details=details, _notes=Notes.joined(part._notes for part in parts), places=places
        )
        return whole.take(np.argsort(places, kind="stable"))

    @classmethod
    def without_remarks(cls, table: pl.DataFrame) -> Self:
        return cls(table, Notes((len(table),)))

    def remarks(self, row: int) -> tuple[Remark, ...]:
        """Those that make up this row's note."""
        return self._notes.of(row)

    def has(self, kind: Kind) -> pl.Series:
        """Which rows have a remark of this kind."""
        return pl.Series(kind, self._notes.has(kind))

    @property
    def all_remarks(self) -> list[Remark]:
        """Each remark that some row has, once."""
        return list(dict.fromkeys(remark for remarks in self._notes.distinct() for remark in remarks))

    @property
    def shared_remarks(self) -> list[Remark]:
        """Those that every row has."""
        distinct = self._notes.distinct()
        return [remark for remark in self.all_remarks if all(remark in remarks for remarks in distinct)]

    def without(self, remarks: Collection[Remark]) -> Self:
        """With these taken out of the notes."""
        notes = self._notes.without(remarks)
        table = self.table.with_columns(notes.series()) if "note" in self.table else self.table
        return replace(self, table=table, _notes=notes)

    def take(self, rows: Sequence[int] | Ints) -> Self:
        """These rows."""
        at = np.asarray(rows, np.int64)
        details = self.details[at] if self.details.width else self.details
        places = None if self.places is None else self.places[at]
        return replace(self, table=self.table[at], _notes=self._notes.take(at), details=details, places=places)
