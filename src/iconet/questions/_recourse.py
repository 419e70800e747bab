"""For each person, the cheapest plans that more likely than not reach a goal, as a table."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from iconet._errors import InputError
from iconet._notes import Notes, Remark
from iconet._words import show
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._abduction import Group, each_group
from iconet.questions._forecast import next_chances
from iconet.questions._goal import Goal
from iconet.questions._history import first_places, latest
from iconet.questions._levers import MOST_CHANGES, Menu, levers
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import OUTSIDE_KEEP, no_answer, rare_answer
from iconet.questions._result import Result
from iconet.questions._search import LIKELY, NO_CHANGE, Search
from iconet.study import Coded

Status: TypeAlias = Literal["already there", "likely there", "plan", "no plan", "no answer"]

SUREST = 0.99  # That every scenario succeeds shows no more than this.
IF_ASSUMED = "if the model's assumptions hold"
_COLUMNS = ("id", "rank", "plan", "cost", "chance", "note")
_NEXT = ("chance_next", "chance_next_unchanged")
AMONG_CHANGERS = "the chance at the next wave is that among people whose answers changed that way"
NO_LEVER = (
    'No cause is a lever. In the study, give a cause that someone could change its `better` direction, "lower" or '
    '"higher", or a range such as target = [7, 9], and fit again. Never do so for treatment or service use. An item '
    "of the goal's own score, or on self-harm, is never a lever."
)


class _Plan(NamedTuple):
    person: int
    rank: int
    status: Status
    changes: dict[str, float]
    cost: float | None
    chance: float | None
    expected: list[float | None]  # each outcome's score
    shortlisted: bool = False
    chance_next: float | None = None
    chance_next_unchanged: float | None = None


def recourse(fitted: Fitted, coded: Coded, goal: Goal, changes: int, wanted: int, progress: Progress) -> Result:
    if changes not in range(1, MOST_CHANGES + 1) or wanted not in range(1, 101):
        raise InputError(
            f"`max_changes` must be 1 to {MOST_CHANGES} and `plans` 1 to 100, but they are {changes} and {wanted}."
        )
    if not (usable := levers(fitted, goal.outcomes)):
        raise InputError(NO_LEVER)
    menu, outcomes = Menu.of(usable, int(changes)), fitted.codebook.outcomes
    everything, coded = coded, latest(coded)
    found = each_group(fitted, coded, lambda group: _plans(group, goal, menu, int(wanted)), progress)
    plans = [plan for of_group in found for plan in of_group]
    for person in set(range(len(coded.ids))) - {plan.person for plan in plans}:
        plans.append(_Plan(person, 1, "no answer", {}, None, None, [None] * len(outcomes)))
    plans.sort(key=lambda plan: (plan.person, plan.rank))
    if fitted.waves:
        plans = _ranked_by_next_wave(fitted, everything, goal, plans)

    notes = _notes(fitted, coded, goal, plans)
    names = [f"{each.name}_expected" if each.name in _COLUMNS + _NEXT else each.name for each in outcomes]
    schema = dict(zip(_COLUMNS, (int, int, str, float, float, str), strict=True)) | dict.fromkeys(names, float)
    rows = [(plan.person, plan.rank, _text(plan), plan.cost, plan.chance, "", *plan.expected) for plan in plans]
    table = pl.DataFrame(rows, schema, orient="row")
    for at, name in enumerate(_NEXT if fitted.waves else (), _COLUMNS.index("note")):
        table.insert_column(at, pl.Series(name, [getattr(plan, name) for plan in plans], pl.Float64))
    details = pl.DataFrame(
        {"status": [plan.status for plan in plans], "changes": [plan.changes for plan in plans]},
        {"status": pl.String, "changes": pl.Struct({lever.cause.name: pl.Float64 for lever in usable})},
    )
    places = first_places(everything)[table["id"].to_numpy()]
    table = table.with_columns(notes.series(), id=coded.ids.gather(table["id"]))
    return Result(table, notes, details=details, places=places)


def _ranked_by_next_wave(fitted: Fitted, coded: Coded, goal: Goal, plans: list[_Plan]) -> list[_Plan]:
    person, names = np.array([plan.person for plan in plans], int), [cause.name for cause in fitted.codebook.causes]
    values = np.array([[plan.changes.get(name, np.nan) for name in names] for plan in plans]).reshape(-1, len(names))
    chances = next_chances(fitted, coded, goal, person, values).clip(1 - SUREST, SUREST)
    order = np.lexsort((-chances[0], person))
    return [
        plans[at]._replace(rank=in_place.rank, chance_next=chances[0, at], chance_next_unchanged=chances[1, at])
        for at, in_place in zip(order, plans, strict=True)
    ]


def _plans(group: Group, goal: Goal, menu: Menu, wanted: int) -> list[_Plan]:
    search, causes = Search(Counterfactuals.of(group), goal, menu), group.fitted.codebook.causes
    choices, plans = search.choices(wanted), []
    pairs = np.array([choice.person for choice in choices]), np.array([choice.plan for choice in choices])
    for choice, values, expected in zip(
        choices, search.new_values(*pairs), search.expected_scores(*pairs), strict=True
    ):
        is_observed = choice.plan == NO_CHANGE and search.is_scored[choice.person]
        status: Status = "plan"
        if choice.chance <= LIKELY:
            status = "no plan"
        elif choice.plan == NO_CHANGE:
            status = "already there" if is_observed else "likely there"
        chance = choice.chance if is_observed else min(choice.chance, SUREST)
        plan = _Plan(
            person=int(group.people[choice.person]),
            rank=choice.rank,
            status=status,
            changes={causes[j].name: float(values[j]) for j in np.flatnonzero(~np.isnan(values))},
            cost=menu.costs[choice.plan],
            chance=chance if group.scenarios.count > 1 else None,
            expected=expected.tolist(),
            shortlisted=search.shortlists,
        )
        plans.append(plan)
    return plans


def _text(plan: _Plan) -> str | None:
    if plan.status == "no answer":
        return None
    return ", ".join(f"{name}={show(value)}" for name, value in plan.changes.items())


def _notes(fitted: Fitted, coded: Coded, goal: Goal, plans: list[_Plan]) -> Notes:
    codebook, notes = fitted.codebook, Notes((len(plans),))
    person = np.array([plan.person for plan in plans], int)
    notes.add(coded.self_harm[person] > 0, "a self-harm item is raised", "self-harm")
    statuses = [_on_status(fitted, plan) for plan in plans]
    for remark in dict.fromkeys(filter(None, statuses)):
        notes.remark(np.array([each == remark for each in statuses]), remark)
    if coded.outside is not None:
        notes.remark(coded.outside[person], OUTSIDE_KEEP)
    for j, cause in enumerate(codebook.causes):
        notes.remark(coded.pooled[person, j], rare_answer(cause.name))

    changes = np.array([bool(plan.changes) for plan in plans], bool)
    has_chance = np.array([plan.chance is not None for plan in plans], bool)
    notes.add(changes & has_chance, f"the chance applies {IF_ASSUMED}", "chance")
    notes.add(changes & bool(fitted.waves), AMONG_CHANGERS, "chance")
    if unguarded := [
        y.name for k, y in enumerate(codebook.outcomes) if k not in goal.outcomes and not y.measure.better
    ]:
        notes.add(changes, f"{', '.join(unguarded)} may get worse, since the study does not say which way is `better`")
    return notes


def _on_status(fitted: Fitted, plan: _Plan) -> Remark | None:
    match plan.status:
        case "no answer":
            return no_answer(fitted)
        case "already there":
            return Remark("status", "already there")
        case "likely there":
            return Remark("status", f"no score known, but likely there already {IF_ASSUMED}")
        case "no plan":
            among = " of the most helpful levers" if plan.shortlisted else ""
            closest = "; this is the closest" if plan.changes else ", or comes any closer"
            return Remark("status", f"no plan{among} reaches the goal{closest}")
    return None
