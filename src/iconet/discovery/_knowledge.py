"""What the study says of the graph."""

import numpy as np

from iconet._errors import InputError
from iconet.graph import Knowledge, reaches
from iconet.study import Study, Variable


def knowledge(study: Study, nodes: list[Variable]) -> Knowledge:
    """Nothing causes a fixed trait or a randomised cause, and outcomes come last.

    Outcomes have no edges between them, since the factor is what ties them. An unordered cause has no way to follow
    another, so it gets no edge in.
    """
    at, stated = {node.name: position for position, node in enumerate(nodes)}, study.discovery

    def cells(edges: tuple[tuple[str, str], ...]) -> np.ndarray:
        table = np.zeros((len(nodes), len(nodes)), bool)
        for source, target in edges:
            table[at[source], at[target]] = True
        return table

    tier = np.full(len(nodes), np.nan)
    for number, names in enumerate(stated.tiers):
        tier[[at[name] for name in names]] = number
    outcome = np.array([node.name in study.outcomes for node in nodes])
    listed = [[x.may_act_on(y) for y in nodes] for x in nodes]
    barred = {
        "nothing causes itself": np.eye(len(nodes), dtype=bool),
        "it is also `forbidden`": cells(stated.forbidden),
        "it runs against the `tiers`": tier[:, None] > tier,
        "an outcome causes nothing": outcome[:, None],
        "nothing causes what is `fixed`": np.array([node.fixed for node in nodes]),
        "nothing causes what is `randomised`": np.array([node.randomised for node in nodes]),
        "nothing can flow into a nominal cause": np.array([node.unordered for node in nodes]),
        "the outcome's `causes` leave it out": ~np.array(listed),
    }
    required, allowed = cells(study.edges + stated.required), np.ones((len(nodes), len(nodes)), bool)
    for reason, where in barred.items():
        for source, target in np.argwhere(required & where):
            raise InputError(f"The study requires {nodes[source].name} → {nodes[target].name}, but {reason}.")
        allowed &= ~where
    before = reaches(required | (tier[:, None] < tier))
    for node in np.flatnonzero(np.diag(before)):
        raise InputError(f"The study's edges and tiers put {nodes[node].name} before itself. Take one of them out.")
    return Knowledge(allowed & ~before.T, required, before)
