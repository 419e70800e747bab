"""What the doubly robust estimator averages, and the fitted model's mean of it."""

from dataclasses import dataclass

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.fitting import Fitted
from iconet.inference import Rows
from iconet.model import Estimator
from iconet.questions._prediction import whole_scores
from iconet.questions.averages._risks import Cases

# A mean score is smooth, so every so-manyth scenario gives it. The regression takes up the error that is left.
STRIDE = 4


@dataclass(frozen=True, eq=False)
class Scores:
    """Its columns are being a case, if that is asked; these outcomes; and the causes that follow the change.

    Each helps to stand in for the others' gaps. No mean depends on a follower's own answer, so its effect is included.
    """

    fitted: Fitted
    outcomes: tuple[int, ...]
    followers: tuple[int, ...]
    usual: Floats  # [cause]: what stands in for a follower that no edge leads to
    cases: Cases | None = None

    def column_of(self, follower: int) -> int:
        return bool(self.cases) + len(self.outcomes) + self.followers.index(follower)

    def observed(self, rows: Rows) -> Floats:
        is_case = [self.cases.observed(rows.scores, rows.row_places)] if self.cases else []
        return np.column_stack([*is_case, rows.scores[:, self.outcomes], rows.causes[:, self.followers]])

    def predicted(self, causes: Floats, places: Ints) -> Floats:
        causes = causes.copy()
        causes[:, self.followers] = self.usual[list(self.followers)]
        for child in (child for child in self.fitted.children if child.position in self.followers):
            causes[:, child.position] = _typical(child.estimator, causes[:, child.parents], STRIDE)[:, 0].mean(1)
        scores = typical_scores(self.fitted, causes, 1 if self.cases else STRIDE)
        chance = [self.cases.chance(scores, places)] if self.cases else []
        return np.column_stack([*chance, scores.mean(2)[:, self.outcomes], causes[:, self.followers]])


def typical_scores(fitted: Fitted, causes: Floats, stride: int = 1) -> Floats:
    """Those of anyone with these causes, [row, outcome, scenario]."""
    return whole_scores(fitted.codebook, _typical(fitted.estimator, causes, stride), causes)


def _typical(estimator: Estimator, causes: Floats, stride: int) -> Floats:
    scenarios = estimator.typical(causes)
    some = scenarios.shuffled(np.arange(stride // 2, scenarios.count, stride))
    return estimator.outcomes(some, causes)
