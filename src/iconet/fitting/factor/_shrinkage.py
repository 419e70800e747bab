"""Model averaging on a quadratic log likelihood, by a form of expectation propagation (Minka, 2001).

Each term's spike-and-slab prior is replaced by the normal prior of mean 0 that shrinks it just as much, given what the
data say of it with the other terms averaged out (its cavity). Sweeps repeat that until the terms agree.

What the data say is judged by the sandwich. Where the people's scores for a term vary c times as much as the model
expects, as they do when a few outliers carry it, its log likelihood is divided by c.
"""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet.fitting.factor._information import Quadratic, covariance_root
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
    marginals: Marginals  # of the prior's members


class _Cavities(NamedTuple):
    """A term θ has the log likelihood (score × θ − precision × θ²/2) / inflation."""

    precision: Floats
    score: Floats
    inflation: Floats
    mean: Floats  # of its posterior


def shortlist(
    terms: Terms, prior: Prior, coefficients: Floats, variance: Floats, gradient: Floats, diagonal: Floats, always: Ints
) -> Ints:
    """The groups that keep the most of their estimates: as they did before, or as their own gradient suggests."""
    at, kept = prior.members, 1 - 1 / (1 + variance * diagonal)
    found = prior.marginals(diagonal[at], gradient[at], coefficients, np.zeros(len(at)))
    promise = np.zeros(len(kept))
    np.maximum.at(promise, terms.group[at], np.maximum(kept[at], (found.chances * found.kept).sum(1)))
    others = np.setdiff1d(at, always)
    return np.r_[always, others[np.argsort(-promise[terms.group[others]], kind="stable")[:LISTED]]]


def average(terms: Terms, prior: Prior, variance: Floats, local: Quadratic, log_cost: Floats) -> Averaged:
    """`variance` is where the sweeps start, and `log_cost` lowers a term's log odds of being in."""
    at, is_listed = prior.members, np.isin(np.arange(len(variance)), local.listed)
    least = 1e-6 / (local.diagonal + 1)  # A term that is out keeps this much, so that its cavity can be worked out.
    variance, kept = np.maximum(variance, least) * is_listed, np.ones(len(variance))
    gain_left, has_entered = TRUSTED_GAIN * local.people, np.zeros(len(terms.batches), bool)
    for _ in range(SWEEPS):
        cavities = _cavities(variance, local, terms.kurtosis)
        precision, score, inflation = cavities.precision[at], cavities.score[at], cavities.inflation[at]
        found = prior.marginals(precision / inflation, score / inflation, cavities.mean, log_cost[at])
        share, rest = ((found.chances * each).sum(1) * is_listed[at] for each in (found.kept, found.discarded))
        old, new = variance[at], np.maximum(share / rest.clip(1e-300) / precision, least[at])

        # Batches can stand in for each other. So while strong ones wait, they enter one a sweep, and the others wait.
        has_entered |= _any_in_batch(prior, old * precision > 1)
        is_out = ~has_entered
        is_strong = is_out & (found.log_odds > STRONG) & _any_in_batch(prior, share > 0.5)
        waits = is_out & (is_strong.any() or gain_left < 0)
        if is_strong.any() and gain_left >= 0:
            first = _first_to_enter(terms, is_strong, found.best_log_evidence)
            waits[first], has_entered[first] = False, True
            gain_left -= (share * score**2 / precision)[prior.batch == first].sum() / 2
        new, kept[at] = np.where(waits[prior.batch], np.minimum(old, new), new), share * ~waits[prior.batch]

        # Half the way on a log scale, since all move at once. A term that was out may go straight to keeping half.
        # And terms that stand in for each other each look needless, so none may fall by more than 10 times at once.
        goal = np.maximum(new, np.where(old * local.diagonal[at] > 1, old / 100, 0))
        variance[at] = np.sqrt(goal * np.maximum(old, np.minimum(new, 1 / precision))) * is_listed[at]
        if np.abs(1 / (1 + old * precision) - 1 / (1 + new * precision))[is_listed[at]].max() < AGREED:
            break
    return Averaged(variance, kept * is_listed, cavities.score / cavities.precision, found)


def _cavities(variance: Floats, local: Quadratic, kurtosis: Floats) -> _Cavities:
    """A term that is not listed is judged alone, which only serves to tell how common its batch's terms are."""
    listed, information, size = local.listed, local.information, len(variance)
    found = _Cavities(local.diagonal.clip(1e-6), local.gradient.copy(), np.ones(size), np.zeros(size))
    root = covariance_root(variance[listed], information)
    covariance = root.T @ root
    posterior = np.diag(covariance)
    found.mean[listed] = covariance @ (information @ local.coefficients[listed] + local.gradient[listed])
    found.precision[listed] = (1 / posterior - 1 / variance[listed]).clip(1e-6)
    found.score[listed] = found.mean[listed] / posterior
    # A term's column of the covariance gives its efficient score: its own, less what the other terms take of it.
    surplus = (covariance @ (local.meat - information) * covariance).sum(1) / posterior**2
    # Until a real term is fitted, its own signal adds z² × kurtosis / n to that variance. An outlier adds far more.
    unfitted = (found.score - found.precision * local.coefficients) ** 2 / found.precision
    signal = (unfitted * kurtosis)[listed] / local.people
    found.inflation[listed] = np.maximum(1 + surplus / found.precision[listed] - signal, 1)
    return found


def _any_in_batch(prior: Prior, holds: Bools) -> Bools:
    return np.bincount(prior.batch, holds) > 0


def _first_to_enter(terms: Terms, is_strong: Bools, log_evidence: Floats) -> int:
    """The likeliest, though those that could pass for any misfit come last."""
    is_plain = is_strong & [not batch.is_last_resort for batch in terms.batches]
    return int(np.argmax(np.where(is_plain if is_plain.any() else is_strong, log_evidence, -np.inf)))
