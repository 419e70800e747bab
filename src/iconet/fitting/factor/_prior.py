"""The spike-and-slab prior, and each term's posterior under it, given a normal likelihood for that term alone.

In a batch, a group of coefficients is 0, or else normal with a standard deviation near the batch's typical one:

    θ_j | s ~ N(0, r_j s²),    s = 0 with probability 1 − π, and else log-normal about τ.

The share π and the typical size τ are averaged over on a grid, which corrects for the number of terms that were tried
(Scott and Berger, 2010). r_j is for heredity: the curves and products of strong causes are expected to be larger.
"""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.fitting.factor._terms import Terms
from iconet.model._kinds import Kind

# These were tuned on the `tuning` suites of benchmarks/accuracy.py and surprises.py, and on small real samples.
#: The chance that a batch of this kind has any term at all.
PRESENCE = {
    Kind.LINES: 1.0,
    **dict.fromkeys([Kind.CURVES, Kind.INTERACTIONS], 0.25),
    **dict.fromkeys([Kind.PERSONAL, Kind.SPREAD, Kind.SHAPE], 0.08),
}
TYPICAL_SIZE = 0.08  # The median of τ√π, in latent SDs: the rarer a batch's terms are, the larger.
TYPICAL_RANGE, SIZE_RANGE = 2.5, 1.6  # One standard deviation of τ, and of s about τ, as factors.
WEAKEST = 0.1  # r for a cause with no effect, where an average cause has 1.

# The grids of π, τ and s.
_SHARES = np.array([0.03, 0.15, 0.5, 0.95])
_TYPICAL, _SIZES = np.geomspace(0.002, 1, 12), np.r_[0, np.geomspace(0.001, 2, 20)]


class Marginals(NamedTuple):
    """Each term's posterior: a mixture over the prior's sizes, each of which keeps a share of the term's estimate."""

    chances: Floats  # [term, size]
    kept: Floats  # [term, size]
    discarded: Floats  # 1 − kept, with all of its digits
    log_odds: Floats  # [batch]: that it has any term


class Prior:
    def __init__(self, terms: Terms) -> None:
        #: The terms that have this prior, batch by batch and group by group; and each one's batch.
        self.members: Ints = np.concatenate([batch.members for batch in terms.batches])
        self.batch: Ints = np.repeat(np.arange(len(terms.batches)), [len(each.members) for each in terms.batches])
        is_first = np.diff(terms.group[self.members], prepend=-1) != 0
        self._group, self._group_starts = is_first.cumsum() - 1, np.flatnonzero(is_first)
        self._batch_starts = np.flatnonzero(np.diff(self.batch[is_first], prepend=-1))

        # A hypothesis is that the batch is empty, or else a pair of π and τ. It gives each size its chance.
        slabs = np.multiply.outer(_SHARES, _log_normal(_SIZES[1:], _TYPICAL[:, None], SIZE_RANGE))
        slabs = slabs.reshape(-1, len(_SIZES) - 1)
        self._hypotheses = np.vstack([_SIZES == 0, np.c_[1 - slabs.sum(1), slabs]])
        self._log_prior = np.array([_log_prior(batch.kind) for batch in terms.batches])

        self._causes, self._in_mean = terms.features.causes[terms.feature[self.members]], terms.in_mean[self.members]
        self._is_line = np.array([batch.kind is Kind.LINES for batch in terms.batches])[self.batch]

    def marginals(self, precision: Floats, score: Floats, coefficients: Floats, log_cost: Floats) -> Marginals:
        """For the `members`, each with the log likelihood score × θ − precision × θ²/2.

        `coefficients` are their present estimates, and `log_cost` lowers a term's log odds of being in.
        """
        variances = np.outer(self._heredity(coefficients), _SIZES**2)
        discarded = 1 / (1 + precision[:, None] * variances)
        log_evidence = (score[:, None] ** 2 * variances * discarded + np.log(discarded)) / 2
        log_evidence[:, 1:] -= log_cost[:, None]
        log_evidence = np.add.reduceat(log_evidence, self._group_starts)  # [group, size]
        evidence = np.exp(log_evidence - log_evidence.max(1, keepdims=True))
        marginal = evidence @ self._hypotheses.T + 1e-300  # [group, hypothesis]
        log_joint = np.add.reduceat(np.log(marginal), self._batch_starts) + self._log_prior
        belief = np.exp(log_joint - np.logaddexp.reduce(log_joint, 1, keepdims=True))
        chances = evidence * (belief[self.batch[self._group_starts]] / marginal @ self._hypotheses)
        log_odds = np.logaddexp.reduce(log_joint[:, 1:], 1) - log_joint[:, 0]
        return Marginals(chances[self._group], precision[:, None] * variances * discarded, discarded, log_odds)

    def _heredity(self, coefficients: Floats) -> Floats:
        """A cause's strength is the sum of its squared coefficients in the means. A product takes both causes'."""
        strength = np.bincount(self._causes[self._in_mean].ravel(), np.repeat(coefficients[self._in_mean] ** 2, 2))
        roots = np.sqrt(WEAKEST + (1 - WEAKEST) * strength / (strength.mean() + 1e-12))
        return np.where(self._is_line | (self._causes[:, 0] < 0), 1, roots[self._causes].prod(1))


def _log_prior(kind: Kind) -> Floats:
    """Of each hypothesis. Most of the causes that a study names are expected to have a straight-line effect."""
    shares = _SHARES if kind is Kind.LINES else np.ones(len(_SHARES))
    sizes = _log_normal(_TYPICAL, TYPICAL_SIZE / np.sqrt(_SHARES[:, None]), TYPICAL_RANGE)
    present = (shares[:, None] / shares.sum() * sizes).ravel()
    return np.log(np.r_[1 - PRESENCE[kind], PRESENCE[kind] * present] + 1e-300)


def _log_normal(values: Floats, median: Floats, factor: float) -> Floats:
    weights = np.exp(-((np.log(values / median) / np.log(factor)) ** 2) / 2)
    return weights / weights.sum(-1, keepdims=True)
