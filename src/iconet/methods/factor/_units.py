"""Between the study's units and the mechanism's."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints

LOG_MARGIN = 0.02  # Log likelihood per person, on top of 3, by which logarithms must fit better to be taken.
FURTHEST = 1e4  # In SDs. An exact score further out would overflow the powers of the factor.
SMALLEST = 1e-30  # Stands in for a score of 0 or less, which has no logarithm and which no fitted person had.


class Units(NamedTuple):
    """The mechanism puts cut outcomes first, standardises exact ones, and centres causes to save their digits."""

    order: Ints  # [outcome]: the study's position of each of the mechanism's outcomes
    logged: Bools  # [outcome], in the study's order like the next three
    centre: Floats
    spread: Floats
    ends: Floats  # [2, outcome]
    origin: Floats  # [cause]

    @classmethod
    def fit(cls, causes: Floats, outcomes: Floats, is_cut: Bools, ends: Floats) -> "Units":
        origin = np.nanmean(causes, 0)
        centred = np.nan_to_num(causes - origin)
        logged = np.array([not cut and _multiplies(centred, y) for y, cut in zip(outcomes.T, is_cut, strict=True)])
        values = _logs(outcomes, logged)
        centre, spread = np.where(is_cut, 0, np.nanmean(values, 0)), np.where(is_cut, 1, np.nanstd(values, 0))
        return cls(np.argsort(~is_cut, kind="stable"), logged, centre, spread, ends, origin.round())

    @property
    def as_given(self) -> Bools:
        """The outcomes that keep their units, as the cut ones do."""
        return (self.centre == 0) & (self.spread == 1)

    def scores(self, outcomes: Floats) -> Floats:
        """From [row, outcome]."""
        scores = (_logs(outcomes, self.logged) - self.centre) / self.spread
        return np.where(self.as_given, scores, scores.clip(-FURTHEST, FURTHEST))[:, self.order]

    def outcomes(self, scores: Floats) -> Floats:
        """From [row, outcome, scenario]."""
        outcomes = np.empty(scores.shape)
        for k, own in zip(self.order, scores.swapaxes(0, 1), strict=True):
            if not self.as_given[k]:
                own = own * self.spread[k] + self.centre[k]
            outcomes[:, k] = np.exp(own.clip(None, 300)) if self.logged[k] else own
        return outcomes


def _logs(outcomes: Floats, logged: Bools) -> Floats:
    return np.where(logged, np.log(outcomes.clip(SMALLEST)), outcomes)


def _multiplies(causes: Floats, scores: Floats) -> bool:
    """Whether the causes of a positive score act more nearly by multiplying it than by adding to it.

    The two regressions are compared by the entropy of their residuals, so that skew alone decides nothing.
    """
    seen = ~np.isnan(scores)
    causes, scores = np.c_[np.ones(seen.sum()), causes[seen]], scores[seen]
    if scores.min() <= 0 or len(scores) < 3 * causes.shape[1]:
        return False

    def entropy(values: Floats) -> float:
        left, window = np.sort(values - causes @ np.linalg.lstsq(causes, values)[0]), int(len(values) ** 0.5)
        return float(np.log(left[window:] - left[:-window] + 1e-9 * values.std()).mean())

    logs = np.log(scores)
    return bool(entropy(scores) - entropy(logs) - logs.mean() > LOG_MARGIN + 3 / len(scores))
