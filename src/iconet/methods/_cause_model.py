"""A Gaussian copula of the causes alone, blind to the outcomes and the factor. It fills gaps and tells odd rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from iconet._arrays import Floats, Ints
from iconet._scale import Scale
from iconet.graph import natural_order, positive_definite
from iconet.methods._lattice import lattice

BINS = 32  # A cause with more levels is cut into this many bins at most, which is finer than any fill needs.
PER_BIN = 5  # People per bin at least, so that the bins describe groups and not persons.
USUAL = 0.999  # Of the fitted people. The very furthest would often be a careless row.
_SOME = 20_000  # People who are enough to find that share.
_CHUNK = 1024  # People solved at once; bounds the memory at many causes.


class Imputations(NamedTuple):
    values: Floats  # [person, imputation, cause]
    log_weights: Floats  # [person, imputation]


class CauseModel(NamedTuple):
    """Each cause is a standard normal trait cut into bins. Unused bins have NaN values."""

    values: Floats  # [cause, bin]: the value that stands for each bin, in the order of the trait
    cuts: Floats  # [cause, bin + 1]: where the trait passes from one bin to the next
    precision: Floats  # [cause, cause]: the inverse correlation of the causes' normal scores
    far: Floats  # the `strangeness` beyond which a row is unlike anyone who was fitted

    @classmethod
    def fit(cls, causes: Floats, scales: list[Scale]) -> "CauseModel":
        bins = [_bins(column[~np.isnan(column)], scale) for column, scale in zip(causes.T, scales, strict=True)]
        values = np.full((len(bins), max(len(value) for value, _ in bins)), np.nan)
        shares = np.zeros_like(values)
        for j, (value, share) in enumerate(bins):
            values[j, : len(value)], shares[j, : len(value)] = value, share

        def with_order() -> "CauseModel":
            return cls(
                values, ndtri(np.pad(shares.cumsum(1), ((0, 0), (1, 0))).clip(0, 1)), np.eye(len(bins)), np.zeros(())
            )

        scores = with_order()._scores(causes)
        for j in (j for j, scale in enumerate(scales) if scale.nominal and len(bins[j][0]) > 2):
            order = natural_order(causes[:, j], bins[j][0], np.delete(scores, j, 1))
            values[j, : len(order)], shares[j, : len(order)] = values[j, order], shares[j, order]
        model = with_order()
        model = model._replace(precision=np.linalg.inv(_correlation(model._scores(causes), ~np.isnan(causes))))
        some = causes[:: max(len(causes) // _SOME, 1)]
        return model._replace(far=np.array(np.quantile(model.strangeness(model.fill(some, 2)[:, 0]), USUAL)))

    def strangeness(self, causes: Floats) -> Floats:
        """The squared Mahalanobis distance of complete rows from the middle of the fitted people."""
        scores = self._scores(causes)
        return (scores @ self.precision * scores).sum(1)

    def impute(self, causes: Floats, outcomes: Floats | None, count: int) -> Imputations:
        return Imputations(self.fill(causes, count), np.zeros((len(causes), count)))

    def fill(self, causes: Floats, fills: int) -> Floats:
        """Equally likely complete rows for each person, given their other answers: [person, fill, cause]."""
        filled = np.repeat(causes[:, None], fills, 1)
        gaps, scores, spread = np.isnan(causes), self._scores(causes), self._bin_scores()[1]
        sizes = gaps.sum(1)
        for size in np.unique(sizes[sizes > 0]):
            draws = ndtri(lattice(fills, int(size)))
            group = np.flatnonzero(sizes == size)
            for people in np.array_split(group, -(-len(group) // _CHUNK)):
                missing = np.nonzero(gaps[people])[1].reshape(-1, size)
                traits = self._traits(scores[people], missing, spread[missing], draws)
                bins = (traits[..., None] > self.cuts[missing, None, 1:-1]).sum(-1)
                filled[people[:, None], :, missing] = self.values[missing[..., None], bins]
        return filled

    def _traits(self, scores: Floats, missing: Ints, spread: Floats, draws: Floats) -> Floats:
        """Draws of the missing causes' traits, [person, missing cause, fill]."""
        covariance = np.linalg.inv(self.precision[missing[..., None], missing[:, None]])
        pull = (self.precision[missing] * scores[:, None]).sum(-1)
        variance = np.diagonal(covariance, axis1=1, axis2=2)
        # Cutting a trait into bins weakens its correlations by the spread of its normal score.
        mean = -(covariance * pull[:, None]).sum(-1) / spread
        left = np.clip(1 - (1 - variance) / spread**2, 0.05, 1)
        noise = (np.linalg.cholesky(covariance)[:, :, None] * draws).sum(-1)
        return mean[..., None] + np.sqrt(left / variance)[..., None] * noise

    def _bin_scores(self) -> tuple[Floats, Floats]:
        """The trait's mean in each bin, [cause, bin], and the standard deviation of that across people, [cause]."""
        shares = np.diff(ndtr(self.cuts))
        means = -np.diff(np.exp(-(self.cuts**2) / 2)) / np.sqrt(2 * np.pi) / np.maximum(shares, 1e-9)
        return means, np.sqrt((shares * means**2).sum(1)).clip(1e-3)

    def _scores(self, causes: Floats) -> Floats:
        """Standardised normal scores, with 0 for a gap."""
        means, spread = self._bin_scores()
        scores = np.empty_like(causes)
        for j, values in enumerate(self.values):
            order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
            scores[:, j] = np.interp(causes[:, j], values[order], means[j, order] / spread[j])
        return np.where(np.isnan(causes), 0, scores)


def _bins(answers: Floats, scale: Scale) -> tuple[Floats, Floats]:
    """Each bin's value and share of people."""
    values, held = np.unique(answers, return_counts=True)
    counts: Floats = held.astype(float)
    if not scale.nominal and scale.levels > BINS:
        most = np.clip(len(answers) // PER_BIN, 2, BINS)
        bins = np.unique((counts.cumsum() - counts / 2) * most // len(answers), return_inverse=True)[1]
        sums, counts = (np.bincount(bins, each).astype(float) for each in (values * counts, counts))
        values = sums / counts
    if scale.nominal or scale.levels == 2:  # By size, so that it does not matter how the levels were coded.
        order = np.argsort(-counts, kind="stable")
        values, counts = values[order], counts[order]
    return values, counts / len(answers)


def _correlation(scores: Floats, seen: np.ndarray) -> Floats:
    """From the people who answered both causes, shrunk where they are few, and made positive definite."""
    both = seen.T.astype(float) @ seen
    correlation = scores.T @ scores / (both + len(both))
    np.fill_diagonal(correlation, 1)
    return positive_definite(correlation, 0.02)
