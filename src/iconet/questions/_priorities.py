"""The changes that matter most for one person."""

from typing import NamedTuple

import numpy as np

from iconet._work import unwatched
from iconet.fitting import Fitted
from iconet.questions._abduction import groups
from iconet.questions._history import latest
from iconet.questions._levers import Plans, levers
from iconet.questions._prediction import Counterfactuals
from iconet.study import Coded, Variable

LIKELY, UNLIKELY = 0.5, 0.05  # One change beats another if it does better this often, and worse no more than this.


class Priority(NamedTuple):
    cause: Variable
    value: float
    change: float
    rank: int | None  # shared by changes that cannot be told apart; None for one that cannot be told from no change


def priorities(fitted: Fitted, person: Coded, outcome: int) -> list[Priority]:
    """Each lever as far as it may go, best first. The outcome must have a `better` direction."""
    person = latest(person)
    group = next(groups(fitted, person, unwatched), None)
    reached = [(each, each.moved(person.causes[:, each.position])[0]) for each in levers(fitted, [outcome])]
    moves = [(each, values[~np.isnan(values)][-1]) for each, values in reached if not np.isnan(values).all()]
    if group is None or not moves:
        return []
    values = np.full((len(moves), person.causes.shape[1]), np.nan)
    for row, (lever, value) in zip(values, moves, strict=True):
        row[lever.position] = value
    plans, copies = Plans(np.repeat(values, group.imputations.count, 0)), np.zeros(len(moves), int)
    people = Counterfactuals.of(group).take(copies)
    changes = people.group.mean(people.under(plans))[:, outcome]
    good = -1 if fitted.codebook.outcomes[outcome].measure.better == "lower" else 1
    gains = good * people.with_parameter_draws().under(plans)[:, :, outcome]  # [move, imputation, scenario]

    def beats(one: np.ndarray, other: np.ndarray | float) -> bool:
        better, worse = (group.weights[0] @ (each > 1e-6).mean(-1) for each in (one - other, other - one))
        return bool(better >= LIKELY and worse <= UNLIKELY)

    found, rank, leader = [], 0, None
    for at in np.argsort(-good * changes, kind="stable"):
        clear = beats(gains[at], 0.0)
        if clear and (leader is None or beats(gains[leader], gains[at])):
            rank, leader = rank + 1, at
        found.append(Priority(moves[at][0].cause, float(moves[at][1]), float(changes[at]), rank if clear else None))
    return found
