"""Which weights the data support, and how hard to shrink each: empirical Bayes on a quadratic log likelihood.

Within a family, a group of weights is either 0 or normal with a variance near the family's typical one. The share of
non-zero groups and the typical variance are themselves averaged over. That gives the family's Bayes factor, and for
each weight the normal prior that shrinks it as much as the whole mixture would.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from iconet._arrays import Floats, Ints
from iconet.methods.factor._information import Quadratic, covariance_root
from iconet.methods.factor._terms import Family, Rung, Terms

# Log odds against a family before the data. Curves are common; what makes people's effects differ must be earned.
DOUBT = {Rung.CURVES: 0.5, Rung.INTERACTIONS: 1.0, Rung.PERSONAL: 2.0, Rung.SPREAD: 2.5, Rung.SHAPE: 2.0}
# In samples of a few hundred, real scores stray from the model enough to fake a large Bayes factor, and a chance term
# reverses the sign of effects. So (CAUTION / people)⁴ is added: 33 at 250 people, 0.5 at 700; a third of it for curves.
CAUTION = 600
LEAP = 0.1  # Log likelihood per person that new families may promise in one round.
LEAST_BELIEF = 0.35  # A family that is less likely than this after the data is left out.
NEGLIGIBLE = 0.05  # So is a weight that would keep less than this share of its estimate.
SWEEPS = 3  # More change nothing that the next round would not.
ORPHAN = 0.1  # The variance of a term of a cause with no straight-line effect, as a share of an average cause's.

# Sizes are standard deviations of a weight, in latent SDs per SD of its feature.
_SIZES = np.r_[0, np.geomspace(0.001, 2, 20)]
_TYPICAL = np.geomspace(0.002, 1, 12)


def _bell(values: Floats, centre: Floats | float, factor: float) -> Floats:
    """Log-normal weights on a grid, with a standard deviation of one `factor`."""
    weights = np.exp(-((np.log(values / centre) / np.log(factor)) ** 2) / 2)
    return weights / weights.sum(-1, keepdims=True)


def _hypotheses(*shares: float) -> tuple[Floats, Floats]:
    """For each share and typical size: the chance of each size, [hypothesis, size], and the log prior."""
    slabs = np.multiply.outer(shares, _bell(_SIZES[1:], _TYPICAL[:, None], 1.6))
    sizes = np.concatenate([1 - slabs.sum(-1, keepdims=True), slabs], -1).reshape(-1, len(_SIZES))
    # Effects in surveys are typically near 0.08 SD, give or take a factor of 2.5.
    return sizes.clip(0), np.log(np.tile(_bell(_TYPICAL, 0.08, 2.5), len(shares)) / len(shares))


_SPARSE, _DENSE = _hypotheses(0.03, 0.15, 0.5, 0.95), _hypotheses(0.5, 0.8, 1.0)


class _Cavities(NamedTuple):
    """What the data say of each weight w with the others averaged out: a log likelihood of pull w − precision w²/2."""

    precision: Floats
    pull: Floats
    mean: Floats  # of the posterior
    kept: Ints
    root: Floats  # of the posterior covariance of the weights kept


def reweigh(
    terms: Terms, variance: Floats, local: Quadratic, most: int, people: float, barred: Collection[Family]
) -> Floats:
    """New prior variances, with 0 for a weight left out, and no more than `most` weights kept.

    Once new families promise a log Bayes factor of LEAP per person, the weights will move too far for the quadratic
    to hold, so no further family enters. Nor do those `barred`.
    """
    variance, listed = variance.copy(), np.isin(np.arange(len(variance)), local.shortlist)
    said, leap = _cavities(variance, local), LEAP * people
    for _ in range(SWEEPS):
        relative = _heredity(terms, said.mean)
        for family in terms.families:
            at = family.members
            old, precision = variance[at], said.precision[at]
            if not old.any() and (leap < 0 or family in barred or not listed[at].any()):
                continue
            doubt = DOUBT.get(family.rung, 0) + caution(family, people) - _together(family, said)
            doubt += _directions(terms, family, variance)
            new, log_bayes_factor = _weigh(family, precision, said.pull[at], relative[at], doubt)
            # Part of the way only, since the members move all at once.
            new = np.where(old > 0, np.sqrt(old * np.maximum(new, np.minimum(old, 1 / precision) / 100)), new)
            if family.optional:
                new[(new * precision < NEGLIGIBLE) | ~listed[at]] = 0
                room = most - np.count_nonzero(variance) + np.count_nonzero(old)
                new[np.argsort(-new * precision, kind="stable")[max(room, 0) :]] = 0
            if new.any() or old.any():
                leap -= 0 if old.any() else log_bayes_factor
                variance[at] = new
                said = _cavities(variance, local)
    return variance


def _cavities(variance: Floats, local: Quadratic) -> _Cavities:
    listed, information = local.shortlist, local.information
    inside = variance[listed] > 0
    root = covariance_root(variance[listed[inside]], information[inside][:, inside])
    target = information @ local.weights[listed] + local.gradient[listed]
    explained, estimate = root @ information[inside][:, ~inside], root @ target[inside]

    precision, pull, mean = local.diagonal.copy(), local.gradient.copy(), np.zeros(len(variance))
    precision[listed[~inside]] -= (explained**2).sum(0)
    pull[listed[~inside]] = target[~inside] - estimate @ explained
    kept, left = listed[inside], (root**2).sum(0)
    mean[kept] = estimate @ root
    precision[kept], pull[kept] = 1 / left - 1 / variance[kept], mean[kept] / left
    return _Cavities(precision.clip(1e-6), pull, mean, kept, root)


def caution(family: Family, people: float) -> float:
    """The log odds against a family that come from the sample being small."""
    return (CAUTION / people) ** 4 / (3 if family.rung is Rung.CURVES else 1)


def _directions(terms: Terms, family: Family, variance: Floats) -> float:
    """The log odds that a family owes for its ridges' directions, which were fitted to make it look good.

    As under AIC, each weight of a direction costs 1.
    """
    used = (np.isin(terms.ridge_uses, family.members) & (variance[terms.ridge_uses] > 0)).any(1)
    return float(terms.ridge_inputs[used].size)


def _together(family: Family, said: _Cavities) -> float:
    """The log Bayes factor that the members in the model earn together, beyond what each earns beside the others.

    Members that can stand in for each other would otherwise all look needless, and leave at once.
    """
    inside = np.isin(said.kept, family.members)
    if inside.sum() < 2 or not family.optional:
        return 0.0
    root, mean = said.root[:, inside], said.mean[said.kept[inside]]
    spread = np.linalg.norm(root, axis=0)
    sizes, directions = np.linalg.eigh(root.T @ root / np.outer(spread, spread))
    sizes, z = sizes.clip(1e-12), mean / spread
    # Savage and Dickey's ratio for them all, less the sum of each one's own.
    return float((((z @ directions) ** 2 / sizes).sum() + np.log(sizes).sum() - z @ z) / 2)


def _heredity(terms: Terms, mean: Floats) -> Floats:
    """Each weight's expected variance within its family: strong causes have the larger curves and interactions."""
    strength = (mean[terms.lines] ** 2).sum(0)
    relative = np.r_[np.sqrt(ORPHAN + (1 - ORPHAN) * strength / (strength.mean() + 1e-12)), 1][terms.columns].prod(0)
    relative[terms.lines] = 1
    return relative


