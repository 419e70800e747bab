"""A quadratic approximation to the log likelihood, from its gradient and Fisher's information."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from iconet._arrays import Floats, Ints
from iconet._work import on_all_cores
from iconet.methods.factor._blocks import BLOCK
from iconet.methods.factor._likelihood import Block, Likelihood
from iconet.methods.factor._mechanism import Weights
from iconet.methods.factor._terms import Terms

LEAST_BLOCKS = 8  # A small sample's outcomes are simulated several times over, to 4,096 rows.
SMALL = 9  # A family this small is always shortlisted: a weight much like one in the model shows little gradient.
KEPT_BLOCKS = 32  # A large sample's scores are computed twice, and not all held in memory.


class Quadratic(NamedTuple):
    """Cross terms are known among the `shortlist` only, which holds every weight of the model."""

    weights: Floats  # [weight]: where the approximation is taken
    gradient: Floats  # [weight]
    diagonal: Floats  # [weight]: of the information
    shortlist: Ints
    information: Floats  # [shortlist, shortlist]


def approximate(
    likelihood: Likelihood,
    weights: Weights,
    blocks: Sequence[Block],
    gradient: Floats,
    terms: Terms,
    listed: Ints,
    extra: int,
    seed: int,
) -> Quadratic:
    """Shortlists the weights `listed`, and the `extra` others whose groups have the steepest gradients."""
    repeats, kept = -(-LEAST_BLOCKS // len(blocks)), dict[int, tuple[Floats, Floats]]()

    def scores(at: int) -> tuple[Floats, Floats]:
        normal = np.random.default_rng([seed, at]).standard_normal((len(weights.terms) + 1, BLOCK), np.float32)
        found = kept.get(at) or likelihood.simulated(blocks[at // repeats], normal)
        return kept.setdefault(at, found) if at < KEPT_BLOCKS else found

    def summed(product: Callable[[Floats, Floats], Floats]) -> Floats:
        parts = on_all_cores(lambda at: product(*scores(at)), range(repeats * len(blocks)))
        return sum(parts, np.zeros(())) / repeats

    def outer(features: Floats, slopes: Floats) -> Floats:
        each = features[feature[shortlist]] * slopes[head[shortlist]]
        return each @ each.T

    # A weight's score is its feature times its head's. One that is no term has the constant feature.
    heads, width = weights.of_sums.shape
    others = len(gradient) - heads * width
    feature = np.r_[np.tile(np.arange(width), heads), np.zeros(others, int)]
    head = np.r_[np.repeat(np.arange(heads), width), heads + np.arange(others)]
    diagonal: Floats = np.zeros(len(gradient))
    if extra:
        diagonal = summed(
            lambda features, slopes: np.r_[(slopes[:heads] ** 2 @ features.T**2).ravel(), (slopes[heads:] ** 2).sum(1)]
        )
    shortlist = np.r_[listed, _promising(terms, gradient, diagonal, listed, extra)]
    information = summed(outer)
    diagonal[shortlist] = np.diag(information)
    return Quadratic(weights.flat(), gradient, diagonal, shortlist, information)


def covariance_root(variance: Floats, information: Floats) -> Floats:
    """R, with RᵀR the posterior covariance of weights that have these positive prior variances."""
    spread = np.sqrt(variance)
    factor = np.linalg.cholesky(information * np.outer(spread, spread) + np.eye(len(spread)))
    return lapack.dtrtri(factor, lower=True)[0] * spread


def _promising(terms: Terms, gradient: Floats, diagonal: Floats, listed: Ints, most: int) -> Ints:
    promise = np.full(len(gradient), -np.inf)
    for family in terms.families:
        squares, sizes = gradient[family.members] ** 2 / (diagonal[family.members] + 1), np.bincount(family.group)
        promise[family.members] = ((np.bincount(family.group, squares) - sizes) / np.sqrt(sizes))[family.group]
        if len(family.members) <= SMALL:
            promise[family.members] = np.inf
    # A power in the model takes up the gradient of its cause's free curve, even where it has the wrong shape.
    powered = np.isin(terms.columns[0, terms.curves], terms.columns[0, np.intersect1d(terms.powers, listed)])
    hidden = terms.curves[powered & (promise[terms.curves] > -np.inf) & ~np.isin(terms.curves, listed)]
    promise[hidden[: most // 3]] = np.inf
    promise[listed] = -np.inf
    return np.argsort(-promise, kind="stable")[: min(most, np.count_nonzero(promise > -np.inf))]
