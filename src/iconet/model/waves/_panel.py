"""People's rows over time, and the order in which a recursion over time visits them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._design import Design
from iconet._scale import Scale


class Panel(NamedTuple):
    """Rows in any order, with NaN for a gap. A person has one row at most for each time."""

    person: Ints  # [row]
    time: Floats  # [row]
    causes: Floats  # [row, cause]
    outcomes: Floats  # [row, outcome]

    def take(self, rows: Ints | Bools) -> "Panel":
        return Panel._make(part[rows] for part in self)

    def blocks(self, rows: int) -> list[Ints]:
        """Whole people, about so many rows at a time. Those with about as many rows as each other come together."""
        _, person, counts = np.unique(self.person, return_inverse=True, return_counts=True)
        order = np.lexsort((person, -counts[person]))
        firsts = np.flatnonzero(np.diff(person[order], prepend=-1))
        block = firsts * math.ceil(len(order) / rows) // max(len(order), 1)
        return np.split(order, firsts[1:][np.diff(block) > 0]) if len(order) else []

    def next_rows(self, ahead: float) -> tuple["History", Floats]:
        """An empty row for each person, so long after their last, and their causes as last given: [person, cause]."""
        steps = Steps.of(self)
        last = np.full((len(steps.people), 1 + self.causes.shape[1]), np.nan)
        known = np.c_[self.time, self.causes][steps.rows]
        for rows, count in steps:
            np.copyto(last[:count], known[rows], where=~np.isnan(known[rows]))
        last, people = last[np.argsort(steps.people)], np.sort(steps.people)
        gaps = (np.full((len(people), part.shape[1]), np.nan) for part in (self.causes, self.outcomes))
        longer = Panel._make(map(np.concatenate, zip(self, (people, last[:, 0] + ahead, *gaps), strict=True)))
        return History(longer, len(self.time) + np.arange(len(people))), last[:, 1:]


class History(NamedTuple):
    """Where the rows that are asked about lie among all of their people's rows."""

    panel: Panel
    rows: Ints  # [row asked about]. A row comes once for each imputation of its causes.


@dataclass(frozen=True)
class PanelSample:
    """The people to fit."""

    panel: Panel
    cause_scales: list[Scale]
    outcome_scales: list[Scale]
    acts_on: Bools  # [cause, outcome]: whether the study lets the cause act on the outcome
    starts: Floats  # [cause]: the time from which a trial's arm acts, and −inf for any other cause
    design: Design  # A person's number in the panel is their place in this.
    #: Reads everyone afresh, in the same parts of whole people each time. The panel is then a random part of them.
    everyone: Callable[[], Iterator[Panel]] | None = None


@dataclass(frozen=True)
class Steps:
    """Everyone's first row, then everyone's second, and so on, always starting with the person who has most.

    So those who are left at any step are the first few, and nothing needs padding.
    """

    rows: Ints  # [row]: where it lies in the panel
    person: Ints  # [row]: its place among `people`
    people: Ints  # [person]: their number in the panel
    elapsed: Floats  # [row]: since the person's row before. It is infinite for their first.
    counts: Ints  # [step]: the people who are left

    @classmethod
    def of(cls, panel: Panel) -> Self:
        people, person, lengths = np.unique(panel.person, return_inverse=True, return_counts=True)
        longest_first = np.argsort(-lengths, kind="stable")
        in_time = np.lexsort((panel.time, person))
        step = np.arange(len(person)) - np.repeat(lengths.cumsum() - lengths, lengths)
        place = np.argsort(longest_first)[person[in_time]]
        elapsed = np.where(step > 0, np.diff(panel.time[in_time], prepend=0), np.inf)
        order = np.lexsort((place, step))
        return cls(in_time[order], place[order], people[longest_first], elapsed[order], np.bincount(step))

    def __iter__(self) -> Iterator[tuple[slice, int]]:
        """Each step's rows, and their number."""
        return iter(self._slices)

    def totals(self, values: Floats) -> Floats:
        """[..., person, n] from [..., row, n]."""
        totals = np.zeros((*values.shape[:-2], len(self.people), values.shape[-1]))
        for rows, count in self:
            totals[..., :count, :] += values[..., rows, :]
        return totals

    @cached_property
    def _slices(self) -> list[tuple[slice, int]]:
        return [(slice(start, end), end - start) for start, end in pairwise([0, *self.counts.cumsum().tolist()])]
