"""From people's answers to their weighted mean, with what the penalty took from it put back."""

from collections import defaultdict

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._design import Design, Units
from iconet._errors import InputError, count
from iconet._estimate import ZERO, Estimate
from iconet.fitting import Fitted
from iconet.questions._counterfactual import Action, Group
from iconet.study import Coded, Cohort

_ANSWERS, _FEWEST = 200_000, 2_000  # Of a thinned sample: its people times the causes tried, and its people.
_WITH_ERRORS = ("change", "case")  # Only these figures get an interval, and so a sum for each unit.


def remarks_on(fitted: Fitted, cohort: Cohort, answered: int) -> list[str]:
    """On who is in an average, where so many could be answered for."""
    reason, others = fitted.estimator.why_no_answer, cohort.survey.size - answered
    if not answered:
        raise InputError(f"There is nobody to average over: every row has a gap, and {reason}.")
    return [*cohort.remarks, f"without {count(others)}, since {reason}"] if others else [*cohort.remarks]


def thinned(cohort: Cohort, causes: int) -> Coded:
    """For a question that tries each of so many causes many times. The error that this adds is small beside a fit's."""
    return cohort.some(max(_ANSWERS // causes, _FEWEST))


class Totals:
    """Running sums over some people under one change. `within` is a cause whose answers define those people."""

    def __init__(self, fitted: Fitted, design: Design, units: Units, within: int | None = None) -> None:
        self.fitted, self.design, self.units, self.within, self.people = fitted, design, units, within, 0
        self._weights, outcomes = np.zeros(len(units.strata)), len(fitted.codebook.outcomes)
        self._sums: dict[str, Floats] = defaultdict(lambda: np.zeros(outcomes))
        self._by_unit: dict[str, Floats] = defaultdict(lambda: np.zeros((outcomes, len(units.strata))))
        self._tally = fitted.debiasing.tally(within)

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

        shares = ((self.design.weights[group.places] * who)[:, None] * group.weights).ravel()
        self._tally.add(group.causes.reshape(len(shares), -1), action.after, shares)

    def mean(self, name: str) -> Estimate:
        """As the model has it, with the error that comes from who was sampled."""
        total = self.weight or np.nan
        value = self._sums[name] / total
        if name not in _WITH_ERRORS:
            return Estimate(value)
        apart = self._by_unit[name].T - np.outer(self._weights, value)
        return Estimate(value, {"sample": self.units.errors(apart / total)})

    def estimate(self, name: str) -> Estimate:
        """One of the `figures`, with its debiasing correction."""
        return self.mean(name) + self.correction(name)

    def correction(self, name: str) -> Estimate:
        codebook, corrections = self.fitted.codebook, self._tally.corrections(self.weight or np.nan)
        pushed = corrections.downstream
        if name.startswith("moved_"):
            return next((push for j, push in pushed.items() if name == f"moved_{codebook.causes[j].name}"), ZERO)
        book = codebook.without_overlap if codebook.without_overlap and name == "change_without_overlap" else codebook
        arithmetic = ZERO
        for j, push in pushed.items():
            splits = (book.splits.get(outcome.name) for outcome in book.outcomes)
            arithmetic += push * np.array(
                [split.slopes.get(book.causes[j].name, 0) if split else 0 for split in splits]
            )
        if name == "change_arithmetic":
            return arithmetic
        modelled = corrections.modelled if book is codebook else corrections.without_overlap
        return modelled if name == "change_modelled" else modelled + arithmetic
