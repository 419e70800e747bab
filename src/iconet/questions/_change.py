"""A change to the causes, as the user asked for it."""

import math
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._errors import InputError, count
from iconet._notes import Remark
from iconet._words import as_number, show
from iconet.model import Child
from iconet.study import FEWEST, Codebook, Variable

#: For each cause, a number or an answer's words.
Values: TypeAlias = Mapping[str, Any] | None
Verb: TypeAlias = Literal["set", "shift", "at_least", "at_most"]


@dataclass(frozen=True)
class Step:
    position: int  # of the cause
    cause: Variable
    verb: Verb
    value: float

    def apply(self, old: Floats) -> Floats:
        if self.verb == "shift":
            # Someone already past an end that was only inferred is not pulled back to it.
            return (old + self.value).clip(
                np.minimum(self.cause.scale.low, old), np.maximum(self.cause.scale.high, old)
            )
        if self.verb == "set":
            return np.full_like(old, self.value)
        return np.maximum(old, self.value) if self.verb == "at_least" else np.minimum(old, self.value)

    def __str__(self) -> str:
        if self.verb == "shift":
            return f"{self.cause.name} {self.value:+g}"
        given, words = self.cause.as_given(self.value), self.cause.words_for(self.value)
        sign = {"set": "=", "at_least": "at least", "at_most": "at most"}[self.verb]
        return f"{self.cause.name} {sign} {show(given)}" + (f" ({words})" if words and words != given else "")


@dataclass(frozen=True)
class Change:
    steps: tuple[Step, ...] = ()
    propagate: bool = True  # whether the causes downstream follow

    @classmethod
    def of(
        cls,
        codebook: Codebook,
        set: Values = None,
        shift: Values = None,
        at_most: Values = None,
        at_least: Values = None,
        propagate: bool = True,
    ) -> Self:
        """A cause can be set; or shifted, and then capped."""
        asked: dict[Verb, Values] = {"set": set, "shift": shift, "at_least": at_least, "at_most": at_most}
        steps: dict[tuple[int, Verb], Step] = {}
        for verb, values in asked.items():
            if not isinstance(values, Mapping | None):
                raise InputError(f'`{verb}` takes a value for each cause, as in {{"sleep": 0}}, but got {values!r}.')
            for name, given in (values or {}).items():
                j = codebook.changeable(name)
                cause = codebook.causes[j]
                if (j, "set") in steps or (j, verb) in steps:
                    raise InputError(f"{cause.name} is changed in two ways at once. Choose one.")
                if cause.nominal and verb != "set":
                    raise InputError(f"The answers of {cause.name} have no order, so it can only be set.")
                steps[j, verb] = Step(
                    j, cause, verb, _distance(cause, given) if verb == "shift" else cause.value_of(given)
                )
                if verb == "at_most" and (j, "at_least") in steps and steps[j, "at_least"].value > steps[j, verb].value:
                    raise InputError(f"{cause.name} cannot be both {steps[j, 'at_least']} and {steps[j, verb]}.")
        return cls(tuple(steps.values()), propagate)

    def apply(self, causes: Floats) -> Floats:
        """[..., cause]."""
        changed = causes.copy()
        for step in self.steps:
            changed[..., step.position] = step.apply(changed[..., step.position])
        return changed

    def of_cause(self, position: int, values: Floats) -> Floats:
        for step in self.steps:
            values = step.apply(values) if step.position == position else values
        return values

    def followers(self, children: Iterable[Child]) -> list[Child]:
        """The causes that the change flows through, in order. One that is set or shifted itself follows no other."""
        moved, found = {step.position for step in self.steps}, []
        held = {step.position for step in self.steps if step.verb in ("set", "shift")}
        for child in children if self.propagate else ():
            if child.position not in held and moved.intersection(child.parents.tolist()):
                moved.add(child.position)
                found.append(child)
        return found

    def reached(self, children: Iterable[Child]) -> AbstractSet[int]:
        """The causes that it moves, itself or along the edges."""
        return {step.position for step in self.steps} | {child.position for child in self.followers(children)}

    def differs(self, other: "Change", causes: Floats) -> Bools:
        """Whose causes the two changes leave different. Someone who skipped a changed cause counts."""
        moved = self._unlike(other)
        same = np.ones(len(causes), bool)
        for j in moved:
            same &= np.isclose(self.of_cause(j, causes[:, j]), other.of_cause(j, causes[:, j]), rtol=1e-12, atol=1e-9)
        return ~same

    def _unlike(self, other: "Change") -> list[int]:
        mine, theirs = (
            {(s.position, s.verb, s.value) for s in each.steps if s.value or s.verb != "shift"}
            for each in (self, other)
        )
        return sorted({position for position, _, _ in mine ^ theirs})

    def cautions(self) -> list[Remark]:
        """Where a change leads to values that few fitted people held."""
        remarks = []
        for step in (step for step in self.steps if step.verb != "shift"):
            holders, (low, high) = step.cause.holders(step.value), step.cause.reach
            outside = (step.value < low and step.verb != "at_least") or (step.value > high and step.verb != "at_most")
            if holders is not None and holders < FEWEST:
                remarks.append(f"{step}: held by {'only ' + count(holders) if holders else 'nobody'} in fitting")
            elif holders is None and outside:
                remarks.append(f"{step}: reached by under {FEWEST} people in fitting")
        return [Remark("support", text) for text in remarks]

    def __str__(self) -> str:
        return ", ".join(map(str, self.steps)) or "no change"


def _distance(cause: Variable, given: object) -> float:
    distance = as_number(str(given))
    if distance is None:
        raise InputError(f"{cause.name} can be shifted by a number, but not by {show(given)}.")
    if cause.held and not math.isclose(distance / cause.step, round(distance / cause.step), abs_tol=0.02):
        raise InputError(f"{cause.name} moves in steps of {cause.step:.4g}, so it cannot shift by {show(distance)}.")
    return distance
