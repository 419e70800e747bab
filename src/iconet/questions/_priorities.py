"""The changes that matter most for one person."""

from typing import NamedTuple

import numpy as np

from iconet._work import unwatched
from iconet.fitting import Fitted
from iconet.questions._counterfactual import groups
from iconet.questions._levers import Plans, levers
from iconet.study import Coded, Variable

LIKELY, UNLIKELY = 0.5, 0.05  # One change beats another if it does better this often, and worse no more than this.


class Priority(NamedTuple):
    cause: Variable
    value: float
    change: float
    rank: int | None  # shared by changes that cannot be told apart; None for one that cannot be told from no change


def priorities(fitted: Fitted, person: Coded, outcome: int) -> list[Priority]:
    """Each lever as far as it may go, best first. The outcome must have a `better` direction."""
    group = next(groups(fitted, person, unwatched), None)
    reached = [(each, each.moved(person.causes[:, each.position])[0]) for each in levers(fitted, [outcome])]
    moves = [(each, values[~np.isnan(values)][-1]) for each, values in reached if not np.isnan(values).all()]
    if group is None or not moves:
        return []
    values = np.full((len(moves), person.causes.shape[1]), np.nan)
    for row, (lever, value) in zip(values, moves, strict=True):
        row[lever.position] = value
    plans = Plans(np.repeat(values, group.causes.shape[1], 0))
    sure, doubted = (each.take(np.zeros(len(moves), int)) for each in (group, group.doubted()))
    changes = sure.mean(sure.moved(sure.after(plans))[0])[:, outcome]
    good = -1 if fitted.codebook.outcomes[outcome].measure.better == "lower" else 1
    gains = good * doubted.moved(doubted.after(plans))[0][:, :, outcome]

    def beats(one: np.ndarray, other: np.ndarray | float) -> bool:
        better, worse = (group.weights[0] @ (each > 1e-6).mean(-1) for each in (one - other, other - one))
        return bool(better >= LIKELY and worse <= UNLIKELY)

    found, rank, leader = [], 0, None
    for at in np.argsort(-good * changes, kind="stable"):
        if (clear := beats(gains[at], 0.0)) and (leader is None or beats(gains[leader], gains[at])):
            rank, leader = rank + 1, at
        found.append(Priority(moves[at][0].cause, float(moves[at][1]), float(changes[at]), rank if clear else None))
    return found
