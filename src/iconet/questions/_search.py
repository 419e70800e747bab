"""The search for each person's cheapest plans that more likely than not reach a goal.

Plans are tried from the cheapest up, all of one cost together, and a person leaves the search once they have enough. So
the result is that of trying every plan, unless there are so many levers that each person's are shortlisted first.
"""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.questions._abduction import ROWS
from iconet.questions._figures import NOTICEABLE
from iconet.questions._goal import Goal
from iconet.questions._levers import Menu, Plans
from iconet.questions._prediction import Counterfactuals
from iconet.questions._support import unsupported

# Among more levers than the first, a person keeps the second's number that help most, and as many that help most for
# their cost. Or someone whom no plan helps enough would try tens of thousands.
ALL_LEVERS, SHORTLIST = 20, 6
LAST_STEP = 0.04  # What crossing into the goal counts for, in shares of a score's range: about one point of the PHQ-9.
LIKELY = 0.5  # A plan works if its chance is above this.
NO_CHANGE = 0  # The menu's first plan.
_PAIRS = 500_000  # Of a person and a plan, sifted at once.


class Choice(NamedTuple):
    person: int  # within the group
    rank: int
    plan: int  # on the menu
    chance: float


class _Tried(NamedTuple):
    """Pairs of a person and a plan."""

    person: Ints
    plan: Ints
    chance: Floats
    shortfall: Floats

    @property
    def nearness(self) -> Floats:
        """The shortfall alone would not do: a score of 10 has none from "under 10", and still misses."""
        return LAST_STEP * self.chance - self.shortfall


