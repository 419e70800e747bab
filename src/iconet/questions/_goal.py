"""What a plan should reach, as in `phq9<10`, `phq9 drops 5`, or several such conditions at once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._errors import InputError
from iconet._words import show
from iconet.questions._case import Case
from iconet.study import Codebook


@dataclass(frozen=True)
class Goal:
    text: str
    conditions: tuple[Case, ...]
    spans: tuple[float, ...]

    @classmethod
    def of(cls, goal: str | Sequence[str], codebook: Codebook) -> Self:
        """Conditions are parted by commas, "&" or "and", or come as a list."""
        # Only after a number, since an outcome's name may hold any of the three.
        texts = (
            re.split(r"(?:(?<=[\d%])|(?<=points))\s*(?:,(?!\d)|&+|\sand\s)", goal) if isinstance(goal, str) else goal
        )
        if not isinstance(texts, Sequence) or not texts:
            raise InputError(f'A goal is text such as "phq9<10" or "phq9 drops 5", but got {goal!r}.')
        conditions = tuple(Case.of(text, codebook, "goal") for text in texts)
        spans = tuple(codebook.outcomes[each.outcome].span for each in conditions)
        return cls(" and ".join(str(text).strip() for text in texts), conditions, spans)

    @property
    def outcomes(self) -> set[int]:
        return {each.outcome for each in self.conditions}

    def reached(self, before: Floats, after: Floats) -> Bools:
        """[person, imputation, 1, scenario], from scores as [person, imputation, outcome, scenario]."""
        holds = [each.holds(after[:, :, each.outcome], before[:, :, each.outcome]) for each in self.conditions]
        return np.logical_and.reduce(holds)[:, :, None]

    def shortfall(self, before: Floats, after: Floats) -> Floats:
        """How far the scores stay from it, in shares of their ranges. The shapes are the same."""
        total: Floats = np.zeros(())
        for each, span in zip(self.conditions, self.spans, strict=True):
            scores = after[:, :, each.outcome], before[:, :, each.outcome]
            total = total + ~each.holds(*scores) * np.abs(each.distance(*scores)) / span
        return total[:, :, None]


def usual_goal(codebook: Codebook, scores: Floats) -> str | None:
    """For the first outcome that has a `better` direction: the next milder band, or else a tenth of its range."""
    for outcome, score in zip(codebook.outcomes, scores.tolist(), strict=True):
        lower, edges = outcome.measure.better == "lower", sorted(outcome.measure.bands.values())[1:]
        if outcome.measure.better and edges:
            passed = [edge for edge in edges if (edge <= score if lower else edge > score)]
            edge = (max(passed, default=edges[0]) if lower else min(passed, default=edges[-1])) + 0.0
            return f"{outcome.name} {'<' if lower else '>='} {show(edge)}"
        if outcome.measure.better:
            return f"{outcome.name} {'drops' if lower else 'rises'} {show(float(f'{outcome.span / 10:.1g}'))}"
    return None
