"""The order in which a recursion over time visits people's rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._panel import Panel

BLOCK_CELLS = 2**17  # Rows × the entries of the state's covariance, which stay near the processor's cache.


def blocks(panel: Panel) -> list[Ints]:
    """Long series go together, since each step costs as much in calls as about fifty people do in arithmetic."""
    states, longest = 2 * panel.outcomes.shape[1] + 2, np.unique(panel.person, return_counts=True)[1].max(initial=0)
    return panel.blocks(max(BLOCK_CELLS // states**2, 50 * int(longest)))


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
