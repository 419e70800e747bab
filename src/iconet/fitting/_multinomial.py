"""A multinomial logit model, log p(v | person i) = α_v + Σ_k β_k T_k(v) X_ki + constant, fitted by Newton's method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from iconet._arrays import Bools, Floats, Ints

RIDGE = 0.02  # The prior precision of each parameter. It only keeps those of empty cells finite.
_TOLERANCE = 0.25  # Newton's decrement, in units of χ², at which one more step is enough.
_MOST_STEPS = 50


@dataclass(frozen=True)
class Multinomial:
    """The model at one set of parameters. What is derived from them is worked out once."""

    observed: Floats  # [bin, person]: 1 in the person's bin, or the bins' probabilities
    weights: Floats  # [person]
    offsets: Floats  # [bin]: the prior mean of α
    basis: Floats  # [function, bin]
    functions: Ints  # [term]: the row of the basis that is each term's T
    predictors: Floats  # [term, person]: X
    parameters: Floats  # [bin + term]: α less its offset, and then β

    @property
    def intercepts(self) -> Floats:
        return self.offsets + self.parameters[: len(self.offsets)]

    @property
    def coefficients(self) -> Floats:
        return self.parameters[len(self.offsets) :]

    def with_terms(self, functions: Ints, predictors: Floats) -> Self:
        """The same model with more terms, whose coefficients are 0."""
        wider = replace(
            self,
            functions=np.concatenate([self.functions, functions]),
            predictors=np.concatenate([self.predictors, predictors]),
            parameters=np.concatenate([self.parameters, np.zeros(len(functions))]),
        )
        vars(wider)["_state"] = self._state
        return wider

    def maximised(self, fixed: Bools | None = None) -> Self:
        """`fixed` says which coefficients stay as they are, [term]."""
        model, free = self, np.ones(len(self.parameters), bool)
        if fixed is not None:
            free[len(self.offsets) :] = ~fixed
        for _ in range(_MOST_STEPS):
            step = np.zeros(len(free))
            step[free] = np.linalg.solve(model.information[free][:, free], model.score[free])
            if step @ model.score < _TOLERANCE:
                return replace(model, parameters=model.parameters + step)
            while (trial := replace(model, parameters=model.parameters + step)).objective < model.objective:
                step = step / 2
            model = trial
        return model

    @property
    def objective(self) -> float:
        """The penalised log likelihood."""
        return self._state[1] - RIDGE * float(self.parameters @ self.parameters) / 2

    @cached_property
    def residuals(self) -> Floats:
        """Weighted, [bin, person]."""
        return (self.observed - self._state[0]) * self.weights

    @cached_property
    def contributions(self) -> Floats:
        """Each person's part of each coefficient's score, [term, person]."""
        return self.basis[self.functions] @ self.residuals * self.predictors

    @cached_property
    def score(self) -> Floats:
        return np.concatenate([self.residuals.sum(1), self.contributions.sum(1)]) - RIDGE * self.parameters

    @cached_property
    def information(self) -> Floats:
        """Σ_i w_i Cov_i(s), for the statistics s = (the bins' indicators, T_k X_ki), plus the prior's."""
        probabilities, size, of_bins = self._state[0], len(self.offsets), self.basis[self.functions]
        weighted = probabilities * self.weights
        means = np.concatenate([probabilities, of_bins @ probabilities * self.predictors]) * np.sqrt(self.weights)
        second = np.diag(np.concatenate([weighted.sum(1), np.zeros(len(of_bins))]))
        second[size:, :size] = self.predictors @ weighted.T * of_bins
        second[:size, size:] = second[size:, :size].T
        # E_i(T_k T_l), once for each distinct T_k and the terms l that do not come before it.
        for function in np.unique(self.functions):
            rows, columns = np.flatnonzero(self.functions == function), np.flatnonzero(self.functions >= function)
            products = (of_bins[columns] * self.basis[function]) @ weighted * self.predictors[columns]
            block = self.predictors[rows] @ products.T
            second[size + rows[:, None], size + columns], second[size + columns[:, None], size + rows] = block, block.T
        return second - means @ means.T + RIDGE * np.eye(len(second))

    @cached_property
    def _state(self) -> tuple[Floats, float]:
        """The probabilities, [bin, person], and the log likelihood."""
        logits = (self.basis[self.functions].T * self.coefficients) @ self.predictors
        logits += self.intercepts[:, None]
        logits -= logits.max(0)
        odds = np.exp(logits)
        total = odds.sum(0)
        return odds / total, float((np.einsum("vi,vi->i", self.observed, logits) - np.log(total)) @ self.weights)
