"""For each person, the cheapest plans that more likely than not reach a goal.

Plans are tried from the cheapest up, all of one cost together, and a person leaves the search once they have enough. So
the result is that of trying every plan, unless there are so many levers that each person's are shortlisted first.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from iconet._arrays import Floats, Ints
from iconet._errors import InputError
from iconet._words import show
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._counterfactual import ROWS, Group, each_group
from iconet.questions._goal import Goal
from iconet.questions._labels import OUTSIDE_KEEP
from iconet.questions._levers import MOST_CHANGES, Menu, Plans, levers
from iconet.questions._population import NOTICEABLE
from iconet.study import Coded

# Among more levers than the first, a person keeps the second's number that help most, and as many that help most for
# their cost. Or someone whom no plan helps enough would try tens of thousands.
ALL_LEVERS, SHORTLIST = 20, 6
LAST_STEP = 0.04  # What crossing into the goal counts for, in shares of a score's range: about one point of the PHQ-9.
SUREST = 0.99  # That every scenario succeeds shows no more than this.
IF_ASSUMED = "if the model's assumptions hold"
CHANCE_NOTE, SELF_HARM_NOTE = f"the chance applies {IF_ASSUMED}", "a self-harm item is raised"
_COLUMNS = ("id", "rank", "plan", "cost", "chance", "note")
_PAIRS = 500_000  # Of a person and a plan, sifted at once.
NO_LEVER = (
    'No cause is a lever. In the study, give a cause that someone could change its `better` direction, "lower" or '
    '"higher", or a range such as target = [7, 9], and fit again. Never do so for treatment or service use. An item '
    "of the goal's own score, or on self-harm, is never a lever."
)


class _Tried(NamedTuple):
    person: Ints  # within the group
    plan: Ints
    chance: Floats
    shortfall: Floats

    @property
    def nearness(self) -> Floats:
        """The shortfall alone would not do: a score of 10 has none from "under 10", and still misses."""
        return LAST_STEP * self.chance - self.shortfall


def recourse(fitted: Fitted, coded: Coded, goal: Goal, changes: int, wanted: int, progress: Progress) -> pl.DataFrame:
    return planned(fitted, coded, goal, changes, wanted, progress)[0]


def planned(
    fitted: Fitted, coded: Coded, goal: Goal, changes: int, wanted: int, progress: Progress
) -> tuple[pl.DataFrame, list[dict[str, float]]]:
    """The table, and for each of its rows the value of each cause that the plan changes."""
    if changes not in range(1, MOST_CHANGES + 1) or wanted not in range(1, 101):
        raise InputError(
            f"`max_changes` must be 1 to {MOST_CHANGES} and `plans` 1 to 100, but they are {changes} and {wanted}."
        )
    if not (usable := levers(fitted, goal.outcomes)):
        raise InputError(NO_LEVER)
    outcomes = fitted.codebook.outcomes
    refusal = f"no answer, since {fitted.estimator.why_no_answer}"
    menu = Menu.of(usable, int(changes))
    rows: dict[int, list[tuple[Any, ...]]] = {
        person: [({}, person, 1, None, None, None, refusal, *[None] * len(outcomes))]
        for person in range(len(coded.ids))
    }
    for found in each_group(fitted, coded, lambda g: _Search(g, goal, menu).rows(int(wanted)), progress):
        rows |= found

    names = [outcome.name + "_expected" * (outcome.name in _COLUMNS) for outcome in outcomes]
    schema = dict(zip(_COLUMNS, (int, int, str, float, float, str), strict=True)) | dict.fromkeys(names, float)
    table = pl.DataFrame([row[1:] for own in rows.values() for row in own], schema, orient="row")
    unguarded = [y.name for k, y in enumerate(outcomes) if k not in goal.outcomes and not y.measure.better]
    may_worsen = f"{', '.join(unguarded)} may get worse, since the study does not say which way is `better`"
    remarks = [
        pl.when(pl.Series(coded.self_harm > 0).gather(table["id"])).then(pl.lit(SELF_HARM_NOTE)),
        pl.when(pl.col("note") != "").then("note"),
        pl.when(coded.outside is not None and pl.Series(coded.outside).gather(table["id"])).then(pl.lit(OUTSIDE_KEEP)),
        pl.when(pl.col("plan") != "", pl.col("chance").is_not_null()).then(pl.lit(CHANCE_NOTE)),
        pl.when(pl.col("plan") != "", bool(unguarded)).then(pl.lit(may_worsen)),
    ]
    note = pl.concat_str(remarks, separator="; ", ignore_nulls=True)
    return table.with_columns(id=coded.ids.gather(table["id"]), note=note), [
        row[0] for own in rows.values() for row in own
    ]


class _Search:
    def __init__(self, group: Group, goal: Goal, menu: Menu) -> None:
        self.group, self.goal, (self.levers, self.steps, self.places, self.costs) = group, goal, menu
        usable = self.levers
        self.doubted, answers = group.doubted(), group.answers
        # For each lever, where no step and then each number of steps leads: [person, steps + 1].
        self.reached = [
            np.pad(each.moved(answers[:, each.position]), ((0, 0), (1, 0)), constant_values=np.nan) for each in usable
        ]
        outcomes = group.fitted.codebook.outcomes
        sides = [
            0 if k in goal.outcomes else {"lower": 1, "higher": -1}.get(y.measure.better or "", 0)
            for k, y in enumerate(outcomes)
        ]
        self.scored = ~np.isnan(group.coded.observed[group.people][:, [*goal.outcomes]].sum(1))
        self.shortlists = len(usable) > ALL_LEVERS and bool(self.places[:, 1].any())
        self.harm = sides / (NOTICEABLE * np.array([outcome.span for outcome in outcomes]))

    def rows(self, wanted: int) -> dict[int, list[tuple[Any, ...]]]:
        people = np.arange(len(self.group.people))
        closest = self._try(self.doubted, people, 0 * people)
        seen = self.group.coded.observed[self.group.people, None, :, None]
        # A known score settles who is there already, whatever the model makes of it.
        closest.chance[self.scored] = self.goal.reached(seen, seen).ravel()[self.scored]
        found: list[list[tuple[int, float]]] = [[(0, chance)] if chance > 0.5 else [] for chance in closest.chance]
        best = [
            (-chance, short, 0)
            for chance, short in zip(closest.chance.tolist(), closest.shortfall.tolist(), strict=True)
        ]
        if self.shortlists:
            self._shortlist(people[closest.chance <= 0.5])
        for _, alike in groupby(range(1, len(self.costs)), self.costs.__getitem__):
            searching = np.array(
                [person for person, own in enumerate(found) if len(own) < wanted and (not own or own[0][0])], int
            )
            if not len(searching):
                break
            tried = self._try(self.doubted, *self._open(searching, np.array(list(alike)), found))
            order = np.lexsort([tried.plan, tried.shortfall, -tried.chance, tried.person])
            first = np.diff(tried.person[order], prepend=-1) > 0
            for at in order[first | (tried.chance[order] > 0.5)]:
                person, plan, chance, short = (part[at].item() for part in tried)
                best[person] = min(best[person], (-chance, short, plan))
                found[person] += [(plan, chance)] * (chance > 0.5)
        chosen = [
            (person, rank, plan, chance)
            for person, own in enumerate(found)
            for rank, (plan, chance) in enumerate(own[:wanted] or [(best[person][2], -best[person][0])], 1)
        ]
        return self._described(chosen)

    def _shortlist(self, people: Ints) -> None:
        """Close the levers that do least for each of these people on their own."""
        singles = np.flatnonzero(np.count_nonzero(self.steps, axis=1) == 1)
        people, plans = self._open(people, singles, [[]] * len(self.group.people))
        # Without the model's doubt, which takes most of a try's time and hardly changes the order.
        tried = self._try(self.group, people, plans)
        unmoved = self._try(self.group, everyone := np.arange(len(self.group.people)), 0 * everyone)
        gain, kept = tried.nearness - unmoved.nearness[tried.person], np.zeros((len(everyone), len(self.levers)), bool)
        for merit in (gain, gain / self.costs[tried.plan]):
            best = np.full(kept.shape, -np.inf)
            np.maximum.at(best, (tried.person, self.steps[tried.plan].argmax(1)), merit)
            np.put_along_axis(kept, np.argsort(-best, kind="stable")[:, :SHORTLIST], True, 1)
        for reached, own in zip(self.reached, kept.T, strict=True):
            reached[~own] = np.nan

    def _open(self, people: Ints, plans: Ints, found: list[list[tuple[int, float]]]) -> tuple[Ints, Ints]:
        """The plans that each person can take, less those that only add to one that already works."""
        pairs = []
        for some in np.array_split(people, 1 + len(people) * len(plans) // _PAIRS):
            able = np.hstack([np.ones((len(some), 1), bool), *(~np.isnan(each[some, 1:]) for each in self.reached)])
            row, column = np.nonzero(np.logical_and.reduce([able[:, place] for place in self.places[plans].T]))
            person, plan, new = some[row], plans[column], np.ones(len(row), bool)
            for number in range(max((len(found[each]) for each in some), default=0)):
                works = np.array([found[each][number][0] if number < len(found[each]) else 0 for each in some])[row]
                new &= (works == 0) | (self.steps[plan] < self.steps[works]).any(1)
            pairs.append([person[new], plan[new]])
        person, plan = np.hstack(pairs)
        return person, plan

    def _try(self, group: Group, person: Ints, plan: Ints) -> _Tried:
        """Leaves out a plan that leads to a row unlike anyone's, or that makes another outcome worse."""
        found, size = np.empty((3, len(person))), ROWS // self.group.causes.shape[1]
        for at in (slice(start, start + size) for start in range(0, len(person), size)):
            taken = group.take(person[at])
            after = taken.after(self._plans(person[at], plan[at]))
            moved = taken.moved(after)[0]
            sound = (taken.mean(moved) * self.harm < 1).all(1) & ~taken.strange(after, unless_before=True)[:, 0]
            scores = taken.scores + moved
            figures = self.goal.reached(taken.scores, scores), self.goal.shortfall(taken.scores, scores)
            found[:, at] = sound, *(taken.mean(each)[:, 0].round(9) for each in figures)
        sound = (found[0] > 0) | (plan == 0)
        return _Tried(person[sound], plan[sound], found[1, sound], found[2, sound])

    def _plans(self, person: Ints, plan: Ints) -> Plans:
        values = np.full((len(person), self.group.causes.shape[2]), np.nan)
        for lever, reached, steps in zip(self.levers, self.reached, self.steps[plan].T, strict=True):
            values[:, lever.position] = reached[person, steps]
        return Plans(np.repeat(values, self.group.causes.shape[1], 0))

    def _described(self, chosen: list[tuple[int, int, int, float]]) -> dict[int, list[tuple[Any, ...]]]:
        person, _, plan, _ = (np.array(each) for each in zip(*chosen, strict=True))
        taken, plans, fitted = self.group.take(person), self._plans(person, plan), self.group.fitted
        expected = taken.mean(taken.scores + taken.moved(taken.after(plans))[0]).tolist()
        values, rows = plans.values[:: self.group.causes.shape[1]], dict[int, list[tuple[Any, ...]]]()
        for (at, rank, number, chance), own, scores in zip(chosen, values, expected, strict=True):
            changes = {fitted.codebook.causes[j].name: float(own[j]) for j in np.flatnonzero(~np.isnan(own))}
            text, note = ", ".join(f"{name}={show(value)}" for name, value in changes.items()), ""
            if not number:
                note = "already there" if self.scored[at] else f"no score known, but likely there already {IF_ASSUMED}"
            if chance <= 0.5:
                note = f"no plan{' of the most helpful levers' * self.shortlists} reaches the goal"
                note += "; this is the closest" if number else ", or comes any closer"
            stated = chance if self.scored[at] and not number else min(chance, SUREST)
            row = int(self.group.people[at])
            rows.setdefault(row, []).append(
                (
                    changes,
                    row,
                    rank,
                    text,
                    self.costs[number],
                    stated if self.group.scenarios.count > 1 else None,
                    note,
                    *scores,
                )
            )
        return rows
