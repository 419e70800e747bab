"""How the causes go with each other, which is the yardstick for how the factor might go with one of them.

With Ω the inverse covariance of the causes' linear terms, term a has the partial SD 1 / √Ω_aa, and the partial
correlation −Ω_ab / √(Ω_aa Ω_bb) with term b.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from iconet._arrays import Floats, Ints


@dataclass(frozen=True)
class Ties:
    """An ordered cause has one term, its value. A nominal one has a dummy variable for each level but the first."""

    term_causes: Ints  # [term]: every cause has at least one
    precision: Floats  # [term, term]: Ω, with zeros for a term that hardly anyone differs in

    def given_the_others(self, cause: int) -> tuple[float, Floats]:
        """A cause's partial SD, and the size of its partial correlation with each cause, [cause].

        That is 0 with itself, and the largest over a nominal cause's levels. If it does not vary, they are NaN and 0.
        """
        term, roots = np.flatnonzero(self.term_causes == cause)[0], np.sqrt(np.diag(self.precision))
        correlations = np.zeros(self.term_causes.max() + 1)
        if not roots[term]:
            return np.nan, correlations
        np.maximum.at(correlations, self.term_causes, np.abs(self.precision[term]) / roots.clip(1e-300) / roots[term])
        correlations[cause] = 0
        return float(1 / roots[term]), correlations

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"term_causes": self.term_causes, "precision": self.precision}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["term_causes"], arrays["precision"])
