"""The spike-and-slab prior, and each term's posterior under it, given a normal likelihood for that term alone.

A group of coefficients is normal with mean 0 and a standard deviation s, which is one of three things:

- 0, the spike.
- A fraction of the straight-line effects of the term's causes (heredity). Such a term bends an effect, or makes it
  stronger for some people, and seldom reverses it. That is common, so weak evidence is enough to keep some of it.
- Any size, whatever those effects are: a U, say, or an effect in one group only. That needs stronger evidence.

In each batch, the shares of the two slabs and their typical sizes are averaged over on a grid, which corrects for the
number of terms that were tried (Scott and Berger, 2010).

Intervals come from that posterior. The answer itself comes from a sceptical one, in which the odds of the last slab are
divided by the number of terms tried for the causes that can change, as by Bonferroni. So a term that may reverse an
effect widens a person's interval as soon as the data cannot rule it out, and changes their answer once they show it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Bools, Floats, Ints
from iconet.fitting.factor._heredity import Heredity
from iconet.fitting.factor._terms import Batch, Terms
from iconet.model._kinds import Kind


class Slab(NamedTuple):
    presence: float  # the chance that a batch has any such term
    shares: tuple[float, ...]  # of its terms that it may then have
    chances: tuple[float, ...]  # of each share, in proportion
    median: float  # of the typical size in a batch, which is log-normal
    range: float  # one standard deviation of that, as a factor


# These were tuned on the `tuning` suites of benchmarks/accuracy.py and surprises.py, and on small real samples.
HEREDITARY = Slab(0.3, (0.3, 0.95), (1, 1), 0.2, 1.5)  # Its sizes are fractions. The others' are in latent SDs.
USUAL = Slab(0.5, (0.03, 0.15, 0.5, 0.95), (1, 1, 0.3, 0.1), 0.3, 2.0)
UNUSUAL = USUAL._replace(presence=0.01)
LINES = Slab(1.0, USUAL.shares, USUAL.shares, 0.2, 2.5)
SIZE_RANGE = 1.6  # One standard deviation of s about its batch's typical size, as a factor.

_FRACTIONS, _SIZES = np.geomspace(0.05, 0.4, 6), np.geomspace(0.001, 2, 17)


class Marginals(NamedTuple):
    """Each term's posterior: a mixture over the prior's sizes, each of which keeps a share of the term's estimate."""

    chances: Floats  # [term, size]
    kept: Floats  # [term, size]
    discarded: Floats  # 1 − kept, with all of its digits
    log_chances: Floats  # [batch, hypothesis]

    @property
    def log_odds(self) -> Floats:
        """That each batch has any term."""
        return np.logaddexp.reduce(self.log_chances[:, 1:], 1) - self.log_chances[:, 0]


