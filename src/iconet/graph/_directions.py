"""Which of a graph's arrows the data decide, which follow from what was assumed, and which could point either way."""

from enum import IntEnum

import numpy as np

from iconet._arrays import Bools, Ints
from iconet.graph._knowledge import Knowledge


class Direction(IntEnum):
    UNDECIDED = 1
    ASSUMED = 2
    DISCOVERED = 3


def directions(edges: Bools, known: Knowledge) -> Ints:
    """A `Direction` for each edge of an acyclic graph, and 0 where there is none.

    Graphs with the same links and the same colliders fit equally well (Verma and Pearl, 1990). A collider shows in the
    data only if its two sources could have been linked, and one of its arrows could have been turned.
    """
    forced = edges & known.forced
    apart = ~(edges | edges.T) & (known.allowed | known.allowed.T)
    found = _implied(_through(apart, edges) & edges & ~forced, edges, apart) & ~forced
    return np.select([found, _implied(found | forced, edges, apart), edges], list(Direction)[::-1])


def _implied(sure: Bools, edges: Bools, apart: Bools) -> Bools:
    """Meek's four rules (1995): the arrows that cannot be turned without making a cycle or a new collider."""
    sure, linked = sure.copy(), edges | edges.T
    while True:
        known, loose = sure.sum(), linked & ~sure & ~sure.T
        sure |= edges & (_through(sure.T, apart) | _through(sure, sure))
        for a, b in np.argwhere(edges & ~sure):
            into = loose[a] & sure[:, b]
            sure[a, b] = (
                apart[np.ix_(into, into)].any() or sure[np.ix_(linked[a] & apart[b], linked[a] & sure[:, b])].any()
            )
        if sure.sum() == known:
            return sure


def _through(first: Bools, second: Bools) -> Bools:
    return first.astype(np.float32) @ second > 0
