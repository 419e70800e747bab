"""All that the questions know of debiasing: what to add to a mean change, and its error."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from iconet._arrays import Floats
from iconet._estimate import ZERO, Estimate
from iconet.debiasing._correction import Correction
from iconet.model import Causes, Child


class Corrections(NamedTuple):
    """What to add to the means under one change."""

    modelled: Estimate  # to the modelled change in the outcomes
    without_overlap: Estimate  # to the same, without their overlapping items
    downstream: Mapping[int, Estimate]  # to how far each cause downstream moves


class Tally(Protocol):
    """Running sums of how one change moves some people's causes."""

    def add(self, before: Floats, after: Causes, weights: Floats) -> None:
        """`before` is [row, cause], and `weights` [row]."""

    def corrections(self, weight: float) -> Corrections:
        """For a mean over people of this total weight."""


class Debiasing(Protocol):
    @property
    def degrees_of_freedom(self) -> float:
        """Of an average's error, which is mostly the fit's. NaN gives no interval."""

    def tally(self, within: int | None) -> Tally:
        """`within` is a cause whose answers define the people who will be added."""

    def given_the_others(self, cause: int) -> tuple[float, Floats]:
        """A cause's partial SD, and the size of its partial correlation with each cause. The SD is NaN if unknown."""

    def methods_text(self) -> str:
        """Its clause in the Methods section of a report. Empty where means are the estimator's own."""

    def to_folders(self) -> dict[str, dict[str, np.ndarray]]:
        """The arrays of each folder of the model file."""


class NoDebiasing:
    """Means are the estimator's own, and have no interval. It is its own tally, since it has nothing to add up."""

    degrees_of_freedom = np.nan

    def tally(self, within: int | None) -> Tally:
        return self

    def add(self, before: Floats, after: Causes, weights: Floats) -> None:
        return

    def corrections(self, weight: float) -> Corrections:
        return Corrections(ZERO, ZERO, {})

    def given_the_others(self, cause: int) -> tuple[float, Floats]:
        return np.nan, np.zeros(1)

    def methods_text(self) -> str:
        return ""

    def to_folders(self) -> dict[str, dict[str, np.ndarray]]:
        return {}


@dataclass(frozen=True)
class RegressionDebiasing:
    outcomes: Correction
    without_overlap: Correction | None
    edges: Sequence[tuple[Child, Correction]]  # each after its parents

    @classmethod
    def from_folders(
        cls, folders: Mapping[str, Mapping[str, np.ndarray]], children: Sequence[Child], has_overlap: bool
    ) -> "RegressionDebiasing":
        return cls(
            Correction.from_arrays(folders["debiasing"]),
            Correction.from_arrays(folders["without_overlap/debiasing"]) if has_overlap else None,
            [(child, Correction.from_arrays(folders[f"edges/{n}/debiasing"])) for n, child in enumerate(children)],
        )

    def to_folders(self) -> dict[str, dict[str, np.ndarray]]:
        folders = {"debiasing": self.outcomes.to_arrays()}
        if self.without_overlap:
            folders["without_overlap/debiasing"] = self.without_overlap.to_arrays()
        return folders | {f"edges/{n}/debiasing": own.to_arrays() for n, (_, own) in enumerate(self.edges)}

    @property
    def degrees_of_freedom(self) -> float:
        return float(self.outcomes.degrees_of_freedom)

    def tally(self, within: int | None) -> Tally:
        return _Tally(self, within)

    def given_the_others(self, cause: int) -> tuple[float, Floats]:
        precision, splines = self.outcomes.cause_precision, self.outcomes.splines
        term, roots = np.flatnonzero(splines.linear_cause == cause)[0], np.sqrt(np.diag(precision))
        correlations = np.zeros(len(splines.nominal))
        if not roots[term]:
            return np.nan, correlations
        np.maximum.at(correlations, splines.linear_cause, np.abs(precision[term]) / roots.clip(1e-300) / roots[term])
        correlations[cause] = 0
        return float(1 / roots[term]), correlations

    def methods_text(self) -> str:
        return (
            "Mean effects were corrected for the penalty by an unpenalised regression of the residuals, with 95% "
            "sandwich intervals"
        )


