"""What a plan should reach, as in `phq9<10`, `phq9 drops 5`, or several such conditions at once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._errors import InputError
from iconet._words import as_number, show
from iconet.questions._case import SLACK, Case, outcome_named
from iconet.study import Codebook

_MOVE = re.compile(r"(.+?)\s+(?:(drop|fall|down)|rise|up)s?\s+(?:by\s+)?(\S+?)\s*(%|points?)?\s*", re.IGNORECASE)


class _Condition(NamedTuple):
    case: Case
    of_start: float = 0.0  # The threshold lies this share of the person's own score higher.

    def beyond(self, before: Floats, after: Floats) -> Floats:
        k = self.case.outcome
        return after[:, :, k] - self.of_start * before[:, :, k]


@dataclass(frozen=True)
class Goal:
    text: str
    conditions: tuple[_Condition, ...]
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
        conditions = tuple(_condition(str(text).strip(), codebook) for text in texts)
        spans = tuple(codebook.outcomes[each.case.outcome].span for each in conditions)
        return cls(" and ".join(str(text).strip() for text in texts), conditions, spans)

    @property
    def outcomes(self) -> set[int]:
        return {each.case.outcome for each in self.conditions}

    def reached(self, before: Floats, after: Floats) -> Bools:
        """[person, imputation, 1, scenario], from scores as [person, imputation, outcome, scenario]."""
        holds = [each.case.holds(each.beyond(before, after)) for each in self.conditions]
        return np.logical_and.reduce(holds)[:, :, None]

    def shortfall(self, before: Floats, after: Floats) -> Floats:
        """How far the scores stay from it, in shares of their ranges. The shapes are the same."""
        total: Floats = np.zeros(())
        for each, span in zip(self.conditions, self.spans, strict=True):
            scores = each.beyond(before, after)
            total = total + ~each.case.holds(scores) * np.abs(scores - each.case.threshold) / span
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


def _condition(text: str, codebook: Codebook) -> _Condition:
    if not (move := _MOVE.fullmatch(text)):
        if not re.search("[<>=≤≥]", text):
            raise InputError(f'A goal reads like "phq9<10", "phq9 drops 5" or "phq9 drops 50%", but got {show(text)}.')
        return _Condition(Case.of(text, codebook))
    k, size, sign = outcome_named(move[1], codebook), as_number(move[3]), -1 if move[2] else 1
    if size is None or size <= 0:
        raise InputError(f"In the goal {show(text)}, the distance must be a number above 0.")
    sides, slack = ((-1, 0) if move[2] else (0, 1)), SLACK * codebook.outcomes[k].span
    if move[4] == "%":
        return _Condition(Case(k, 0, sides, slack), 1 + sign * size / 100)
    return _Condition(Case(k, sign * size, sides, slack), 1)
