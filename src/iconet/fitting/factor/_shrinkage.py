"""Model averaging on a quadratic log likelihood, by a form of expectation propagation (Minka, 2001).

Each term's spike-and-slab prior is replaced by the normal prior of mean 0 that shrinks it just as much, given what the
data say of it with the other terms averaged out (its cavity). Sweeps repeat that until the terms agree.
"""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet.fitting.factor._cavities import Cavities
from iconet.fitting.factor._information import Quadratic
from iconet.fitting.factor._prior import Marginals, Prior
from iconet.fitting.factor._terms import Terms

LISTED = 320  # Terms that are averaged over together, beside the straight lines and those with a normal prior.
SWEEPS, AGREED = 20, 0.03  # They end sooner once no term would change the share that it keeps by this much.
STRONG = 5.0  # The log odds from which a batch enters on its own.
TRUSTED_GAIN = 0.1  # In log likelihood per person. The quadratic is not believed beyond it.


class Averaged(NamedTuple):
    """Arrays are [term]."""

    variance: Floats  # of the normal prior that stands in; 0 for a term that is not listed
    kept: Floats  # the share of its own estimate that the posterior mean keeps
    estimate: Floats  # what it would be with no prior of its own
    members: Ints  # the listed terms that have a spike and a slab
    marginals: Marginals  # of those


def shortlist(
    terms: Terms, prior: Prior, coefficients: Floats, variance: Floats, gradient: Floats, diagonal: Floats, always: Ints
) -> Ints:
    """The groups that the model has, and those whose own gradient suggests that they would keep most of an estimate.

    A batch's later ones count for less, or one signal that many of its terms share would fill the list.
    """
    at, group = prior.members, prior.group
    found = prior.marginals(diagonal[at], gradient[at], coefficients, np.zeros(len(at)))
    suggested = (found.chances * found.kept).sum(1)
    rank = np.argsort(np.lexsort([-suggested, prior.batch])) - np.searchsorted(prior.batch, prior.batch)
    promise = np.zeros(len(variance))
    np.maximum.at(promise, group, np.maximum(1 - 1 / (1 + variance * diagonal)[at], suggested / np.sqrt(1 + rank)))
    others = np.setdiff1d(at, always)
    return np.r_[always, others[np.argsort(-promise[terms.group[others]], kind="stable")[:LISTED]]]


def average(terms: Terms, prior: Prior, variance: Floats, local: Quadratic, log_cost: Floats) -> Averaged:
    """`variance` is where the sweeps start, and `log_cost` lowers a term's log odds of being in."""
    prior = prior.among(local.listed, local.diagonal, local.gradient, local.coefficients)
    at, is_listed = prior.members, np.isin(np.arange(len(variance)), local.listed)
    least = 1e-6 / (local.diagonal + 1)  # A term that is out keeps this much, so that its cavity can be worked out.
    variance, kept = np.maximum(variance, least) * is_listed, 1.0 * is_listed
    gain_left, has_entered = TRUSTED_GAIN * local.people, np.zeros(len(terms.batches), bool)
    has_risen = np.zeros(len(at), bool)

    def any_in_batch(holds: Bools) -> Bools:
        return np.bincount(prior.batch, holds, len(has_entered)) > 0

    for sweep in range(SWEEPS):
        cavities = Cavities.of(variance, local)
        if sweep % 4 == 0:  # It costs as much as all the rest of a sweep, and changes little.
            inflation = cavities.inflation(local, terms.kurtosis)[at]
        precision, score = cavities.precision[at], cavities.score[at]
        found = prior.marginals(precision / inflation, score / inflation, cavities.mean, log_cost[at])
        share, rest = ((found.chances * each).sum(1) for each in (found.kept, found.discarded))
        old, new = variance[at], np.maximum(share / rest / precision, least[at])

        # Batches can stand in for each other. So while strong ones wait, they enter one a sweep, and the others wait.
        has_entered |= any_in_batch(old * precision > 1)
        is_strong = ~has_entered & (found.log_odds > STRONG) & any_in_batch(share > 0.5)
        waits = ~has_entered & (is_strong.any() or gain_left < 0)
        if is_strong.any() and gain_left >= 0:
            gains = {
                batch: cavities.log_bayes_factor(local, variance, at[own := prior.batch == batch], new[own])
                for batch in _candidates(terms, is_strong)
            }
            first = max(gains, key=gains.__getitem__)
            waits[first], has_entered[first], gain_left = False, True, gain_left - gains[first]
        new, kept[at] = np.where(waits[prior.batch], np.minimum(old, new), new), share * ~waits[prior.batch]

        # Half the way on a log scale, since all move at once. A term that was out may start from keeping half, once.
        # Terms that stand in for each other each look needless, so none that counts falls more than tenfold.
        start = np.where(has_risen, old, np.maximum(old, np.minimum(new, 1 / precision)))
        variance[at] = np.sqrt(start * np.maximum(new, np.where(old * local.diagonal[at] > 1, old / 100, 0)))
        has_risen |= (start > old) & (start * precision > AGREED)
        if np.abs(1 / (1 + old * precision) - 1 / (1 + new * precision)).max() < AGREED:
            break
    return Averaged(variance, kept, cavities.score / cavities.precision, at, found)


def _candidates(terms: Terms, is_strong: Bools) -> list[int]:
    """The strong batches, though those that could pass for any misfit come last."""
    strong = np.flatnonzero(is_strong).tolist()
    return [batch for batch in strong if not terms.batches[batch].is_last_resort] or strong
