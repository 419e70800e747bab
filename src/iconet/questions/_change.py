"""A change to the causes, as the user asked for it."""

import math
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._errors import InputError, count
from iconet._notes import Remark
from iconet._words import as_number, show
from iconet.model import Child
from iconet.study import FEWEST, Codebook, Variable

#: For each cause, a number or an answer's words, or a list of them with one for each row.
Values: TypeAlias = Mapping[str, Any] | None
Verb: TypeAlias = Literal["set", "shift", "at_least", "at_most"]
_SIGNS = {"set": "=", "shift": "moved by", "at_least": "at least", "at_most": "at most"}


@dataclass(frozen=True)
class Step:
    position: int  # of the cause
    cause: Variable
    verb: Verb
    value: float
    each: Floats | None = field(default=None, compare=False)  # in its place, a value for each row; NaN leaves one be

    def apply(self, old: Floats) -> Floats:
        """With a value for each row, the first axis is the rows, or each one's imputations in turn."""
        if self.each is None:
            return self._apply(old, self.value)
        values = self.each.repeat(len(old) // max(len(self.each), 1)).reshape(-1, *[1] * (old.ndim - 1))
        return np.where(np.isnan(values), old, self._apply(old, values))

    def _apply(self, old: Floats, value: Floats | float) -> Floats:
        if self.verb == "shift":
            # Someone already past an end that was only inferred is not pulled back to it.
            return (old + value).clip(np.minimum(self.cause.scale.low, old), np.maximum(self.cause.scale.high, old))
        if self.verb == "set":
            return np.full_like(old, value)
        return np.maximum(old, value) if self.verb == "at_least" else np.minimum(old, value)

    def __str__(self) -> str:
        if self.each is not None:
            return f"{self.cause.name} {_SIGNS[self.verb]} each row's own value"
        if self.verb == "shift":
            return f"{self.cause.name} {self.value:+g}"
        given, words = self.cause.as_given(self.value), self.cause.words_for(self.value)
        sign = _SIGNS[self.verb]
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
        by_row: bool = False,
    ) -> Self:
        """A cause can be set; or shifted, and then capped. Only `by_row` may it have a value for each row."""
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
                if np.ndim(given) and not by_row:
                    raise InputError(
                        f"Give {cause.name} one value. Only `what_if`, `forecast` and `effect` take one for each row."
                    )
                steps[j, verb] = _step(j, cause, verb, given)
                if verb == "at_most" and (j, "at_least") in steps and steps[j, "at_least"].value > steps[j, verb].value:
                    raise InputError(f"{cause.name} cannot be both {steps[j, 'at_least']} and {steps[j, verb]}.")
        if len(sizes := {len(step.each) for step in steps.values() if step.each is not None}) > 1:
            raise InputError(
                f"The change has lists of {min(sizes):,} and {max(sizes):,} values. Give one for each row."
            )
        return cls(tuple(steps.values()), propagate)

    @property
    def rows(self) -> int | None:
        """How many it has values for, if it has one for each."""
        return next((len(step.each) for step in self.steps if step.each is not None), None)

    def require_rows(self, rows: int, or_else: str = "") -> None:
        if self.rows not in (None, rows):
            raise InputError(
                f"The change has {count(self.rows or 0, 'value', 'values')} for a cause. Give one, or one for each of "
                f"the {count(rows, 'row', 'rows')}{or_else}."
            )

    def among(self, chosen: Bools | None) -> "Change":
        """For the chosen rows of a table, if it has a value for each of them all."""
        if chosen is None or self.rows is None:
            return self
        self.require_rows(len(chosen))
        return self.at(np.flatnonzero(chosen))

    def at(self, rows: Ints) -> "Change":
        """For these of the rows that it has values for."""
        steps = (step if step.each is None else replace(step, each=step.each[rows]) for step in self.steps)
        return Change(tuple(steps), self.propagate)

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
            {
                (s.position, s.verb, s.value if s.each is None else id(s))
                for s in each.steps
                if s.value or s.verb != "shift"
            }
            for each in (self, other)
        )
        return sorted({position for position, _, _ in mine ^ theirs})

    def cautions(self) -> list[Remark]:
        """Where a change leads to values that few fitted people held."""
        remarks = []
        for step in (step for step in self.steps if step.verb != "shift" and step.each is None):
            holders, (low, high) = step.cause.holders(step.value), step.cause.reach
            outside = (step.value < low and step.verb != "at_least") or (step.value > high and step.verb != "at_most")
            if holders is not None and holders < FEWEST:
                remarks.append(f"{step}: held by {'only ' + count(holders) if holders else 'nobody'} in fitting")
            elif holders is None and outside:
                remarks.append(f"{step}: reached by under {FEWEST} people in fitting")
        return [Remark("support", text) for text in remarks]

    def __str__(self) -> str:
        return ", ".join(map(str, self.steps)) or "no change"


def _step(position: int, cause: Variable, verb: Verb, given: Any) -> Step:
    def read(value: Any) -> float:
        return _distance(cause, value) if verb == "shift" else cause.value_of(value)

    if np.ndim(given) == 0:
        return Step(position, cause, verb, read(given))
    if np.ndim(given) > 1:
        raise InputError(f"{cause.name} takes one value, or a list with one for each row, but got a table.")
    cells = given.to_list() if hasattr(given, "to_list") else list(given)
    known = {cell: math.nan if _is_empty(cell) else read(cell) for cell in set(cells)}
    return Step(position, cause, verb, math.nan, np.array([known.get(cell, math.nan) for cell in cells], float))


def _is_empty(cell: object) -> bool:
    return cell is None or str(cell) in ("nan", "<NA>", "")


def _distance(cause: Variable, given: object) -> float:
    distance = as_number(str(given))
    if distance is None:
        raise InputError(f"{cause.name} can be shifted by a number, but not by {show(given)}.")
    if cause.held and not math.isclose(distance / cause.step, round(distance / cause.step), abs_tol=0.02):
        raise InputError(f"{cause.name} moves in steps of {cause.step:.4g}, so it cannot shift by {show(distance)}.")
    return distance
