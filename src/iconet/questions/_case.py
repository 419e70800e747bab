"""Who counts as a case, as in `phq9>=10`, and the measures of how many there are."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Bools, Floats
from iconet._errors import InputError, suggest
from iconet._estimate import Estimate
from iconet._words import as_number, show
from iconet.study import Codebook

_SIGNS = {">=": (0, 1), "≥": (0, 1), "=>": (0, 1), "<=": (-1, 0), "≤": (-1, 0), "=<": (-1, 0)}
_SIGNS |= {">": (1, 1), "<": (-1, -1), "==": (0, 0), "=": (0, 0)}
SLACK = 1e-5  # Of the outcome's range: scores in single precision must not slip past a threshold that they sit on.


@dataclass(frozen=True)
class Case:
    outcome: int
    threshold: float
    sides: tuple[int, int]  # that count, from −1 for below the threshold to 1 for above it
    slack: float

    @classmethod
    def of(cls, text: str, codebook: Codebook) -> Self:
        parts = re.fullmatch(rf"(.+?)({'|'.join(_SIGNS)})([^<>=≤≥]+)", str(text), re.DOTALL)
        if not parts or (threshold := as_number(parts[3])) is None:
            raise InputError(f"Expected an outcome, a comparison and a number, as in phq9>=10, but got {show(text)}.")
        outcome = codebook.outcomes[k := outcome_named(parts[1], codebook)]
        case = cls(k, threshold, _SIGNS[parts[2]], SLACK * outcome.span)
        probes = np.array([outcome.scale.low, threshold, outcome.scale.high]).clip(
            outcome.scale.low, outcome.scale.high
        )
        if np.ptp(case.holds(probes).astype(int)) == 0:
            raise InputError(
                f"{text} would hold for everyone or for nobody, since {outcome.name} takes {outcome.describe()}."
            )
        return case

    def holds(self, scores: Floats) -> Bools:
        side = (scores > self.threshold + self.slack).astype(np.int8) - (scores < self.threshold - self.slack)
        return (side >= self.sides[0]) & (side <= self.sides[1])

    def per_point(self, scores: Floats, weights: Floats) -> float:
        """How far the prevalence moves with the mean score, if the trait behind these scores shifts (Stein's lemma)."""
        values, which = np.unique(scores, return_inverse=True)
        shares = np.bincount(which, weights) / (weights.sum() or 1)
        density = np.exp(-(ndtri(shares.cumsum()[:-1].clip(0, 1)) ** 2) / 2)
        rise = density @ np.diff(values)
        return float(density @ np.diff(self.holds(values).astype(float)) / rise) if rise > 0 else 0.0


def outcome_named(name: str, codebook: Codebook) -> int:
    if (position := codebook.find(name := name.strip(), codebook.outcomes)) is None:
        known = suggest(name, (outcome.name for outcome in codebook.outcomes))
        raise InputError(f"{name!r} is not an outcome in this model. {known}")
    return position


def risks(before: Estimate, after: Estimate, level: float, degrees_of_freedom: float) -> dict[str, Floats]:
    """Each as [value, low, high; outcome]. The attributable fraction is the share of cases that the change removes."""
    before, after = (Estimate(each.value.clip(0, 1), each.errors) for each in (before, after))
    ratio = np.exp((after.log() - before.log()).with_interval(level, degrees_of_freedom).clip(None, 300))
    ratio[0] = np.divide(after.value, before.value, out=ratio[0], where=before.value > 0)
    return {
        "prevalence_before": before.with_interval(level, degrees_of_freedom).clip(0, 1),
        "prevalence_after": after.with_interval(level, degrees_of_freedom).clip(0, 1),
        "risk_difference": (after - before).with_interval(level, degrees_of_freedom).clip(-1, 1),
        "risk_ratio": ratio,
        "attributable_fraction": 1 - ratio[[0, 2, 1]],
    }
