"""Choosing each outcome's family, and rough latent scores from which fitting starts."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Floats
from iconet._scale import Scale
from iconet.fitting._links import FINEST, Bends, design_links
from iconet.fitting.factor._features import ridge_regression
from iconet.fitting.factor._zeros import has_excess_zeros
from iconet.model.families import Continuous, Family, ZeroInflated

PILE = 0.01  # This share of people at an end of a continuous score makes it a censored one.
MARGIN = 0.02  # Log likelihood per person by which a logarithm or a spike at zero must fit better to be taken.


class Chosen(NamedTuple):
    """A family, with what fitting needs to know of it."""

    family: Family
    shape: Floats  # where its own parameters start, [parameter, outcome, 1]
    bends: list[Bends]  # for each outcome, the changes that those may take
    latent: Floats  # rough latent scores, [latent score, person], with NaN for a gap


def choose_families(lines: Floats, design: Floats, outcomes: Floats, scales: list[Scale]) -> list[Chosen]:
    """`lines` are the causes' straight-line features with a constant, and `design` has their curves too."""
    scores = [column[~np.isnan(column)] for column in outcomes.T]
    is_ordinal = np.array([_is_ordinal(own, scale) for own, scale in zip(scores, scales, strict=True)])
    is_inflated = is_ordinal & has_excess_zeros(lines, outcomes, scales, MARGIN)
    makers = (is_ordinal & ~is_inflated, _ordinal), (~is_ordinal, _continuous), (is_inflated, _zero_inflated)
    return [make(np.flatnonzero(which), design, outcomes, scales) for which, make in makers if which.any()]


def _is_ordinal(scores: Floats, scale: Scale) -> bool:
    return bool(scale.levels <= FINEST or np.isin(scores, [scale.low, scale.high]).mean() >= PILE)


def _ordinal(positions: np.ndarray, _: Floats, outcomes: Floats, scales: list[Scale]) -> Chosen:
    scores = [column[~np.isnan(column)] for column in outcomes.T[positions]]
    family, start, bends = design_links(positions, scores, [scales[k] for k in positions])
    return Chosen(family, start, bends, family.link(start, family.encode(outcomes.T)))


def _zero_inflated(positions: np.ndarray, design: Floats, outcomes: Floats, scales: list[Scale]) -> Chosen:
    """The start puts most zeros down to the gate, and leaves the amount about as many as it has of its next level."""
    amounts, gates = outcomes.copy(), []
    for column in (amounts[:, k] for k in positions):
        zeros, is_open = np.flatnonzero(column == 0), np.sign(column)
        column[zeros[np.count_nonzero(column == column[column > 0].min()) :]] = np.nan
        share = np.nanmean(is_open)
        gates.append(ndtri(share) + (is_open - share) / np.sqrt(share * (1 - share)))
    amount = _ordinal(positions, design, amounts, scales)
    return amount._replace(family=ZeroInflated(amount.family), latent=np.vstack([amount.latent, gates]))  # type: ignore[arg-type]


def _continuous(positions: np.ndarray, design: Floats, outcomes: Floats, _: list[Scale]) -> Chosen:
    logged = np.array([[_is_multiplied(design, column)] for column in outcomes.T[positions]])
    values = np.where(logged, np.log(outcomes.T[positions].clip(1e-30)), outcomes.T[positions])
    family = Continuous(positions, logged, np.nanmean(values, 1, keepdims=True), np.nanstd(values, 1, keepdims=True))
    bends = [Bends(np.zeros((0, 2)), np.eye(2))] * len(positions)
    return Chosen(family, np.zeros((2, len(positions), 1)), bends, family.encode(outcomes.T))


def _is_multiplied(design: Floats, scores: Floats) -> bool:
    """Whether the causes of a positive score act more nearly by multiplying it than by adding to it.

    The two regressions are compared by the entropy of their residuals (Vasicek, 1976), so skew alone decides nothing.
    """
    design, scores = design[~np.isnan(scores)], scores[~np.isnan(scores)]
    if scores.min() <= 0:
        return False

    def entropy(values: Floats) -> float:
        residuals, window = (
            np.sort(values - design @ ridge_regression(design.T, values[None])[:, 0]),
            int(len(values) ** 0.5),
        )
        return float(np.log(residuals[window:] - residuals[:-window] + 1e-9 * values.std()).mean())

    logs = np.log(scores)
    return bool(entropy(scores) - entropy(logs) - logs.mean() > MARGIN + np.log(len(scores)) / 2 / len(scores))
