"""The terms of a model of waves, chosen from the causes and the times alone."""

import numpy as np
from scipy.linalg import block_diag

from iconet._arrays import Bools, Floats, Ints
from iconet._panel import Panel
from iconet._scale import Scale
from iconet._splines import MOST_LEVELS, Splines
from iconet.model.waves import PanelSample
from iconet.model.waves._terms import Features, Terms
from iconet.study import SMALLEST_CELL

CURVES = 2  # For each cause, beside its line: about a square and a cube.
FEWEST_CHANGERS = 10  # A cause that changes in fewer people is compared between people.


def specify_terms(sample: PanelSample, panel: Panel) -> Terms:
    causes = _features(panel.person, panel.causes, sample.cause_scales, CURVES)
    time = _features(panel.person, panel.time[:, None], [Scale()], MOST_LEVELS)
    followed = changes_within_people(panel) & ~np.isfinite(sample.starts)
    # Arms that were drawn by lot start level, unless the model adjusts for usual causes, which they may have moved.
    has_baseline = (sample.starts > panel.time.min()) & (~sample.randomised | followed.any())
    return Terms(causes, time, followed, sample.starts, has_baseline)


def changes_within_people(panel: Panel) -> Bools:
    """[cause]."""
    holders = (np.unique(_distinct(panel.person, own)[0], return_counts=True)[1] for own in panel.causes.T)
    return np.array([np.count_nonzero(values > 1) >= FEWEST_CHANGERS for values in holders])


def _distinct(person: Ints, values: Floats) -> tuple[Floats, Floats]:
    """Each pair of a person and a value that they gave, once."""
    pairs = np.unique((person + 1j * values)[~np.isnan(values)])
    return pairs.real, pairs.imag


def _features(person: Ints, columns: Floats, scales: list[Scale], curves: int) -> Features:
    # A knot rests on several people, however many rows one of them has.
    held = np.full(columns.shape, np.nan)
    for own, values in zip(held.T, columns.T, strict=True):
        distinct = _distinct(person, values)[1]
        own[: len(distinct)] = distinct
    splines = Splines.of(held, scales, SMALLEST_CELL)
    values = splines.mean(np.nan_to_num(columns)[:, None], np.ones((len(columns), 1)))
    blocks, is_line = [], []
    for j, scale in enumerate(scales):
        own = splines.cause == j
        seen, lines = (
            values[np.ix_(~np.isnan(columns[:, j]), own)],
            splines.linear[np.ix_(own, splines.linear_cause == j)],
        )
        lines = lines - (seen @ lines).mean(0)
        spread = (seen @ lines).std(0)
        lines = lines[:, spread > 1e-9] / (1 if scale.nominal else spread[spread > 1e-9])
        bends = _bends(seen, lines, 0 if scale.nominal else curves)
        blocks.append(np.c_[lines, bends])
        is_line += [True] * lines.shape[1] + [False] * bends.shape[1]
    column = np.repeat(np.arange(len(scales)), [block.shape[1] for block in blocks])
    ends = np.array([[scale.low, scale.high, scale.step * np.isfinite(scale.low)] for scale in scales]).T
    return Features(splines, block_diag(*blocks), column, np.array(is_line, bool), np.nan_to_num(ends))


def _bends(splines: Floats, lines: Floats, most: int) -> Floats:
    """The principal components of a random walk over the knots, less its line. The first has an SD of 1."""
    walk, straight = np.tri(len(lines)), np.c_[np.ones(len(lines)), lines]
    walk = walk - straight @ np.linalg.lstsq(splines @ straight, splines @ walk)[0]
    _, sizes, axes = np.linalg.svd(splines @ walk / np.sqrt(len(splines)), full_matrices=False)
    kept = min(most, np.count_nonzero(sizes > 1e-6))
    return walk @ axes[:kept].T / sizes[0] if kept else walk[:, :0]
