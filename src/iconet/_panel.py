"""People's rows over time, as arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from threading import RLock
from typing import Any, NamedTuple, TypeVar

import numpy as np

from iconet._arrays import Bools, Floats, Ints

Found = TypeVar("Found")


class Panel(NamedTuple):
    """Rows in any order, with NaN for a gap. A person has one row at most for each time."""

    person: Ints  # [row]
    time: Floats  # [row]
    causes: Floats  # [row, cause]
    outcomes: Floats  # [row, outcome]

    def take(self, rows: Ints | Bools) -> "Panel":
        return Panel._make(part[rows] for part in self)

    def of_cause(self, cause: int, parents: Ints) -> "Panel":
        """With one cause as the only outcome, of those others."""
        return self._replace(causes=self.causes[:, parents], outcomes=self.causes[:, [cause]])

    def blocks(self, rows: int) -> list[Ints]:
        """Whole people, about so many rows at a time. Those with about as many rows as each other come together."""
        _, person, counts = np.unique(self.person, return_inverse=True, return_counts=True)
        order = np.lexsort((person, -counts[person]))
        firsts = np.flatnonzero(np.diff(person[order], prepend=-1))
        block = firsts * math.ceil(len(order) / rows) // max(len(order), 1)
        return np.split(order, firsts[1:][np.diff(block) > 0]) if len(order) else []

    def latest(self, known: Bools | None = None) -> Ints:
        """Each person's latest row that is `known`, or else their latest. People come as they first appear."""
        order = np.lexsort((self.time, np.ones(len(self.time)) if known is None else known, self.person))
        lasts = order[np.diff(self.person[order], append=-1) != 0]
        return lasts[np.argsort(np.unique(self.person, return_index=True)[1])]

    @property
    def by_appearance(self) -> Ints:
        """[row]: its person's number, counted as people first appear."""
        _, firsts, person = np.unique(self.person, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[person]

    def last_given(self, values: Floats) -> Floats:
        """Each person's latest value that is no gap, [person, column] from [row, column]."""
        return np.column_stack([own[self.latest(~np.isnan(own))] for own in values.T])


@dataclass(frozen=True)
class History:
    """Where the rows that are asked about lie among all of their people's rows."""

    panel: Panel
    rows: Ints  # [row asked about]. A row comes once for each imputation of its causes.
    _memory: dict[int, tuple[object, Any]] = field(default_factory=dict, repr=False)
    _lock: Any = field(default_factory=RLock, repr=False)

    @classmethod
    def of(cls, panel: Panel) -> "History":
        return cls(panel, np.arange(len(panel.time)))

    def take(self, rows: Ints | Bools) -> "History":
        return replace(self, rows=self.rows[rows])

    def remembered(self, key: object, work: Callable[[Panel], Found]) -> Found:
        """What `work` makes of the whole panel. It is done once for each `key`, however the rows are shared out."""
        with self._lock:
            if id(key) not in self._memory:
                self._memory[id(key)] = key, work(self.panel)
            return self._memory[id(key)][1]

    def of_cause(self, cause: int, parents: Ints) -> "History":
        whole = self.remembered(parents, lambda panel: History.of(panel.of_cause(cause, parents)))
        return replace(whole, rows=self.rows)

    def without_outcomes(self) -> "History":
        return History(self.panel._replace(outcomes=np.full_like(self.panel.outcomes, np.nan)), self.rows)

    def followed_by(self, ahead: float) -> "History":
        """Of a new and empty row, so long after each of these. They must be different people's latest."""
        last = self.panel.take(self.rows)
        new = Panel(last.person, last.time + ahead, last.causes * np.nan, last.outcomes * np.nan)
        longer = Panel._make(map(np.concatenate, zip(self.panel, new, strict=True)))
        return History(longer, len(self.panel.time) + np.arange(len(self.rows)))