class Search:
    """For one group."""

    def __init__(self, people: Counterfactuals, goal: Goal, menu: Menu) -> None:
        group, outcomes = people.group, people.group.fitted.codebook.outcomes
        self.people, self.with_draws, self.goal, self.menu = people, people.with_parameter_draws(), goal, menu
        self.everyone = np.arange(len(group.people))
        self.observed = group.coded.observed[group.people]
        self.is_scored = ~np.isnan(self.observed[:, list(goal.outcomes)].sum(1))
        self.shortlists = len(menu.levers) > ALL_LEVERS and bool(menu.places[:, 1].any())
        # For each lever, where each number of steps leads: [person, steps]. NaN where it may not be taken.
        self.values = [lever.moved(group.answers[:, lever.position]) for lever in menu.levers]
        # Each outcome's change, times this, is 1 where it is noticeably worse. The goal's own outcomes do not count.
        worse = np.array([{"lower": 1, "higher": -1, None: 0}[outcome.measure.better] for outcome in outcomes])
        worse[list(goal.outcomes)] = 0
        self.harm = worse / (NOTICEABLE * np.array([outcome.span for outcome in outcomes]))

    def choices(self, wanted: int) -> list[Choice]:
        """Up to so many plans that work for each person, or else the one that comes closest."""
        unchanged = self._unchanged(self.with_draws)
        # A known score settles who is there already, whatever the model makes of it.
        seen = self.observed[:, None, :, None]
        chances = np.where(self.is_scored, self.goal.reached(seen, seen).ravel(), unchanged.chance)
        is_there = chances > LIKELY
        working = [[(NO_CHANGE, chance)] if chance > LIKELY else [] for chance in chances.tolist()]
        # The least of these is the closest: the likeliest, and then the one that falls least short.
        closest = [(-chance, short, NO_CHANGE) for chance, short in zip(chances, unchanged.shortfall, strict=True)]
        if self.shortlists:
            self._shortlist(self.everyone[~is_there])

        for _, equally_dear in groupby(range(1, len(self.menu.costs)), self.menu.costs.__getitem__):
            searching = np.flatnonzero(~is_there & (np.array([len(own) for own in working]) < wanted))
            if not len(searching):
                break
            tried = self._try(self.with_draws, *self._open(searching, np.array(list(equally_dear)), working))
            order = np.lexsort([tried.plan, tried.shortfall, -tried.chance, tried.person])
            is_their_best = np.diff(tried.person[order], prepend=-1) > 0
            for at in order[is_their_best | (tried.chance[order] > LIKELY)]:
                person, plan, chance, short = (part[at].item() for part in tried)
                closest[person] = min(closest[person], (-chance, short, plan))
                if chance > LIKELY:
                    working[person].append((plan, chance))

        choices = []
        for person, (own, (minus_chance, _, plan)) in enumerate(zip(working, closest, strict=True)):
            plans = own[:wanted] or [(plan, float(-minus_chance))]
            choices += [Choice(person, rank, *each) for rank, each in enumerate(plans, 1)]
        return choices

    def new_values(self, person: Ints, plan: Ints) -> Floats:
        """[pair, cause], with NaN for a cause that the plan leaves alone."""
        values = np.full((len(person), len(self.people.group.fitted.codebook.causes)), np.nan)
        for lever, reached, steps in zip(self.menu.levers, self.values, self.menu.steps[plan].T, strict=True):
            moves = steps > 0
            values[moves, lever.position] = reached[person[moves], steps[moves] - 1]
        return values

    def expected_scores(self, person: Ints, plan: Ints) -> Floats:
        """[pair, outcome]."""
        taken = self.people.take(person)
        return taken.group.mean(taken.scores + taken.under(self._plans(person, plan)))

    def _plans(self, person: Ints, plan: Ints) -> Plans:
        return Plans(np.repeat(self.new_values(person, plan), self.people.group.imputations.count, 0))

    def _unchanged(self, people: Counterfactuals) -> _Tried:
        return self._try(people, self.everyone, np.full_like(self.everyone, NO_CHANGE))

    def _shortlist(self, people: Ints) -> None:
        """Close the levers that do least for each of these people on their own."""
        singles = np.flatnonzero(np.count_nonzero(self.menu.steps, axis=1) == 1)
        # Without the parameter draws, which take most of a try's time and hardly change the order.
        tried = self._try(self.people, *self._open(people, singles, [[] for _ in self.everyone]))
        gain = tried.nearness - self._unchanged(self.people).nearness[tried.person]
        kept = np.zeros((len(self.everyone), len(self.menu.levers)), bool)
        for merit in (gain, gain / self.menu.costs[tried.plan]):
            best = np.full(kept.shape, -np.inf)
            np.maximum.at(best, (tried.person, self.menu.steps[tried.plan].argmax(1)), merit)
            np.put_along_axis(kept, np.argsort(-best, kind="stable")[:, :SHORTLIST], True, 1)
        for values, is_kept in zip(self.values, kept.T, strict=True):
            values[~is_kept] = np.nan

    def _open(self, people: Ints, plans: Ints, working: list[list[tuple[int, float]]]) -> tuple[Ints, Ints]:
        """Pairs of a person and a plan that they can take, less those that only add to a plan that already works."""
        pairs, steps = [], self.menu.steps
        for some in np.array_split(people, 1 + len(people) * len(plans) // _PAIRS):
            # [person, place among all the levers' steps]. Anyone can take place 0, which is no step.
            able = np.hstack([np.ones((len(some), 1), bool), *(~np.isnan(values[some]) for values in self.values)])
            row, column = np.nonzero(np.logical_and.reduce([able[:, place] for place in self.menu.places[plans].T]))
            person, plan, is_new = some[row], plans[column], np.ones(len(row), bool)
            for nth in range(max((len(working[each]) for each in some), default=0)):
                works = np.array([working[each][nth][0] if nth < len(working[each]) else NO_CHANGE for each in some])
                is_new &= (works[row] == NO_CHANGE) | (steps[plan] < steps[works[row]]).any(1)
            pairs.append([person[is_new], plan[is_new]])
        person, plan = np.hstack(pairs)
        return person, plan

    def _try(self, people: Counterfactuals, person: Ints, plan: Ints) -> _Tried:
        """Leaves out a plan that leads to a row unlike anyone's, or that makes another outcome worse."""
        is_sound, (chance, shortfall) = np.empty(len(person), bool), np.empty((2, len(person)))
        size = ROWS // people.group.imputations.count
        for at in (slice(start, start + size) for start in range(0, len(person), size)):
            taken = people.take(person[at])
            group, after = taken.group, taken.edges.after(self._plans(person[at], plan[at]))
            changes = taken.changes(after).total
            is_harmless = (group.mean(changes) * self.harm < 1).all(1)
            is_sound[at] = is_harmless & ~unsupported(group, after, unless_before=True)
            # Rounded, so that plans that tie are ordered by the menu and not by their last digits.
            scores = taken.scores + changes
            chance[at] = group.mean(self.goal.reached(taken.scores, scores))[:, 0].round(9)
            shortfall[at] = group.mean(self.goal.shortfall(taken.scores, scores))[:, 0].round(9)
        kept = is_sound | (plan == NO_CHANGE)
        return _Tried(person[kept], plan[kept], chance[kept], shortfall[kept])
