"""A condition on a score, as in `phq9>=10`, `ill=yes` or `phq9 drops 50%`."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._errors import InputError, suggest
from iconet._words import as_number, show
from iconet.study import Codebook

_SIGNS = {">=": (0, 1), "≥": (0, 1), "=>": (0, 1), "<=": (-1, 0), "≤": (-1, 0), "=<": (-1, 0)}
_SIGNS |= {">": (1, 1), "<": (-1, -1), "==": (0, 0), "=": (0, 0)}
_MOVE = re.compile(r"(.+?)\s+(?:(drop|fall|down)|rise|up)s?\s+(?:by\s+)?(\S+?)\s*(%|points?)?\s*", re.IGNORECASE)
SLACK = 1e-5  # Of the outcome's range: scores in single precision must not slip past a threshold that they sit on.


@dataclass(frozen=True)
class Case:
    outcome: int
    threshold: float
    sides: tuple[int, int]  # that count, from −1 for below the threshold to 1 for above it
    slack: float
    of_start: float | None = None  # For a move: the threshold lies this share of the person's earlier score higher.

    @classmethod
    def of(cls, text: str, codebook: Codebook, called: str) -> Self:
        """`called` is what the user knows it as: a case, or a goal."""
        text = str(text).strip()
        if parts := re.fullmatch(rf"(.+?)({'|'.join(_SIGNS)})([^<>=≤≥]+)", text, re.DOTALL):
            return cls._of_comparison(text, outcome_named(parts[1], codebook), parts[2], parts[3].strip(), codebook)
        if not (move := _MOVE.fullmatch(text)):
            raise InputError(
                f'A {called} reads like "phq9>=10", "phq9 drops 5" or "phq9 drops 50%", but got {show(text)}.'
            )
        k, size, sign = outcome_named(move[1], codebook), as_number(move[3]), -1 if move[2] else 1
        if size is None or size <= 0:
            raise InputError(f"In the {called} {show(text)}, the distance must be a number above 0.")
        sides, slack = ((-1, 0) if move[2] else (0, 1)), SLACK * codebook.outcomes[k].span
        if move[4] == "%":
            return cls(k, 0, sides, slack, 1 + sign * size / 100)
        return cls(k, sign * size, sides, slack, 1)

    @classmethod
    def _of_comparison(cls, text: str, k: int, sign: str, given: str, codebook: Codebook) -> Self:
        outcome = codebook.outcomes[k]
        threshold = number if (number := as_number(given)) is not None else outcome.value_of(given)
        case, (low, high) = cls(k, threshold, _SIGNS[sign], SLACK * outcome.span), codebook.ends[:, k]
        if np.ptp(case.holds(np.array([low, threshold, high]).clip(low, high)).astype(int)) == 0:
            raise InputError(
                f"{text} would hold for everyone or for nobody, since {outcome.name} takes {outcome.describe()}."
            )
        return case

    def distance(self, scores: Floats, start: Floats | float = 0) -> Floats:
        """Of its outcome's scores above the threshold."""
        return scores - (self.threshold if self.of_start is None else self.threshold + self.of_start * start)

    def holds(self, scores: Floats, start: Floats | float = 0) -> Bools:
        distance = self.distance(scores, start)
        side = (distance > self.slack).astype(np.int8) - (distance < -self.slack)
        return (side >= self.sides[0]) & (side <= self.sides[1])


def outcome_named(name: str, codebook: Codebook) -> int:
    if (position := codebook.find(name := name.strip(), codebook.outcomes)) is None:
        known = suggest(name, (outcome.name for outcome in codebook.outcomes))
        raise InputError(f"{name!r} is not an outcome in this model. {known}")
    return position