def _weigh(family: Family, precision: Floats, pull: Floats, relative: Floats, doubt: float) -> tuple[Floats, float]:
    """The members' prior variances, and the family's log Bayes factor."""
    sizes, log_prior = _SPARSE if family.optional else _DENSE
    variances = np.outer(relative, _SIZES**2)  # [member, size]
    discount = 1 / (1 + precision[:, None] * variances)
    log_support = np.zeros((family.group.max() + 1, len(_SIZES)))
    np.add.at(log_support, family.group, (pull[:, None] ** 2 * variances * discount + np.log(discount)) / 2)
    peak = log_support.max(1, keepdims=True)
    support = np.exp(log_support - peak)
    marginal = support @ sizes.T + 1e-300  # [group, hypothesis]
    log_joint = (np.log(marginal) + peak).sum(0) + log_prior
    log_bayes_factor = float(np.logaddexp.reduce(log_joint))
    belief = expit(log_bayes_factor - doubt) if family.optional else 1.0
    if belief < LEAST_BELIEF:
        return np.zeros(len(pull)), log_bayes_factor
    chances = belief * support * (np.exp(log_joint - log_bayes_factor) / marginal @ sizes)  # [group, size]
    chances[:, 0] += 1 - belief
    weighed = chances[family.group] * discount
    return ((weighed * variances).sum(1) / weighed.sum(1).clip(1e-300)).clip(1e-8), log_bayes_factor
