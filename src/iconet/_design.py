"""How the people were sampled: survey weights, strata and clusters."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints

# More clusters or people than this are dealt into this many at random. That gives the same variance, to 2%.
MOST_UNITS = 4096


class Design(NamedTuple):
    weights: Floats  # [person]
    strata: Ints  # [person]
    clusters: Ints | None  # [person], numbered within or across strata
    sampled: Ints | None = None  # [stratum]: the units of the whole survey, where these people are a domain of it

    @classmethod
    def simple(cls, people: int) -> "Design":
        return cls(np.ones(people), np.zeros(people, int), None)

    def only(self, people: Bools | Ints | slice) -> "Design":
        return Design(
            self.weights[people], self.strata[people], None if self.clusters is None else self.clusters[people]
        )

    def domain(self, people: Bools) -> "Design":
        """These people, whose number in each cluster is itself a matter of chance. The others' clusters still count."""
        return self.only(people)._replace(sampled=self.units_by_stratum())

    def units_by_stratum(self) -> Ints:
        """The number of clusters, or else of people."""
        return np.bincount(self.strata if self.clusters is None else self._clusters().strata)

    def degrees_of_freedom(self, groups: Ints | None = None) -> Ints:
        """For each group, its units less its strata, as R's `degf` counts them. A weight of 0 counts for nothing."""
        counted = self.weights > 0
        size, member = (1, np.zeros(1, np.int64)) if groups is None else (int(groups.max()) + 1, groups[counted])

        def distinct(keys: Ints) -> Ints:
            span = np.int64(keys.max()) + 1
            return np.bincount(np.unique(member * span + keys[counted]) // span, minlength=size)

        if self.clusters is not None:
            return distinct(self._clusters().of) - distinct(self.strata)
        return np.bincount(np.broadcast_to(member, counted.sum()), minlength=size) - distinct(self.strata)

    @property
    def counts(self) -> Floats:
        """The weights, scaled to add up to the number of equal people who would tell as much (Kish, 1965)."""
        return self.weights * self.weights.sum() / (self.weights @ self.weights)

    def units(self, most: int = MOST_UNITS) -> "Units":
        if self.clusters is None:
            return _dealt(self.strata, most)
        clusters = self._clusters()
        if len(clusters.strata) <= most:
            return clusters
        dealt = _dealt(clusters.strata, most)
        return dealt._replace(of=dealt.of[clusters.of])

    def first_half(self, rng: np.random.Generator) -> Bools:
        """Whole clusters go to each half in turn, in a random order within each stratum."""
        if not len(self.weights):
            return np.zeros(0, bool)
        units = self.units()
        return (np.argsort(np.lexsort([rng.random(len(units.strata)), units.strata])) % 2 == 0)[units.of]

    def _clusters(self) -> "Units":
        assert self.clusters is not None
        keys = self.strata * (self.clusters.max() + 1) + self.clusters
        _, first, cluster = np.unique(keys, return_index=True, return_inverse=True)
        return Units(cluster, self.strata[first])


class Units(NamedTuple):
    """What was drawn independently: clusters, or else people."""

    of: Ints  # [person]
    strata: Ints  # [unit]

    @property
    def freedom(self) -> int:
        return len(self.strata) - len(np.unique(self.strata))

    def error_of(self, values: Floats) -> float:
        """The standard error of the total of everyone's values."""
        return float(np.linalg.norm(self.errors(np.bincount(self.of, values).astype(float)[:, None])))

    def errors(self, totals: Floats) -> Floats:
        """From each unit's total, [unit, n], to terms whose squares add up to the variance of the grand total.

        A unit that is alone in its stratum is compared with 0, which errs on the wide side.
        """
        sizes, sums = np.bincount(self.strata)[self.strata, None], np.zeros((self.strata.max() + 1, totals.shape[1]))
        np.add.at(sums, self.strata, totals)
        return (totals - (sizes > 1) * sums[self.strata] / sizes) * np.sqrt(sizes / np.maximum(sizes - 1, 1))


def _dealt(strata: Ints, most: int) -> Units:
    """Evenly within each stratum."""
    each, order = max(most // (strata.max() + 1), 2), np.random.default_rng(0).permutation(len(strata))
    keys = strata * each
    keys[order[np.argsort(strata[order], kind="stable")]] += np.arange(len(strata)) % each
    used = np.bincount(keys) > 0
    return Units((used.cumsum() - 1)[keys], np.flatnonzero(used) // each)
