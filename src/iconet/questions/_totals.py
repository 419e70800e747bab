"""From people's answers to their weighted mean, with its debiasing correction."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._design import Design, Units
from iconet._estimate import ZERO, Estimate
from iconet.fitting import Fitted
from iconet.model import Causes
from iconet.questions._abduction import Group
from iconet.questions._figures import ARITHMETIC, CHANGE, MODELLED, WITHOUT_OVERLAP, Figure
from iconet.study import Codebook, Coded, Cohort

_ANSWERS, _FEWEST = 200_000, 2_000  # Of a thinned sample: its people times the causes tried, and its people.
IS_CASE = Figure("is_case", "prevalence")
_WITH_ERRORS = (CHANGE, IS_CASE)  # Only these figures get an interval, and so a sum for each unit.


def thinned(cohort: Cohort, causes: int) -> Coded:
    """For a question that tries each of so many causes many times. The error that this adds is small beside a fit's."""
    return cohort.some(max(_ANSWERS // causes, _FEWEST))


class Totals:
    """Running sums over some people under one change. `within` is a cause whose answers define those people."""

    def __init__(self, fitted: Fitted, design: Design, units: Units, within: int | None = None) -> None:
        self.codebook, self.design, self.units, self.people = fitted.codebook, design, units, 0
        outcomes, unit_count = len(fitted.codebook.outcomes), len(units.strata)
        self._unit_weights = np.zeros(unit_count)
        self._sums: dict[Figure, Floats] = defaultdict(lambda: np.zeros(outcomes))
        self._unit_sums: dict[Figure, Floats] = defaultdict(lambda: np.zeros((outcomes, unit_count)))
        self._debiasing = fitted.debiasing.tally(within)

    @property
    def weight(self) -> float:
        return self._unit_weights.sum()

    def add(self, group: Group, who: Bools, after: Causes, means: Mapping[Figure, Floats]) -> None:
        """`means` are [person, outcome], for the whole group."""
        people, unit_count = group.places[who], len(self._unit_weights)
        weights, unit = self.design.weights[people], self.units.of[people]
        self.people += len(people)
        self._unit_weights += np.bincount(unit, weights, unit_count)
        for figure, values in means.items():
            self._sums[figure] += weights @ values[who]
            if figure in _WITH_ERRORS:
                self._unit_sums[figure] += [np.bincount(unit, weights * own, unit_count) for own in values[who].T]
        row_weights = (self.design.weights[group.places] * who)[:, None] * group.weights
        self._debiasing.add(group.imputations.rows, after, row_weights.ravel())

    def mean(self, figure: Figure) -> Estimate:
        """As the estimator has it, with the error that comes from who was sampled: that of a ratio, linearised."""
        total = self.weight or np.nan
        value = self._sums[figure] / total
        if figure not in _WITH_ERRORS:
            return Estimate(value)
        influence = (self._unit_sums[figure].T - np.outer(self._unit_weights, value)) / total
        return Estimate(value, {"sample": self.units.errors(influence)})

    def debiased(self, figure: Figure) -> Estimate:
        return self.mean(figure) + self.correction(figure)

    def correction(self, figure: Figure) -> Estimate:
        found = self._debiasing.corrections(self.weight or np.nan)
        if figure.cause is not None:
            return found.downstream.get(figure.cause, ZERO)
        if figure == WITHOUT_OVERLAP:
            return found.without_overlap + _arithmetic(self.codebook.without_overlap or self.codebook, found.downstream)
        arithmetic = _arithmetic(self.codebook, found.downstream)
        return {ARITHMETIC: arithmetic, MODELLED: found.modelled, CHANGE: found.modelled + arithmetic}[figure]


def _arithmetic(codebook: Codebook, downstream: Mapping[int, Estimate]) -> Estimate:
    """What these further moves of causes add to the scores of which they are items."""
    total, splits = ZERO, [codebook.splits.get(outcome.name) for outcome in codebook.outcomes]
    for j, move in downstream.items():
        name = codebook.causes[j].name
        total += move * np.array([split.slopes.get(name, 0) if split else 0 for split in splits])
    return total
