"""The ways to complete people's missing causes, and how much each counts."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from iconet._arrays import Floats, Ints
from iconet._panel import History
from iconet.fitting import Fitted

IMPUTATIONS = 16  # For a person with a missing cause.


@dataclass(frozen=True)
class Imputations:
    """An importance sample of each person's causes. Estimators see its rows: each person's imputations in turn."""

    values: Floats  # [person, imputation, cause]
    log_weights: Floats  # [person, imputation]

    @classmethod
    def of(cls, fitted: Fitted, causes: Floats, history: History | None = None) -> "Imputations":
        """If nobody has a gap, each person's own answers are their only one."""
        if not np.isnan(causes).any():
            return cls(causes[:, None], np.zeros((len(causes), 1)))
        if fitted.waves and history:
            return cls(*fitted.waves.impute(causes, history, IMPUTATIONS))
        return cls(*fitted.imputer.impute(causes, IMPUTATIONS))

    @property
    def count(self) -> int:
        return self.values.shape[1]

    @property
    def rows(self) -> Floats:
        """[row, cause]."""
        return self.values.reshape(-1, self.values.shape[-1])

    def rows_of(self, people: Ints) -> Ints:
        return (people[:, None] * self.count + np.arange(self.count)).ravel()

    def by_person(self, rows: Floats) -> Floats:
        """[person, imputation, ...] from [row, ...]."""
        return rows.reshape(*self.log_weights.shape, *rows.shape[1:])

    def weights(self, log_evidence: Floats) -> Floats:
        """[person, imputation], in proportion to each one's own weight times p(outcomes | its causes)."""
        return softmax(self.log_weights + self.by_person(log_evidence).astype(float), 1)

    def take(self, people: Ints) -> "Imputations":
        return Imputations(self.values[people], self.log_weights[people])