class _Shift:
    """How a change moves the splines of one correction, summed over people."""

    def __init__(self, name: str, correction: Correction, causes: Sequence[int]) -> None:
        self.name, self.correction, self.causes = name, correction, causes
        self.splines = np.zeros(len(correction.splines.cause))
        self.into_merged = np.zeros(len(causes))  # The weight that moves to values too rare for a coefficient.

    def add(self, before: Floats, moved: Mapping[int, Floats], weights: Floats) -> None:
        splines = self.correction.splines
        for at, j in enumerate(self.causes):
            if j in moved:
                old, new = before[:, [j]], moved[j]
                shares = weights[:, None] / new.shape[1] * (new != old)
                self.splines += splines.total(at, new, shares) - splines.total(at, old[:, 0], shares.sum(1))
                self.into_merged[at] += (shares * splines.is_merged(at, new)).sum()
                self.into_merged[at] -= (shares * splines.is_merged(at, old)).sum()

    def mean(self, weight: float, downstream: Mapping[int, Estimate]) -> Estimate:
        """A cause downstream that the model moves too little passes that on by the slopes of plain regressions."""
        correction, shift = self.correction, self.splines / weight
        errors = {
            self.name: (correction.errors @ shift).T,
            # The bias at such a value is left as it is, and is as uncertain as one person's residual.
            f"{self.name}, merged": np.outer(self.into_merged / weight, correction.residual_sd),
        }
        found = Estimate(correction.coefficients @ shift, errors)
        for at, j in enumerate(self.causes):
            if j in downstream:
                found += downstream[j] * correction.outcome_slopes[:, correction.splines.linear_cause == at][:, 0]
        return found


class _Tally:
    def __init__(self, debiasing: RegressionDebiasing, within: int | None) -> None:
        causes, rest = range(len(debiasing.outcomes.splines.nominal)), debiasing.without_overlap
        self._outcomes = _Shift("outcomes", debiasing.outcomes, causes)
        self._rest = _Shift("outcomes without overlap", rest, causes) if rest else None
        self._edges = {
            child.position: _Shift(f"cause {child.position}", correction, child.parents.tolist())
            for child, correction in debiasing.edges
        }
        self._followers: Collection[int] = ()
        self._within, self._at_knots = within, np.zeros(len(debiasing.outcomes.splines.cause))

    def add(self, before: Floats, after: Causes, weights: Floats) -> None:
        changed = np.flatnonzero((before != after.sure).any(0)).tolist()
        moved, self._followers = {j: after.sure[:, [j]] for j in changed} | after.drawn, list(after.drawn)
        for shift in filter(None, [self._outcomes, self._rest, *self._edges.values()]):
            shift.add(before, moved, weights)
        if self._within is not None:
            splines = self._outcomes.correction.splines
            values, knots = before[:, self._within], splines.knots[splines.cause == self._within]
            if not splines.nominal[self._within]:
                values = values.clip(knots[0], knots[-1])
            self._at_knots += splines.total(self._within, values, weights)

    def corrections(self, weight: float) -> Corrections:
        downstream: dict[int, Estimate] = {}
        for j, shift in self._edges.items():
            if j in self._followers:
                downstream[j] = shift.mean(weight, downstream)
        modelled = self._outcomes.mean(weight, downstream) + self._effect_modification(weight)
        return Corrections(modelled, self._rest.mean(weight, downstream) if self._rest else ZERO, downstream)

    def _effect_modification(self, weight: float) -> Estimate:
        """How the slopes among these people differ from everyone's, beyond what the estimator has."""
        if self._within is None:
            return ZERO
        correction = self._outcomes.correction
        own = correction.splines.cause == self._within
        slopes, errors = correction.modification[..., own], correction.modification_errors[..., own]
        # Everyone's slope is the mean of those at each knot, weighed by their precision.
        precision = np.divide(1, errors**2, out=np.zeros_like(errors), where=errors > 0)
        from_everyone = self._at_knots[own] / weight - precision / precision.sum(-1, keepdims=True).clip(1e-300)
        contrast = (self._outcomes.splines @ correction.splines.linear / weight)[:, None] * from_everyone
        own_errors = {"effect modification": (contrast * errors).reshape(len(errors), -1).T}
        return Estimate((contrast * slopes).sum((1, 2)), own_errors)
