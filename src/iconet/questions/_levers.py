"""What a plan may change, which way, how far and at what cost. Only the study makes a cause a lever."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats
from iconet._words import fold
from iconet.fitting import Fitted
from iconet.methods import Child
from iconet.study import Variable

LONG_STEPS = 8  # A cause with many levels crosses its usual range in about this many steps, unless the study says.
MOST_STEPS = 64  # Of one lever, however small the study's step.


class Lever(NamedTuple):
    position: int
    cause: Variable
    aim: tuple[float, float]  # People move towards this range, and no further than into it.
    step: float
    steps: int  # at most
    cost: float  # of one step

    def moved(self, values: Floats) -> Floats:
        """Where each number of steps leads, [person, steps]. NaN where it may not be taken.

        Nobody is sent to a value that few fitted people had. The last step to the end of the range can be a short one.
        """
        low, high = (float(np.clip(end, *self.cause.reach)) for end in self.aim)
        start, distances = values[:, None], self.step * np.arange(self.steps + 1)
        ends = start.clip(low, high)
        path = (start + np.sign(ends - start) * np.minimum(distances, np.abs(ends - start))).round(10)
        towards = np.sign(ends - start) == np.sign(start.clip(*self.aim) - start)
        usable = (np.diff(path) != 0) & towards & ~self.cause.is_rare(path[:, 1:])
        return np.where(usable, path[:, 1:], np.nan)


def levers(fitted: Fitted, goal_outcomes: Collection[int] = ()) -> list[Lever]:
    """A self-harm item is never one, nor is an item of the goal's own score."""
    codebook, found = fitted.codebook, []
    own = {fold(item.column) for k in goal_outcomes for item in codebook.outcomes[k].measure.items}
    for j, cause in enumerate(codebook.causes):
        entry, items = fitted.study.causes[cause.name], cause.measure.items
        aim = entry.target or {"lower": (-np.inf,) * 2, "higher": (np.inf,) * 2}.get(cause.measure.better or "")
        barred = cause.fixed or cause.nominal or (len(items) == 1 and items[0].self_harm)
        if aim and not barred and not own & {fold(item.column) for item in items}:
            usual = cause.reach[1] - cause.reach[0]
            step = entry.step or (cause.step if cause.held else float(f"{usual / LONG_STEPS:.1g}")) or cause.span
            step = max(round(step / cause.step), 1) * cause.step if cause.step else step
            steps = min(int(np.ceil(cause.span / step - 1e-9)), entry.max_steps or MOST_STEPS, MOST_STEPS)
            found.append(Lever(j, cause, (aim[0], aim[1]), step, steps, entry.cost))
    return found


@dataclass(frozen=True)
class Plans:
    """Like a `Change`, but with values of its own for each row: [row, cause], NaN for a cause that is left alone."""

    values: Floats

    def apply(self, causes: Floats) -> Floats:
        return np.where(np.isnan(self.values), causes, self.values)

    def of_cause(self, position: int, values: Floats) -> Floats:
        return np.where(np.isnan(self.values[:, [position]]), values, self.values[:, [position]])

    def followers(self, children: Iterable[Child]) -> list[Child]:
        """All of them. One whose parents have not moved stays as it is."""
        return list(children)
