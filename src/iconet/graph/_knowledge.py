"""What is known of a graph before any search."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools


class Knowledge(NamedTuple):
    """Each is [source, target]."""

    allowed: Bools
    required: Bools
    before: Bools  # no path leads from the target back to the source; this holds every required edge

    @classmethod
    def none(cls, size: int) -> "Knowledge":
        return cls(~np.eye(size, dtype=bool), np.zeros((size, size), bool), np.zeros((size, size), bool))

    @property
    def forced(self) -> Bools:
        """Where an edge could not point the other way."""
        return self.required | ~self.allowed.T


def reaches(edges: Bools) -> Bools:
    """Where a path of one edge or more leads."""
    paths = edges.copy()
    for via in range(len(paths)):
        paths |= paths[:, [via]] & paths[via]
    return paths
