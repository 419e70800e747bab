"""What a plan may change, which way, how far and at what cost. Only the study makes a cause a lever."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import combinations, pairwise, product
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._limits import PLANS
from iconet._words import fold
from iconet.fitting import Fitted
from iconet.model import Child
from iconet.study import Variable

MOST_CHANGES = 3  # In one plan.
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
            step = _step(cause, entry.step)
            steps = min(int(np.ceil(cause.span / step - 1e-9)), entry.max_steps or MOST_STEPS, MOST_STEPS)
            found.append(Lever(j, cause, (aim[0], aim[1]), step, steps, entry.cost))
    return found


def _step(cause: Variable, given: float | None) -> float:
    """The study's, or one level, or a round share of the usual range. It is a whole number of the cause's own steps."""
    usual = cause.reach[1] - cause.reach[0]
    step = given or (cause.step if cause.held else float(f"{usual / LONG_STEPS:.1g}")) or cause.span
    return max(round(step / cause.step), 1) * cause.step if cause.step else step


class Menu(NamedTuple):
    """Every plan that the levers allow, the cheapest first. The first changes nothing."""

    levers: list[Lever]
    steps: Ints  # [plan, lever]
    places: Ints  # [plan, change]: each change's place among all the levers' steps, counted from 1; 0 for none
    costs: Floats

    @classmethod
    def of(cls, usable: list[Lever], changes: int) -> "Menu":
        numbers = np.r_[1, np.zeros(changes, int)]  # Of plans with 0, 1, 2… changes, counted without listing them.
        for lever in usable:
            numbers[1:] += lever.steps * numbers[:-1]
        PLANS.check(numbers.sum(), "These levers allow")

        # A plan picks some levers, and one of the places that belong to each.
        starts = np.cumsum([1, *(lever.steps for lever in usable)])
        own_places = [range(start, end) for start, end in pairwise(starts)]
        picks = (pick for size in range(changes + 1) for pick in combinations(own_places, size))
        plans = (plan for pick in picks for plan in product(*pick))
        places = np.array([plan + (0,) * (MOST_CHANGES - len(plan)) for plan in plans])

        plan, change = np.nonzero(places)
        lever_of = np.searchsorted(starts, places[plan, change], "right") - 1
        steps = np.zeros((len(places), len(usable)), np.int8)
        steps[plan, lever_of] = places[plan, change] - starts[lever_of] + 1
        costs = (steps @ [lever.cost for lever in usable]).round(9)
        order = np.argsort(costs, kind="stable")
        return cls(usable, steps[order], places[order], costs[order])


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
