"""Searches for a graph, each with its authors' defaults. Each returns its edges, with an undecided one both ways.

NOTEARS, DAGMA and FLOP need complete rows, and hardly any row is complete where answers are blanked. So a gap gets its
column's mean, for PC as well.
"""

from collections.abc import Callable

import numpy as np

from peers import textbook_notears

Search = Callable[[np.ndarray], np.ndarray]


def notears(rows: np.ndarray) -> np.ndarray:
    return textbook_notears.search(rows) != 0


def dagma(rows: np.ndarray) -> np.ndarray:
    from dagma.linear import DagmaLinear

    return DagmaLinear("l2").fit(rows.copy()) != 0


def flop(rows: np.ndarray) -> np.ndarray:
    import flopsearch

    return flopsearch.flop(rows, 2.0, restarts=50) != 0


def pc(rows: np.ndarray) -> np.ndarray:
    from causallearn.search.ConstraintBased.PC import pc

    marks = pc(rows, alpha=0.01, show_progress=False).G.graph
    return (marks == -1) | (marks == 1) & (marks.T == 1)


SEARCHES: dict[str, Search] = {"NOTEARS": notears, "DAGMA": dagma, "FLOP": flop, "PC": pc}