@dataclass(frozen=True)
class Prior:
    members: Ints  # the terms that have it, batch by batch and group by group
    batch: Ints  # each one's
    group: Ints
    heredity: Heredity
    #: A hypothesis is a share and a typical size for each slab. It gives each size its chance: [hypothesis, size].
    hypotheses: Floats
    log_chances: Floats  # [batch, hypothesis]

    @classmethod
    def of(cls, terms: Terms, sceptical: bool = False) -> "Prior":
        hereditary, free = _sizes(HEREDITARY, _FRACTIONS), _sizes(USUAL, _SIZES)
        first, second = (each.ravel() for each in np.indices((len(hereditary), len(free))))
        slabs = np.hstack([hereditary[first] * (1 - free[second].sum(1, keepdims=True)), free[second]])

        heirs = terms.heredity.heirs
        usual = [batch for batch in terms.batches if batch.is_usual and batch.kind not in (Kind.LINES, Kind.SHAPE)]
        tried = max(sum(terms.can_change[batch.members].sum() for batch in usual), 1)

        def chances(batch: Batch) -> Floats:
            inherits = HEREDITARY if batch.members[0] in heirs else HEREDITARY._replace(presence=0)
            own = _chances(LINES if batch.kind is Kind.LINES else USUAL if batch.is_usual else UNUSUAL, _SIZES)
            if sceptical and batch.kind not in (Kind.LINES, Kind.SHAPE):
                own[1:] /= tried
            return np.outer(_chances(inherits, _FRACTIONS), own).ravel()

        members = np.concatenate([batch.members for batch in terms.batches])
        batch = np.repeat(np.arange(len(terms.batches)), [len(each.members) for each in terms.batches])
        log_chances = np.log(np.array([chances(each) for each in terms.batches]) + 1e-300)
        return cls(members, batch, terms.group[members], terms.heredity, np.c_[1 - slabs.sum(1), slabs], log_chances)

    def among(self, listed: Ints, precision: Floats, score: Floats, coefficients: Floats) -> "Prior":
        """For the listed terms alone, given what the others say of their batches. The arrays are of all terms.

        Those others were not listed since they showed little. Judged alone they may seem to show what a listed term
        explains, so they count with a z of 1 at most.
        """
        inside = np.isin(self.members, listed)
        others = self._only(~inside)
        at = others.members
        bounded = np.minimum(np.abs(score[at]), np.sqrt(precision[at]))
        log_chances = others.marginals(precision[at], bounded, coefficients, np.zeros(len(at))).log_chances
        return replace(self._only(inside), log_chances=log_chances)

    def marginals(self, precision: Floats, score: Floats, coefficients: Floats, log_cost: Floats) -> Marginals:
        """For the `members`, each with the log likelihood score × θ − precision × θ²/2.

        `coefficients` are all terms' present estimates, and `log_cost` lowers a member's log odds of being in.
        """
        inherited = np.outer(self.heredity.variances(coefficients)[self.members], _FRACTIONS**2)
        variances = np.c_[np.zeros(len(score)), inherited, np.tile(_SIZES**2, (len(score), 1))]
        discarded = 1 / (1 + precision[:, None] * variances)
        log_evidence = (score[:, None] ** 2 * variances * discarded + np.log(discarded)) / 2
        log_evidence[:, 1:] -= log_cost[:, None]

        is_first = np.diff(self.group, prepend=-1) != 0
        group, batch, batches = is_first.cumsum() - 1, self.batch[is_first], len(self.log_chances)
        log_evidence = _totals(log_evidence, group, len(batch))  # [group, size]
        evidence = np.exp(log_evidence - log_evidence.max(1, keepdims=True))
        marginal = evidence @ self.hypotheses.T + 1e-300  # [group, hypothesis]
        log_chances = self.log_chances + _totals(np.log(marginal), batch, batches)
        log_chances -= np.logaddexp.reduce(log_chances, 1, keepdims=True)
        chances = evidence * (np.exp(log_chances)[batch] / marginal @ self.hypotheses)
        return Marginals(chances[group], precision[:, None] * variances * discarded, discarded, log_chances)

    def _only(self, which: Bools) -> "Prior":
        return replace(self, members=self.members[which], batch=self.batch[which], group=self.group[which])


def _totals(rows: Floats, labels: Ints, count: int) -> Floats:
    """The sum of the rows that have each label. The labels come in order."""
    starts = np.searchsorted(labels, np.arange(count + 1))
    return csr_array((np.ones(len(labels)), np.arange(len(labels)), starts), (count, len(labels))) @ rows


def _sizes(slab: Slab, sizes: Floats) -> Floats:
    """The chance of each size: with no term in the batch, and then for each share and typical size."""
    present = np.multiply.outer(slab.shares, _log_normal(sizes, sizes[1::2, None], SIZE_RANGE))
    return np.vstack([0 * sizes, *present])


def _chances(slab: Slab, sizes: Floats) -> Floats:
    """Of each of those."""
    present = np.outer(slab.chances, _log_normal(sizes[1::2], slab.median, slab.range)).ravel() / sum(slab.chances)
    return np.r_[1 - slab.presence, slab.presence * present]


def _log_normal(values: Floats, median: Floats | float, factor: float) -> Floats:
    weights = np.exp(-((np.log(values / median) / np.log(factor)) ** 2) / 2)
    return weights / weights.sum(-1, keepdims=True)
