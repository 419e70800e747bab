"""A quadratic approximation to the log likelihood, with the two matrices of a sandwich variance."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Bools, Floats, Ints
from iconet._design import Units
from iconet._work import on_all_cores
from iconet.fitting.factor._blocks import Block
from iconet.fitting.factor._objective import Objective, Scores
from iconet.fitting.factor._terms import Terms

_KEPT_BLOCKS = 32  # A larger sample's scores are computed twice, and not all held in memory.


class Quadratic(NamedTuple):
    """Cross terms are known among the `listed` terms only."""

    coefficients: Floats  # [term]: where the approximation is taken
    gradient: Floats  # [term]
    diagonal: Floats  # [term]: of the information
    listed: Ints
    information: Floats  # Fisher's, [listed, listed]
    meat: Floats  # the variance that the people's scores really have. Under a true model it is the information.
    people: float  # the sum of their weights

    @property
    def score_at_zero(self) -> Floats:
        """The approximation's gradient in the listed terms, where they are all 0."""
        return self.information @ self.coefficients[self.listed] + self.gradient[self.listed]

    def only(self, which: Bools) -> "Quadratic":
        """With these of the listed terms."""
        information, meat = (each[np.ix_(which, which)] for each in (self.information, self.meat))
        return self._replace(listed=self.listed[which], information=information, meat=meat)

    def scaled_to(self, people: float) -> "Quadratic":
        names = "diagonal", "information", "meat", "people"
        return self._replace(**{name: getattr(self, name) * (people / self.people) for name in names})

    def including(self, terms: Ints) -> "Quadratic":
        """With these terms listed too. Of those that were not, the data are taken to say nothing."""
        new = np.setdiff1d(terms, self.listed)
        information, meat = (np.pad(each, (0, len(new))) for each in (self.information, self.meat))
        return self._replace(listed=np.r_[self.listed, new], information=information, meat=meat)


class Sampled(NamedTuple):
    """The people behind an approximation."""

    blocks: Sequence[Block]
    replicates: Sequence[Block]  # the same people for simulating, repeated where they are few
    clusters: Units | None


def approximate(
    objective: Objective,
    terms: Terms,
    coefficients: Floats,
    sampled: Sampled,
    shortlist: Callable[[Floats, Floats], Ints],
    seed: int,
) -> Quadratic:
    """`shortlist` picks the terms to list, from all terms' gradient and information.

    Fisher's information is the variance of the scores at outcomes drawn from the model.
    """
    observed = _remembered(lambda at: objective.scores(sampled.blocks[at]), len(sampled.blocks))
    simulated = _remembered(
        lambda at: objective.scores(sampled.replicates[at], np.random.default_rng([seed, at])), len(sampled.replicates)
    )
    gradient = _total(observed(lambda scores: scores.total(terms, 1)))
    diagonal = _total(simulated(lambda scores: scores.total(terms, 2)))
    listed = shortlist(gradient, diagonal)

    def outer(scores: Scores, weights: Floats) -> Floats:
        each = scores.of(terms, listed) * weights.astype(np.float32)
        return each @ each.T

    information = _total(simulated(lambda scores: outer(scores, np.sqrt(scores.block.weights))))
    information[np.diag_indices(len(listed))] *= 1 + 1e-6  # Or rounding in single precision could make it indefinite.
    meat = _total(observed(lambda scores: outer(scores, scores.block.weights)))
    if clusters := sampled.clusters:

        def by_cluster(scores: Scores) -> Floats:
            weights, units = scores.block.weights, clusters.of[scores.block.people]
            members = csr_array((weights, (units, np.arange(len(units)))), (len(clusters.strata), len(units)))
            return members @ scores.of(terms, listed).T

        meat = _clustered(meat, clusters.errors(_total(observed(by_cluster))), clusters.freedom, information)
    people = sum(block.weights.sum() for block in sampled.blocks)
    return Quadratic(coefficients, gradient, diagonal, listed, information, meat, people)


def _clustered(of_people: Floats, errors: Floats, freedom: int, information: Floats) -> Floats:
    """The clusters' meat. Where they are few, it is shrunk to the people's times the mean design effect."""
    of_clusters, units = errors.T @ errors, np.diag(information).clip(1e-12)
    design_effect = (np.diag(of_clusters) / units).sum() / (np.diag(of_people) / units).sum()
    trust = freedom / (freedom + np.sqrt(len(units)))
    return trust * of_clusters + (1 - trust) * design_effect * of_people


def _remembered(
    scores: Callable[[int], Scores], blocks: int
) -> Callable[[Callable[[Scores], Floats]], Iterator[Floats]]:
    """Something that gives a summary of each block's scores, as often as it is asked."""
    kept = cache(scores)
    return lambda summary: on_all_cores(lambda at: summary((kept if at < _KEPT_BLOCKS else scores)(at)), range(blocks))


def _total(parts: Iterator[Floats]) -> Floats:
    total = next(parts).astype(float)
    for part in parts:
        total += part
    return total
