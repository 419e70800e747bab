"""How a score with steps, a floor or a ceiling is cut from its latent score: a rising, piecewise linear link."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtri

from iconet._arrays import Floats
from iconet._scale import Scale

PIECES = 32  # Up to this many levels each get a width of their own; longer scales share them.
SMOOTH = 4  # The first modes bend the whole link. The rest widen single pieces, as heaping on round numbers needs.
FINE = 1000  # A continuous score with a floor or ceiling is cut into this many steps.
FAR = 1e3  # The open end of the lowest and highest level, in latent units.


class Link(NamedTuple):
    """One row per cut outcome. Unused pieces have no width."""

    knots: Floats  # [outcome, piece + 1], on the outcome's scale
    log_slopes: Floats  # [outcome, piece]: where fitting starts, a smoothed normal score
    modes: Floats  # [outcome, piece, mode]: the ways in which fitting may change the log slopes
    mean_ramps: Floats  # [outcome, piece]: the sample's mean of each ramp, which centres the latent score
    step: Floats  # [outcome]
    ends: Floats  # [2, outcome]: the lowest and highest score

    def slopes(self, weights: Array) -> Array:
        """[outcome, piece, row or 1], from weights as [outcome, mode, row or 1]."""
        return jnp.exp(self.log_slopes[..., None] + jnp.matmul(self.modes, weights, precision="highest"))

    def bounds(self, slopes: Array, scores: Array) -> tuple[Array, Array]:
        """The latent interval that gives each score, [outcome, row]."""
        (low, high), half = self.ends[..., None], self.step[:, None] / 2
        scores = scores.clip(low, high)
        widths = jnp.diff(self.knots)[..., None]

        def latent(values: Array) -> Array:
            ramps = (values[:, None] - self.knots[:, :-1, None]).clip(0, widths)
            return (slopes * (ramps - self.mean_ramps[..., None])).sum(1)

        return (
            jnp.where(scores - half < low, -FAR, latent(scores - half)),
            jnp.where(scores + half > high, FAR, latent(scores + half)),
        )

    def scores(self, slopes: Array, latent: Array) -> Array:
        """The scores for latent scores, [outcome, row]. `slopes` is [outcome, piece, 1]."""
        widths, (low, high), step = jnp.diff(self.knots)[..., None], self.ends[..., None], self.step[:, None]
        starts = (
            jnp.cumsum(slopes * widths, 1) - slopes * widths - (slopes * self.mean_ramps[..., None]).sum(1)[:, None]
        )
        # Piece by piece, which XLA runs twice as fast as a sum along an axis.
        pieces = zip(*(part.swapaxes(0, 1) for part in (starts, 1 / slopes, widths)), strict=True)
        values = sum((((latent - start) * rate).clip(0, width) for start, rate, width in pieces), self.knots[:, :1])
        return (low + jnp.round((values - low) / step) * step).clip(low, high)

    def rough_latent(self, scores: Floats) -> Floats:
        """Latent scores under the link as it starts, [person, outcome]."""
        ramps = (scores[..., None] - self.knots[:, :-1]).clip(0, np.diff(self.knots))
        return ((ramps - self.mean_ramps) * np.exp(self.log_slopes)).sum(-1)


def is_cut(scores: Floats, scale: Scale) -> bool:
    """Whether the outcome needs a link: it has coarse steps, or at least 1% of people sit at an end."""
    return bool(scale.levels <= FINE or np.isin(scores[~np.isnan(scores)], [scale.low, scale.high]).mean() >= 0.01)


def design(scores: Floats, scales: list[Scale]) -> Link:
    rows = [_design_one(column[~np.isnan(column)], scale) for column, scale in zip(scores.T, scales, strict=True)]
    shapes = [(PIECES + 1,), (PIECES,), (PIECES, SMOOTH + PIECES), (PIECES,), (), (2,)]
    link = Link(*(np.reshape([row[i] for row in rows], (-1, *shape)) for i, shape in enumerate(shapes)))
    return link._replace(ends=link.ends.T)


def _design_one(scores: Floats, scale: Scale) -> Link:
    # An open end lies well beyond anyone seen.
    low = scale.low if np.isfinite(scale.low) else float(scores.min() - np.ptp(scores))
    high = scale.high if np.isfinite(scale.high) else float(scores.max() + np.ptp(scores))
    step = max(scale.step, (high - low) / FINE)
    # The outer pieces reach into the end levels, so that the link never levels off on a cut.
    knots = np.arange(low - step / 2, high + step, step) if scale.levels <= PIECES else _knots(scores, low, high, step)
    widths, middles = np.diff(knots), (knots[1:] + knots[:-1]) / 2

    # A logarithmic bend for each end of the scale, where scores bunch, and two waves in between.
    along, share = (middles - knots[0]) / np.ptp(knots), np.searchsorted(np.sort(scores), knots) / len(scores)
    smooth = np.stack([np.log(along), np.log(1 - along), *(np.cos(np.pi * n * along) / n for n in (1, 2))], 1)
    inner = (np.diff(share) + 1 / len(scores)) * (knots[:-1] > low) * (knots[1:] < high) + 1e-9
    modes = np.hstack([smooth, np.eye(len(widths))])
    modes -= inner @ modes / inner.sum()  # No mode stretches the whole link: the noise's size does that.

    rises = np.diff(ndtri((share * len(scores) + np.linspace(0.5, 1.5, len(knots))) / (len(scores) + 2)))
    weight = np.sqrt(inner * len(scores))[:, None]
    line = np.c_[np.ones(len(widths)), modes[:, :2]]
    shrink = np.diag([1e-3, 3, 3])
    fitted = np.linalg.lstsq(np.r_[line * weight, shrink], np.r_[np.log(rises / widths) * weight[:, 0], 0, 0, 0])[0]
    ramps = (scores[:, None] - knots[:-1]).clip(0, widths)
    log_slopes = line @ fitted if scale.levels > 2 else np.full(2, np.log(1.6 / step))

    spare = PIECES - len(widths)
    return Link(
        np.pad(knots, (0, spare), "edge"),
        np.pad(log_slopes, (0, spare)),
        np.pad(modes, (0, spare)),
        np.pad(ramps.mean(0), (0, spare)),
        np.array(step),
        np.array([low, high]),
    )


def _knots(scores: Floats, low: float, high: float, step: float) -> Floats:
    """On the cuts between levels: half spread evenly, half where the people are."""
    inside = np.r_[low, scores[(scores > low) & (scores < high)], high]
    places = np.r_[np.linspace(low, high, PIECES // 2), np.quantile(inside, np.linspace(0, 1, PIECES // 2)[1:-1])]
    cuts = low + (np.floor((places - low) / step) + 0.5) * step
    return np.unique(np.r_[low - step / 2, cuts.clip(None, high - step / 2), high + step / 2].round(12))
