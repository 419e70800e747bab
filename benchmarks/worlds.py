"""The simulated worlds of the accuracy benchmark, and the what-ifs asked in each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from iconet.simulate import ItemSumWorld, LikertWorld, PaperWorld, SkewedWorld, World


@dataclass(frozen=True)
class Case:
    """A family of worlds, one per seed, and the most error allowed as a share of the best peer's."""

    world: Callable[[int], World]
    fitted: int
    target: float

    @property
    def asked(self) -> int:
        """How many further people are asked about: 30% of all, but enough to measure a small fit's error well."""
        return max(1000, self.fitted * 3 // 7)


@dataclass(frozen=True)
class Question:
    verb: Literal["set", "shift"]
    values: dict[str, float]

    def apply(self, world: World, causes: np.ndarray) -> np.ndarray:
        changed = causes.copy()
        for name, value in self.values.items():
            j = world.cause_names.index(name)
            moved = value if self.verb == "set" else causes[:, j] + value
            changed[:, j] = np.clip(moved, *(world.cause_ranges[j] or (-np.inf, np.inf)))
        return changed


def questions(world: World) -> list[Question]:
    """The paper's ten shifts in its world. Elsewhere each cause a step up and down, or a step up and to each end."""
    if isinstance(world, PaperWorld):
        return [Question("shift", dict.fromkeys(world.cause_names, q / 10)) for q in range(-5, 6) if q]
    asked = []
    for name, ends in zip(world.cause_names, world.cause_ranges, strict=True):
        asked.append(Question("shift", {name: 1}))
        asked += [Question("set", {name: end}) for end in ends] if ends else [Question("shift", {name: -1})]
    return asked


def _suite(
    paper: list[tuple[float, float]],
    continuous: tuple[float, float],
    likert: Callable[..., World],
    skewed: Callable[[int], World],
    item_sums: Callable[[int], World],
) -> dict[str, Case]:
    cases = {f"paper α={a} β={b}": Case(lambda _, a=a, b=b: PaperWorld(a, b), 7000, 0.5) for a, b in paper}
    cases["paper, continuous factor"] = Case(lambda _: PaperWorld(*continuous, continuous=True), 7000, 0.5)
    for name, personal in (("Likert", True), ("Likert additive", False)):
        for fitted, target in ((7000, 0.5), (700, 0.75), (250, 1.0)):
            cases[f"{name}, {fitted}"] = Case(partial(likert, personal=personal), fitted, target)
    return cases | {"no shared factor": Case(skewed, 7000, 1.0), "item sums": Case(item_sums, 7000, 1.0)}


# The method is developed on `tuning` alone. `holdout` has other seeds and other shapes: never tune on it.
SUITES = {
    "tuning": _suite([(0.5, 0), (1, 1), (-0.7, -0.7)], (0.5, 0.5), LikertWorld, SkewedWorld, ItemSumWorld),
    "holdout": _suite(
        [(0.8, 0), (0.9, 0.9), (-0.4, -0.4)],
        (0.7, 0.3),
        partial(LikertWorld, causes=10, levels=4, tops=(24, 40, 15), floor=0.3, power=0.65),
        partial(SkewedWorld, causes=5, outcomes=3, lognormal=True),
        partial(ItemSumWorld, causes=6, items=(7, 10, 4), correlation=0.5, gain=0.2),
    ),
}
SEEDS = {"tuning": range(5), "holdout": range(100, 105)}
