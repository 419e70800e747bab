"""From people's answers to their weighted mean, with what the penalty took from it put back."""

from collections import defaultdict
from typing import Any

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._design import Design, Units
from iconet._errors import InputError, count
from iconet.fitting import Fitted
from iconet.methods import Remainder
from iconet.questions._counterfactual import Action, Group
from iconet.questions._estimate import Estimate
from iconet.questions._labels import NEEDS_COMPLETE
from iconet.study import Coded, Cohort

_ANSWERS, _FEWEST = 200_000, 2_000  # Of a thinned sample: its people times the causes tried, and its people.
_WITH_ERRORS = ("change", "case")  # Only these figures get an interval, and so a sum for each unit.
_WHOLE, _REST = "outcomes", "outcomes without overlap"


def remarks_on(cohort: Cohort, answered: int) -> list[str]:
    """On who is in an average, where so many could be answered for."""
    if not answered:
        raise InputError(f"There is nobody to average over: every row has a gap, and {NEEDS_COMPLETE}.")
    others = cohort.survey.size - answered
    return [*cohort.remarks, *[f"without {count(others)}, since {NEEDS_COMPLETE}"] * bool(others)]


def thinned(cohort: Cohort, causes: int) -> Coded:
    """For a question that tries each of so many causes many times. The error that this adds is small beside a fit's."""
    return cohort.some(max(_ANSWERS // causes, _FEWEST))


def freedom(fitted: Fitted) -> float:
    """The degrees of freedom of an average's error, which is mostly the fit's. NaN where there are no intervals."""
    return np.nan if fitted.method.remainder is None else float(fitted.method.remainder.freedom)


class Totals:
    """Running sums over some people under one change. `within` is a cause whose answers define those people."""

    def __init__(self, fitted: Fitted, design: Design, units: Units, within: int | None = None) -> None:
        self.fitted, self.design, self.units, self.within, self.people = fitted, design, units, within, 0
        self._weights, outcomes = np.zeros(len(units.strata)), len(fitted.codebook.outcomes)
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros(outcomes))
        self._by_unit: dict[str, Floats] = defaultdict(lambda: np.zeros((outcomes, len(units.strata))))
        # For each mechanism, its remainder and the causes that it takes; and how the people's hats have moved.
        causes, methods = (
            list(range(len(fitted.codebook.causes))),
            {_WHOLE: fitted.method, _REST: fitted.overlap_method},
        )
        self._remainders = {key: (own.remainder, causes) for key, own in methods.items() if own and own.remainder}
        if self._remainders:
            self._remainders |= {
                f"cause {c.position}": (c.mechanism.remainder, c.parents.tolist()) for c in fitted.children
            }
        self._shifts = {key: np.zeros(len(remainder.hats.cause)) for key, (remainder, _) in self._remainders.items()}
        self._held: Any = 0

    @property
    def weight(self) -> float:
        return self._weights.sum()

    def add(self, group: Group, action: Action, who: Bools, **more: Floats) -> None:
        """`more` are other figures to average, each [person, outcome]."""
        people = group.places[who]
        weights, unit = self.design.weights[people], self.units.of[people]
        self.people += len(people)
        self._weights += np.bincount(unit, weights, len(self._weights))
        for name, values in (action.means | more).items():
            self._sums[name] += weights @ values[who]
            for sums, own in zip(self._by_unit[name], values[who].T, strict=True) if name in _WITH_ERRORS else ():
                sums += np.bincount(unit, weights * own, len(sums))

        shares = ((self.design.weights[group.places] * who)[:, None] * group.weights).reshape(-1, 1)
        before, after = group.causes.reshape(len(shares), -1), action.after.sure
        moved = {j: after[:, [j]] for j in np.flatnonzero((before != after).any(0)).tolist()} | action.after.drawn
        for key, (remainder, causes) in self._remainders.items():
            for at, j in ((at, j) for at, j in enumerate(causes) if j in moved):
                share = shares / moved[j].shape[1] * (moved[j] != before[:, [j]])
                self._shifts[key] += remainder.hats.total(at, moved[j], share)
                self._shifts[key] -= remainder.hats.total(at, before[:, j], share.sum(1))
        if self.within is not None and self._remainders:
            self._held += self._remainders[_WHOLE][0].hats.total(self.within, before[:, self.within], shares[:, 0])

    def mean(self, name: str) -> Estimate:
        """As the model has it, with the error that comes from who was sampled."""
        total = self.weight or np.nan
        value = self._sums[name] / total
        if name not in _WITH_ERRORS:
            return Estimate(value)
        apart = self._by_unit[name].T - np.outer(self._weights, value)
        return Estimate(value, {"sample": self.units.errors(apart / total)})

    def estimate(self, name: str) -> Estimate:
        """One of the `figures`, with its remainder."""
        return self.mean(name) + self.remainder(name)

    def remainder(self, name: str) -> Estimate:
        """A cause downstream that the model moves too little passes that on by the slopes of plain regressions."""
        codebook, nothing = self.fitted.codebook, Estimate(np.zeros(1))
        if not self._remainders:
            return nothing
        pushed: dict[int, Estimate] = {}
        for child in self.fitted.children:
            if f"moved_{codebook.causes[child.position].name}" in self._sums:
                pushed[child.position] = self._missed(f"cause {child.position}", pushed)
        if name.startswith("moved_"):
            return next((push for j, push in pushed.items() if name == f"moved_{codebook.causes[j].name}"), nothing)
        book = codebook.without_overlap if codebook.without_overlap and name == "change_without_overlap" else codebook
        arithmetic = nothing
        for j, push in pushed.items():
            splits = (book.splits.get(outcome.name) for outcome in book.outcomes)
            arithmetic += push * np.array(
                [split.slopes.get(book.causes[j].name, 0) if split else 0 for split in splits]
            )
        if name == "change_arithmetic":
            return arithmetic
        modelled = self._missed(_WHOLE, pushed) + self._tilted() if book is codebook else self._missed(_REST, pushed)
        return modelled if name == "change_modelled" else modelled + arithmetic

    def _missed(self, key: str, pushed: dict[int, Estimate]) -> Estimate:
        (remainder, causes), shift = self._remainders[key], self._shifts[key] / (self.weight or np.nan)
        missed = Estimate(remainder.missed @ shift, {key: (remainder.errors @ shift).T})
        for at, j in enumerate(causes):
            if j in pushed:
                missed += pushed[j] * remainder.slopes[:, remainder.hats.line_cause == at][:, 0]
        return missed

    def _tilted(self) -> Estimate:
        """How the slopes among these people differ from everyone's, beyond what the model has."""
        if self.within is None:
            return Estimate(np.zeros(1))
        remainder: Remainder = self._remainders[_WHOLE][0]
        total, own = self.weight or np.nan, remainder.hats.cause == self.within
        tilts, errors = remainder.tilts[..., own], remainder.tilt_errors[..., own]
        sure = np.divide(1, errors**2, out=np.zeros_like(errors), where=errors > 0)
        apart = self._held[own] / total - sure / sure.sum(-1, keepdims=True).clip(1e-300)
        contrast = (self._shifts[_WHOLE] @ remainder.hats.lines / total)[:, None] * apart
        return Estimate((contrast * tilts).sum((1, 2)), {"tilt": (contrast * errors).reshape(len(errors), -1).T})
