"""The people whose likelihood is maximised."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.fitting.factor._main_effects import FEWEST_HOLDERS, RAMPS
from iconet.model import Imputer, Sample

IMPUTATIONS = 8  # For a person with missing causes.


class People(NamedTuple):
    causes: Floats  # [person, cause], with NaN for a gap
    outcomes: Floats
    weights: Floats
    places: Ints  # in their design

    def take(self, which: Ints | slice) -> "People":
        return People(self.causes[which], self.outcomes[which], self.weights[which], self.places[which])

    def without_outcomes_at(self, levels: dict[int, Floats]) -> "People":
        """`levels` are those of each of some causes."""
        outcomes = self.outcomes.copy()
        for j, own in levels.items():
            outcomes[np.isin(self.causes[:, j], own)] = np.nan
        return self._replace(outcomes=outcomes)

    def completed_causes(self, imputer: Imputer, rng: np.random.Generator) -> Floats:
        """With one imputation drawn for each person who has gaps."""
        causes, has_gaps = self.causes.copy(), np.isnan(self.causes).any(1)
        if has_gaps.any():
            values, log_weights = imputer.impute(causes[has_gaps], IMPUTATIONS)
            chosen = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(1)
            causes[has_gaps] = values[np.arange(len(values)), chosen]
        return causes


def in_random_order(sample: Sample, rng: np.random.Generator) -> Ints:
    """Those who have an outcome and a weight. One holder of each level comes first, so that a part misses none."""
    order = rng.permutation(np.flatnonzero(~np.isnan(sample.outcomes).all(1) & (sample.design.weights > 0)))
    is_first_holder = np.zeros(len(order), bool)
    for column, scale in zip(sample.causes.T, sample.cause_scales, strict=True):
        if scale.nominal or scale.levels <= RAMPS + 1:
            is_first_holder[np.unique(column[order], return_index=True)[1]] = True
    return order[np.argsort(~is_first_holder, kind="stable")]


def lone_levels(sample: Sample, order: Ints) -> dict[int, Floats]:
    """For each nominal or binary cause, the levels that very few hold. Their coefficients would give them away."""
    lone = {}
    for j, scale in enumerate(sample.cause_scales):
        if scale.nominal or scale.levels == 2:
            levels, holders = np.unique(sample.causes[order, j], return_counts=True)
            lone[j] = levels[holders < FEWEST_HOLDERS]
    return lone
