"""What an average compares, and the means that answer it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._notes import Remark
from iconet.fitting import Fitted
from iconet.inference import Estimate
from iconet.questions._change import Change


@dataclass(frozen=True)
class Comparison:
    """People under a change, less the same people under another or as they are."""

    change: Change
    versus: Change = field(default_factory=Change)

    @property
    def both(self) -> Change:
        """For asking what either of them moves."""
        return Change(self.change.steps + self.versus.steps, self.change.propagate)

    @property
    def named(self) -> tuple[int, ...]:
        return tuple(sorted({step.position for step in self.both.steps}))

    @property
    def sets_a_continuous_cause(self) -> bool:
        return any(step.verb == "set" and not step.cause.step for step in self.both.steps)

    def followers(self, fitted: Fitted) -> tuple[int, ...]:
        flows = (child for each in (self.change, self.versus) for child in each.followers(fitted.children))
        return tuple(sorted({child.position for child in flows}))

    def at(self, places: Ints) -> "Comparison":
        """For these of the people, where a change has a value for each."""
        return Comparison(self.change.at(places), self.versus.at(places))

    def differs(self, answers: Floats) -> Bools:
        return self.change.differs(self.versus, answers)


class Means(NamedTuple):
    """A column is an outcome or, where cases are counted, the one risk."""

    before: Estimate  # [group, column], under `versus`
    change: Estimate  # [group, column]
    whole: Estimate  # [1, column]: the change over everyone
    changed: Estimate  # [1, column]: the share of people whose causes differ
    moves: dict[int, Floats]  # for each cause that follows, or that is an item of a score, its mean move: [group]
    remarks: list[tuple[Bools, Remark]]  # each with the cells that it is about, to be broadcast to [group, column]

    def where(self, columns: Bools, other: "Means") -> "Means":
        """These means in the chosen columns, and the others elsewhere."""
        before, change = self.before.where(columns, other.before), self.change.where(columns, other.change)
        whole, changed = self.whole.where(columns, other.whole), self.changed.where(columns, other.changed)
        remarks = [(cells & columns, remark) for cells, remark in self.remarks]
        remarks += [(cells & ~columns, remark) for cells, remark in other.remarks]
        return Means(before, change, whole, changed, other.moves | self.moves, remarks)

    def with_remark(self, remark: Remark, cells: Bools | bool = True) -> "Means":
        return self._replace(remarks=[*self.remarks, (np.asarray(cells), remark)])

    def remarks_on(self, group: int, column: int) -> list[Remark]:
        shape = self.change.value.shape
        return [
            *dict.fromkeys(remark for cells, remark in self.remarks if np.broadcast_to(cells, shape)[group, column])
        ]

    def benchmarked(self, whole: Estimate, shares: Floats) -> "Means":
        """With groups, of these shares of the people, that add up to another estimate of the whole.

        Each takes up the difference in proportion to its variance and its share (Wang, Fuller and Qu
        2008), so a group in which nothing can change stays at 0.
        """
        pulls = shares[:, None] * np.nan_to_num(self.change.se) ** 2
        totals = shares @ pulls
        parts = np.divide(pulls, totals, out=np.zeros(pulls.shape), where=totals > 0)
        return self._replace(change=self.change + (whole - self.whole) * parts, whole=whole)
