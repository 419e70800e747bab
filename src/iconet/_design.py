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

    @classmethod
    def simple(cls, people: int) -> "Design":
        return cls(np.ones(people), np.zeros(people, int), None)

    def only(self, people: Bools | Ints | slice) -> "Design":
        return Design(
            self.weights[people], self.strata[people], None if self.clusters is None else self.clusters[people]
        )

    @property
    def counts(self) -> Floats:
        """The weights, scaled to add up to the number of equal people who would tell as much (Kish, 1965)."""
        return self.weights * self.weights.sum() / (self.weights @ self.weights)

    def units(self) -> "Units":
        if self.clusters is None:
            return _dealt(self.strata)
        keys = self.strata * (self.clusters.max() + 1) + self.clusters
        _, first, cluster = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) <= MOST_UNITS:
            return Units(cluster, self.strata[first])
        dealt = _dealt(self.strata[first])
        return dealt._replace(of=dealt.of[cluster])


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


def _dealt(strata: Ints) -> Units:
    """Evenly within each stratum."""
    each, order = max(MOST_UNITS // (strata.max() + 1), 2), np.random.default_rng(0).permutation(len(strata))
    keys = strata * each
    keys[order[np.argsort(strata[order], kind="stable")]] += np.arange(len(strata)) % each
    used = np.bincount(keys) > 0
    return Units((used.cumsum() - 1)[keys], np.flatnonzero(used) // each)
