"""Bins for the imputation model. Each holds several people, so that none of them can be read from it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Floats, Ints
from iconet._scale import Scale
from iconet.graph import natural_order
from iconet.model._bins import Bins, normal_scores

MOST_BINS = 32  # Of an ordered cause: each is then about a fifth of an SD wide.
LEAST_PER_BIN = 5  # People: the usual rule for the cells of a published table.


def fit_bins(table: Floats, scales: Sequence[Scale]) -> tuple[Bins, ...]:
    """For each column of `table`, [person, column]. Nominal levels are ordered by how the other columns differ."""
    bins = [_bins(column[~np.isnan(column)], scale) for column, scale in zip(table.T, scales, strict=True)]
    unordered = [j for j, own in enumerate(bins) if own.nominal and len(own.values) > 2]
    if unordered:
        scores = normal_scores(bins, table)
        for j in unordered:
            order = natural_order(table[:, j], bins[j].values, np.delete(scores, j, 1))
            bins[j] = Bins(bins[j].values[order], bins[j].shares[order], nominal=True)
    return tuple(bins)


def _bins(answers: Floats, scale: Scale) -> Bins:
    if len(answers) < LEAST_PER_BIN:
        return Bins(np.clip([0.0], scale.low, scale.high), np.ones(1), scale.nominal)
    values, first, counts = np.unique(answers, return_index=True, return_counts=True)
    if scale.nominal or scale.levels == 2:
        by_size = np.lexsort((first, -counts))  # and not by code, which is arbitrary
        kept = by_size[: max(np.count_nonzero(counts >= LEAST_PER_BIN), 1)]
        return Bins(values[kept], counts[kept] / counts[kept].sum(), scale.nominal)
    starts = _starts(counts)
    held = np.add.reduceat(counts, starts)
    means = _rounded(np.add.reduceat(values * counts, starts) / held, float(answers.std()), scale)
    one_answer = np.diff(starts, append=len(values)) == 1  # such as a spike at zero, which stays exactly there
    distinct, position = np.unique(np.where(one_answer, values[starts], means), return_inverse=True)
    return Bins(distinct, np.bincount(position, held) / len(answers), nominal=False)


def _starts(counts: Ints) -> Ints:
    """The first of the sorted answers in each bin.

    Bins are equally wide in the normal score. Equal shares would be coarse in the tails, where curves are steepest.
    """
    people, before = counts.sum(), counts.cumsum() - counts
    candidates = np.arange(len(counts))
    if len(counts) > MOST_BINS:
        end = -ndtri(LEAST_PER_BIN / people)
        cell = np.digitize(ndtri((before + counts / 2) / people), np.linspace(-end, end, MOST_BINS - 1))
        candidates = np.flatnonzero(np.diff(cell, prepend=-1))
    starts = [0]
    for start in candidates.tolist():
        if min(before[start] - before[starts[-1]], people - before[start]) >= LEAST_PER_BIN:
            starts.append(start)
    return np.array(starts)


def _rounded(means: Floats, spread: float, scale: Scale) -> Floats:
    """To three digits of the distance from the middle bin in SDs, which no unit changes, and then onto the scale."""
    middle = means[len(means) // 2]
    distances = np.array([float(f"{distance:.3g}") for distance in (means - middle) / (spread or 1)])
    rounded = middle + spread * distances
    if scale.step:
        rounded = scale.low + np.round((rounded - scale.low) / scale.step) * scale.step
    return rounded.clip(scale.low, scale.high)
