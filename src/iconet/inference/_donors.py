"""Donors, who show how far the imputation of missing causes errs.

Each person with gaps is matched to a few donors who answered, and who were as likely to have such a gap. The same
answers are hidden from a donor and imputed. What that changes in their contribution to an average estimates the error
of imputing, and is taken off. So an average is right if either the imputations or the chances of gaps are: this is
augmented inverse probability weighting (Robins, Rotnitzky and Zhao 1994), with the weights found by matching.
"""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints

DONORS = 4  # For each person with gaps. Four add about a quarter to the variance that the gaps themselves cause.
LEAST_DONORS = 20  # With fewer to choose from, the imputations go uncorrected.


class Donations(NamedTuple):
    donors: Ints  # [donation]
    hidden: Bools  # [donation, cause]: the answers to hide
    weights: Floats  # [donation]: of the people whom it stands for


def donations(causes: Floats, scores: Floats, weights: Floats) -> Donations:
    """`causes` and `scores` are [person, column], with NaN for a gap."""
    gaps = np.isnan(causes)
    columns = np.flatnonzero(gaps.any(0) & ((~gaps).sum(0) >= LEAST_DONORS))
    if not len(columns):
        return Donations(np.zeros(0, int), gaps[:0], np.zeros(0))
    chances = _chances_of_gaps(causes, scores, columns)
    # Someone with several gaps is matched on the one that is the most predictable.
    predictability = chances.var(0) / gaps[:, columns].var(0)
    lead = np.where(gaps[:, columns], predictability, -1).argmax(1)
    takers, donors = [], []
    for at, j in enumerate(columns):
        own, answered = np.flatnonzero(gaps[:, j] & (lead == at)), np.flatnonzero(~gaps[:, j])
        ranked = answered[np.argsort(chances[answered, at])]
        first = (np.searchsorted(chances[ranked, at], chances[own, at]) - DONORS // 2).clip(0, len(ranked) - DONORS)
        takers.append(np.repeat(own, DONORS))
        donors.append(ranked[first[:, None] + np.arange(DONORS)].ravel())
    taker, donor = np.concatenate(takers), np.concatenate(donors)
    # A donor who stands for several people with the same gaps is imputed once.
    keys = donor * len(gaps) + patterns(gaps)[1][taker]
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    return Donations(donor[first], gaps[taker[first]], np.bincount(same, weights[taker]) / DONORS)


def patterns(flags: Bools) -> tuple[Bools, Ints]:
    """The distinct rows, and each row's number among them."""
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return flags[first], which


def _chances_of_gaps(causes: Floats, scores: Floats, columns: Ints) -> Floats:
    """For each of these causes, a linear probability model on the others, the scores and their squares.

    Only its order counts. Equal chances are put in a random order, so that no donor stands for all of their like.
    """
    predictors = np.hstack([_standardised(causes), _standardised(scores), _standardised(_standardised(scores) ** 2)])
    precision = np.linalg.inv(predictors.T @ predictors + np.eye(predictors.shape[1]))
    slopes = precision @ (predictors.T @ np.isnan(causes[:, columns]))
    # Each regression as it would be without its own cause.
    slopes -= precision[:, columns] * slopes[columns, np.arange(len(columns))] / precision[columns, columns]
    return predictors @ slopes + 1e-9 * np.random.default_rng(0).random((len(causes), 1))


def _standardised(values: Floats) -> Floats:
    """With 0 in the gaps."""
    known = ~np.isnan(values)
    counts = known.sum(0).clip(1)
    centred = np.where(known, values - np.nansum(values, 0) / counts, 0)
    sds = np.sqrt((centred**2).sum(0) / counts)
    return centred / np.where(sds > 0, sds, 1)
