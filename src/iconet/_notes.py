"""Remarks on the rows of a result. They stay data until the `note` column is written."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from iconet._arrays import Bools, Ints

#: What a remark is about. docs/python.md explains each.
Kind: TypeAlias = Literal[
    "answers",
    "no answer",
    "support",
    "assumed",
    "sample",
    "self-harm",
    "status",
    "chance",
    "worst case",
    "confounding",
    "comparison",
    "model",
    "other",
]


class Remark(NamedTuple):
    kind: Kind
    text: str


class Notes:
    """Remarks on the cells of a grid, which become rows in C order.

    Few combinations of remarks occur, so each is kept once, and a cell holds its number.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._combinations: list[tuple[Remark, ...]] = [()]
        self._which = np.zeros(shape, np.uint32)

    @classmethod
    def of_rows(cls, rows: Iterable[Iterable[Remark]]) -> "Notes":
        numbers: dict[tuple[Remark, ...], int] = {}
        which = [numbers.setdefault(tuple(remarks), len(numbers)) for remarks in rows]
        return cls._of(list(numbers), np.array(which, np.uint32))

    @classmethod
    def joined(cls, parts: Iterable["Notes"]) -> "Notes":
        """Their rows, one part after another."""
        combinations: list[tuple[Remark, ...]] = []
        which = []
        for part in parts:
            which.append(part._which.ravel() + len(combinations))
            combinations += part._combinations
        return cls._of(combinations, np.concatenate(which))

    @classmethod
    def _of(cls, combinations: list[tuple[Remark, ...]], which: Ints) -> "Notes":
        notes = cls((0,))
        notes._combinations, notes._which = combinations, which.astype(np.uint32)
        return notes

    def add(self, where: Bools | np.bool_ | bool, text: str, kind: Kind = "other") -> None:
        self.remark(where, Remark(kind, text))

    def remark(self, where: Bools | np.bool_ | bool, remark: Remark) -> None:
        if not np.any(where):
            return
        cells, which = np.flatnonzero(np.broadcast_to(where, self._which.shape)), self._which.ravel()
        earlier = which[cells]
        occurs = np.bincount(earlier) > 0
        which[cells] = (len(self._combinations) - 1 + occurs.cumsum())[earlier]
        self._combinations += [(*self._combinations[old], remark) for old in np.flatnonzero(occurs)]

    def of(self, row: int) -> tuple[Remark, ...]:
        return self._combinations[self._which.flat[row]]

    def has(self, kind: Kind) -> Bools:
        found = np.array([any(remark.kind == kind for remark in each) for each in self._combinations], bool)
        return found[self._which.ravel()]

    def distinct(self) -> list[tuple[Remark, ...]]:
        """The combinations that some row has, in the order of the rows."""
        return [self._combinations[number] for number in pl.Series(self._which.ravel()).unique(maintain_order=True)]

    def take(self, rows: Ints) -> "Notes":
        return self._of(list(self._combinations), self._which.ravel()[rows])

    def without(self, remarks: Collection[Remark]) -> "Notes":
        kept = [tuple(remark for remark in each if remark not in remarks) for each in self._combinations]
        return self._of(kept, self._which)

    def series(self) -> pl.Series:
        """The words. A row with no remark has an empty note."""
        texts = ["; ".join(remark.text for remark in each) for each in self._combinations]
        return pl.Series("note", texts, pl.String).gather(self._which.ravel())
