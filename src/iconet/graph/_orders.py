"""Search over causal orders for the linear graph with the best BIC, in the manner of BOSS and FLOP.

Given an order, each node takes its best parents from among the nodes before it. A node is moved to its best place until
none gains by moving; then a few are swapped at random, and the search goes on from there. Sets of nodes are bit masks.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from iconet._arrays import Bools, Floats
from iconet.graph._correlation import positive_definite
from iconet.graph._knowledge import Knowledge

PENALTY = 2.0  # Times BIC's own penalty for an edge, as BOSS and FLOP have it.
# No survey is exactly a set of thresholded normal traits. With more people, the misfit would be taken for edges.
MOST_PEOPLE = 10_000
LEAST_PEOPLE = 20  # Who answered both questions. Fewer can show no edge.
TYPICAL = 0.15  # The size of a correlation between two of a survey's columns.
# The largest variance inflation factor, 1 / (1 − R²). Where answers act by their codes, the traits can seem to explain
# each other wholly, and without this cap no edge would be worth its penalty.
LARGEST_VIF = 10.0
TIE = 1e-6  # Equivalent graphs differ in their score by rounding alone.


class _Family(NamedTuple):
    """A node with a set of parents, and the single changes that would lower its score."""

    parents: int
    score: float
    gains: list[int]  # the nodes worth adding, best first, each as a mask
    worth_adding: int  # all of them
    worst: int  # the parent most worth dropping, or 0


_Families: TypeAlias = Callable[[int, int], _Family]


def order_search(
    correlation: Floats, people: Floats, reliability: Floats, known: Knowledge, patience: int, rng: np.random.Generator
) -> tuple[Bools, Floats]:
    """The edges, and their weights in standard deviations. It ends after `patience` restarts that gain nothing.

    `people` stand behind each correlation, and `reliability` is the share of each trait that its answers keep.
    """
    size, counted = len(correlation), min(people.max(), MOST_PEOPLE)
    # Coarse answers and gaps add sampling variance. No eigenvalue is trusted below what that could produce.
    excess_variance = 1 / reliability - 1 + people.max() / np.diag(people).clip(1) - 1
    # A correlation much less sure than most, such as a rare answer's, is shrunk so that it does not bend the others.
    variance = 1 / (people.clip(1) * np.outer(reliability, reliability))
    correlation = correlation / (1 + (variance - 2 * np.median(variance)).clip(0) / TYPICAL**2 * (1 - np.eye(size)))
    correlation = positive_definite(correlation, max(np.median(excess_variance) * np.sqrt(size / people.max()), 1e-6))
    # That variance counts more where the others leave little of a trait unexplained, and its edges must gain more.
    inflation = 1 + (1 / reliability - 1) * np.diag(np.linalg.inv(correlation)).clip(None, LARGEST_VIF)
    penalty = (
        PENALTY * np.log(counted) / counted * np.maximum(counted * np.outer(inflation, inflation) / people.clip(1), 1)
    )
    penalty = np.where(known.required, 0, np.where(known.allowed & (people >= LEAST_PEOPLE), penalty, np.inf))
    family = cache(partial(_family, correlation, penalty * counted, counted))
    search = _Search(family, _masks(known.before.T), _masks(known.required.T))

    order, best = search.local_optimum(_first_order(correlation), [0] * size)
    idle = 0
    while idle < patience:
        perturbed = order.copy()
        for i, j in rng.integers(size, size=(max(2, round(np.log(size))), 2)):
            perturbed[i], perturbed[j] = perturbed[j], perturbed[i]
        perturbed, found = search.local_optimum(perturbed, [each.parents for each in best])
        gain = sum(old.score - new.score for old, new in zip(best, found, strict=True))
        idle = 0 if gain > TIE else idle + 1
        if gain > -TIE:
            order, best = perturbed, found

    edges, weights = np.zeros((size, size), bool), np.zeros((size, size))
    for node, each in enumerate(best):
        at = _members(each.parents)
        edges[at, node], weights[at, node] = True, np.linalg.solve(correlation[np.ix_(at, at)], correlation[at, node])
    return edges, weights


class _Search(NamedTuple):
    family: _Families
    earlier: list[int]  # for each node, those that must come before it
    required: list[int]  # and those that must be its parents

    def local_optimum(self, order: list[int], parents: list[int]) -> tuple[list[int], list[_Family]]:
        """From the nearest order that keeps to what is known, to one in which no node gains by moving."""
        left, order, placed, families = order.copy(), [], 0, {}
        while left:
            node = next(node for node in left if not self.earlier[node] & ~placed)
            families[node] = self.best(node, parents[node] | self.required[node], placed)
            left.remove(node)
            order.append(node)
            placed |= 1 << node
        while sum(self.move(node, order, families) for node in order.copy()):
            pass
        return order, [families[node] for node in sorted(families)]

    def best(self, node: int, parents: int, among: int) -> _Family:
        """Grow and shrink, from these parents."""
        found = self.family(node, parents & among)
        while found.worst or found.worth_adding & among:
            change = found.worst or next(each for each in found.gains if each & among)
            found = self.family(node, found.parents ^ change)
        return found

    def move(self, node: int, order: list[int], families: dict[int, _Family]) -> bool:
        """Slide a node both ways, one swap at a time, and leave it where the score is lowest."""
        at, bit = order.index(node), 1 << node
        before = sum(1 << other for other in order[:at])
        lowest, place, changes = -TIE, at, {}
        for later, places in ((True, range(at + 1, len(order))), (False, range(at - 1, -1, -1))):
            own, among, total, changed = families[node], before, 0.0, {}
            for position in places:
                other = order[position]
                theirs, passed = families[other], 1 << other
                if self.earlier[other] & bit if later else self.earlier[node] & passed:
                    break
                among ^= passed
                if (own.worth_adding if later else own.parents) & passed:
                    changed[node] = new = self.best(node, own.parents, among)
                    total, own = total + new.score - own.score, new
                if (theirs.parents if later else theirs.worth_adding) & bit:
                    changed[other] = new = self.best(other, theirs.parents, among ^ (passed if later else bit))
                    total += new.score - theirs.score
                if total < lowest:
                    lowest, place, changes = total - TIE, position, changed.copy()
        order.insert(place, order.pop(at))
        families.update(changes)
        return place != at


def _family(correlation: Floats, penalty: Floats, people: float, node: int, parents: int) -> _Family:
    at = _members(parents)
    rows = correlation[at]
    inverse = np.linalg.inv(rows[:, at])
    slopes = inverse @ rows
    residual = 1 - (rows * slopes).sum(0)  # Each node's variance, given these parents.
    partial_r2 = (correlation[node] - slopes[:, node] @ rows) ** 2 / (np.maximum(residual, 1e-9) * residual[node])
    gain = -people * np.log1p(-np.minimum(partial_r2, 1 - 1e-9)) - penalty[:, node]
    gain[at] = 0
    better = np.flatnonzero(gain > TIE)
    gains = [1 << other for other in better[np.argsort(-gain[better])].tolist()]
    penalties = penalty[at, node]
    saving = penalties - people * np.log1p(slopes[:, node] ** 2 / (inverse.diagonal() * residual[node]))
    worst = 1 << at[saving.argmax()] if at and saving.max() > TIE else 0  # A required edge costs nothing, and stays.
    return _Family(parents, float(people * np.log(residual[node]) + penalties.sum()), gains, sum(gains), worst)


def _first_order(correlation: Floats) -> list[int]:
    """Each node is the one that those before it explain best, which keeps chains together."""
    order, left = [int(np.abs(correlation).sum(0).argmax())], correlation.copy()
    while len(order) < len(left):
        left -= np.outer(left[order[-1]], left[order[-1]]) / left[order[-1], order[-1]]
        order.append(int(np.where(np.isin(np.arange(len(left)), order), np.inf, np.diag(left)).argmin()))
    return order


def _masks(table: Bools) -> list[int]:
    return [sum(1 << node for node in np.flatnonzero(row).tolist()) for row in table]


def _members(mask: int) -> list[int]:
    members = []
    while mask:
        members.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return members
