"""An ordinal outcome's link: its knots, where fitting starts, and the ways in which fitting may bend it."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Floats, Ints
from iconet._scale import Scale
from iconet.model.families import Ordinal

PIECES = 32  # Up to this many levels each get a width of their own, and longer scales share them.
FINEST = 1000  # A continuous score with a floor or a ceiling is cut into this many steps.


class Bends(NamedTuple):
    """The changes that fitting may make to one link's log slopes, each [change, piece]."""

    smooth: Floats  # of the whole link
    single: Floats  # of one piece's width, as heaping on round numbers needs


class Links(NamedTuple):
    family: Ordinal
    start: Floats  # the log slopes of smoothed normal scores, [piece, outcome, 1]
    bends: list[Bends]


def design_links(positions: Ints, scores: list[Floats], scales: list[Scale]) -> Links:
    """`scores` are each outcome's, without gaps."""
    *fields, bends = zip(*map(_one_link, scores, scales), strict=True)
    knots, ramp_means, step, lowest, highest, start = (np.stack(each, -1)[..., None] for each in fields)
    return Links(Ordinal(positions, knots, ramp_means, step, lowest, highest), start, list(bends))


def _one_link(scores: Floats, scale: Scale) -> tuple[Floats, Floats, float, float, float, Floats, Bends]:
    low, high = _ends(scores, scale)
    step = max(scale.step, (high - low) / FINEST)
    # The outer pieces reach into the end levels, so that the link never levels off on a threshold.
    knots = np.arange(low - step / 2, high + step, step) if scale.levels <= PIECES else _knots(scores, low, high, step)
    widths, people = np.diff(knots), len(scores)
    along = (knots[:-1] + widths / 2 - knots[0]) / np.ptp(knots)
    below = np.searchsorted(np.sort(scores), knots)
    inside = (np.diff(below) + 1) * (knots[:-1] > low) * (knots[1:] < high) + 1e-9  # people in each inner piece

    # A logarithmic bend for each end of the scale, where scores bunch, and two waves in between.
    smooth = np.stack([np.log(along), np.log(1 - along), np.cos(np.pi * along), np.cos(2 * np.pi * along) / 2])
    # No change stretches the whole link: the latent score's spread does that.
    smooth, single = (each - (each @ inside / inside.sum())[:, None] for each in (smooth, np.eye(len(widths))))

    # The start is a weighted ridge regression of the normal scores' log slopes on the first two bends.
    rises = np.diff(ndtri((below + np.linspace(0.5, 1.5, len(knots))) / (people + 2)))
    design = np.vstack([np.ones(len(widths)), smooth[:2]])
    gram = design * inside @ design.T + np.diag([1e-6, 10, 10])
    start = np.linalg.solve(gram, design * inside @ np.log(rises / widths)) @ design
    if scale.levels == 2:  # One threshold, and so no link to shape. Two levels lie about 1.6 SDs apart.
        start, smooth, single = np.full(2, np.log(1.6 / step)), smooth[:0], single[:0]

    ramp_means, spare = (scores[:, None] - knots[:-1]).clip(0, widths).mean(0), (0, PIECES - len(widths))
    bends = Bends(*(np.pad(each, ((0, 0), spare)) for each in (smooth, single)))
    return np.pad(knots, spare, "edge"), np.pad(ramp_means, spare), step, low, high, np.pad(start, spare), bends


def _ends(scores: Floats, scale: Scale) -> tuple[float, float]:
    """An open end lies well beyond anyone seen, at a round number that tells nobody's score."""
    unit = 10 ** np.floor(np.log10(reach := np.ptp(scores)))
    low, high = unit * np.floor((scores.min() - reach) / unit), unit * np.ceil((scores.max() + reach) / unit)
    return scale.low if np.isfinite(scale.low) else low, scale.high if np.isfinite(scale.high) else high


def _knots(scores: Floats, low: float, high: float, step: float) -> Floats:
    """On the thresholds between levels: half spread evenly, and half where the people are, to two digits."""
    inner = np.r_[low, scores[(scores > low) & (scores < high)], high]
    places = np.r_[np.linspace(low, high, PIECES // 2), np.quantile(inner, np.linspace(0, 1, PIECES // 2)[1:-1])]
    steps = np.floor((places - low) / step)
    thresholds = low + (np.where(steps < 100, steps, steps.round(-1)) + 0.5) * step
    return np.unique(np.r_[low - step / 2, thresholds.clip(None, high - step / 2), high + step / 2].round(12))
