"""Pearl's three steps for a group of people: abduction once, then any number of actions and predictions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from iconet._arrays import Bools, Floats, Ints
from iconet._work import Progress, Result, on_all_cores
from iconet.fitting import Fitted
from iconet.model import Causes, Child, Scenarios
from iconet.questions._change import Change
from iconet.questions._levers import Plans
from iconet.study import Coded

FILLS = 16  # Ways to complete a person's missing causes. Each is weighed by how well it explains their outcomes.
ROWS = 4096  # Worked on at once: enough to hide the cost of each call, and about a processor's cache of scenarios.


class Action(NamedTuple):
    """What a change does to a group."""

    after: Causes
    moved: Floats  # [person, fill, outcome, scenario]: the change in each score
    means: dict[str, Floats]  # [person, outcome]: each person's mean of each of the `figures`


@dataclass(frozen=True)
class Group:
    """People with the same number of fills: one if their causes are complete."""

    fitted: Fitted
    coded: Coded
    people: Ints
    causes: Floats  # [person, fill, cause]
    scenarios: Scenarios
    parameter_draws: bool = False
    _noises: dict[int, tuple[Scenarios, Floats]] = field(default_factory=dict)  # of the causes downstream, once needed

    @classmethod
    def of(cls, fitted: Fitted, coded: Coded, people: Ints, causes: Floats, by_outcomes: bool = True) -> Self:
        """Abduction. Unless `by_outcomes`, these stand for anyone with the same causes."""
        rows, modelled = _rows(causes), np.repeat(coded.modelled[people], causes.shape[1], 0)
        scenarios = fitted.estimator.abduce(rows, modelled) if by_outcomes else fitted.estimator.typical(rows)
        return cls(fitted, coded, people, causes, scenarios)

    def doubted(self) -> Self:
        scenarios = self.fitted.estimator.with_parameter_draws(self.scenarios, _rows(self.causes))
        doubted = replace(self, scenarios=scenarios, parameter_draws=True, _noises={})
        vars(doubted)["_factual"] = self._factual  # A draw of the weights moves nothing until the causes do.
        return doubted

    def take(self, at: Ints) -> Self:
        """These of its people, each as often as they are listed, with nothing worked out again."""
        rows = (at[:, None] * self.causes.shape[1] + np.arange(self.causes.shape[1])).ravel()
        noises = {child.position: self._noise(child) for child in self.fitted.children}
        taken = replace(
            self,
            people=self.people[at],
            causes=self.causes[at],
            scenarios=self.scenarios.take(rows),
            _noises={j: (noise.take(rows), factual[rows]) for j, (noise, factual) in noises.items()},
        )
        vars(taken)["_factual"] = self._factual[at]
        return taken

    @property
    def places(self) -> Ints:
        """Where its people lie among everyone asked about."""
        return self.coded.start + self.people

    def mean(self, values: Floats | Bools) -> Floats:
        """Each person's mean over their fills and scenarios: [person, n] from [person, fill, n, scenario]."""
        weighed = values.mean(-1) * self.weights[..., None]
        return np.ascontiguousarray(weighed.swapaxes(1, 2)).sum(-1)

    @cached_property
    def answers(self) -> Floats:
        """The causes as they were given, with their gaps: [person, cause]."""
        return self.coded.causes[self.people]

    @cached_property
    def weights(self) -> Floats:
        """[person, fill]."""
        return softmax(self.scenarios.log_evidence.reshape(self.causes.shape[:2]).astype(float), 1)

    @cached_property
    def scores(self) -> Floats:
        """The observed score, or what it is in each scenario where it is missing: [person, fill, outcome, scenario].

        A method that does not give scores back starts from its own.
        """
        if not self.fitted.estimator.reproduces_scores:
            return self._factual
        observed = self.coded.observed[self.people, None, :, None]
        return (
            np.where(np.isnan(observed), self._whole(self._factual), observed) if np.isnan(observed).any() else observed
        )

    def act(self, change: Change, scenarios: Scenarios | None = None) -> Action:
        """Other `scenarios` may stand in after the change."""
        after, causes = self.after(change), self.fitted.codebook.causes
        moved, arithmetic = self.moved(after, scenarios)
        total, arithmetic = self.mean(moved), self.mean(arithmetic)
        means = {"change": total, "change_arithmetic": arithmetic, "change_modelled": total - arithmetic}
        if scenarios is None and (rest := self._without_overlap):
            means["change_without_overlap"] = np.where(
                self.fitted.codebook.overlaps, rest.mean(rest.moved(after)[0]), np.nan
            )
        for j in after.drawn:
            shift = self.mean(self._by_person(self._shift(after, j)[:, None]))
            means[f"moved_{causes[j].name}"] = np.broadcast_to(shift, total.shape)
        return Action(after, moved, means)

    def after(self, change: Change | Plans) -> Causes:
        before = _rows(self.causes)
        after = Causes(change.apply(before), {})
        for child in change.followers(self.fitted.children):
            j, moving = child.position, after._replace(sure=after.sure.copy())
            moving.sure[:, j] = before[:, j]  # A cap applies to where the cause would have gone.
            followed = child.follow(*self._noise(child), moving, self.fitted.codebook.causes[j].scale)
            after.drawn[j] = change.of_cause(j, followed)
        return after

    def moved(self, after: Causes, scenarios: Scenarios | None = None) -> tuple[Floats, Floats]:
        """The change in each score, and the part of it that is arithmetic: [person, fill, outcome, scenario]."""
        # Against the model's own factual scores, so that no change gives exactly 0, however unlikely the person is.
        moved = self._by_person(self._outcomes(after, scenarios))
        moved -= self._factual
        arithmetic = np.zeros(moved.shape if self.coded.part_counts else (*moved.shape[:3], 1))
        for (j, k), counts in self.coded.part_counts.items():
            arithmetic[:, :, k] += counts[self.people, None, None] * self._by_person(self._shift(after, j))
        if self.coded.part_counts:
            moved = moved * self.coded.rest_counts[self.people, None, :, None] + arithmetic
        return np.minimum(np.maximum(moved, self._room[0], out=moved), self._room[1], out=moved), arithmetic

    def strange(self, after: Causes, unless_before: bool = False) -> Bools:
        """Whose causes likely end up further from the middle than the fitted people's, [person, 1].

        `unless_before` lets someone who is out there already move, as long as it is not further out.
        """
        causes, model = after.sure.copy(), self.fitted.cause_model
        for j, drawn in after.drawn.items():
            causes[:, j] = drawn.mean(1)
        far = np.maximum(model.far, model.strangeness(_rows(self.causes)) + 1e-6) if unless_before else model.far
        return self.mean(self._by_person(model.strangeness(causes) > far)[..., None, None]) > 0.5

    def _outcomes(self, after: Causes, scenarios: Scenarios | None) -> Floats:
        """[row, outcome, scenario]. Rows that no change reaches are not worked out again."""
        if scenarios or after.drawn or (moves := (after.sure != _rows(self.causes)).any(1)).mean() > 0.9:
            return after.outcomes(self.fitted.estimator, scenarios or self.scenarios)
        outcomes, rows = self._factual.reshape(len(moves), *self._factual.shape[2:]).copy(), np.flatnonzero(moves)
        if len(rows):
            outcomes[rows] = self.fitted.estimator.outcomes(self.scenarios.take(rows), after.sure[rows])
        return outcomes

    def _noise(self, child: Child) -> tuple[Scenarios, Floats]:
        if child.position not in self._noises:
            self._noises[child.position] = child.abduce(_rows(self.causes), self.parameter_draws)
        return self._noises[child.position]

    def _shift(self, after: Causes, cause: int) -> Floats:
        """[row, scenario or 1]."""
        return after.drawn.get(cause, after.sure[:, [cause]]) - _rows(self.causes)[:, [cause]]

    @cached_property
    def _without_overlap(self) -> "Group | None":
        fitted, coded = self.fitted.without_overlap, self.coded.without_overlap
        return Group.of(fitted, coded, self.people, self.causes) if fitted and coded else None

    @cached_property
    def _factual(self) -> Floats:
        return self._by_person(self.fitted.estimator.outcomes(self.scenarios, _rows(self.causes)))

    @cached_property
    def _room(self) -> tuple[Floats, Floats]:
        """How far each score can fall and rise. One already past an inferred end goes no further."""
        low, high = self.fitted.codebook.ends[..., None]
        return np.minimum(low - self.scores, 0), np.maximum(high - self.scores, 0)

    def _by_person(self, rows: Any) -> Floats:
        return rows.reshape(*self.causes.shape[:2], *rows.shape[1:])

    def _whole(self, modelled: Floats) -> Floats:
        """Scores from what the method models, with the arithmetic parts put back."""
        codebook, whole = self.fitted.codebook, modelled.copy()
        for k, outcome in enumerate(codebook.outcomes):
            if split := codebook.splits.get(outcome.name):
                parts = (
                    split.slopes[x.name] * self.causes[..., j]
                    for j, x in enumerate(codebook.causes)
                    if x.name in split.slopes
                )
                whole[:, :, k] += np.asarray(split.constant + sum(parts))[..., None]
        return whole.clip(*codebook.ends[..., None])


def answerable(fitted: Fitted, coded: Coded, need_outcomes: bool = True) -> Bools:
    return fitted.estimator.can_answer(coded.causes, coded.modelled if need_outcomes else None)


def each_group(
    fitted: Fitted, coded: Coded, work: Callable[[Group], Result], progress: Progress, need_outcomes: bool = True
) -> Iterator[Result]:
    """What `work` makes of everyone who can be answered for. It runs on all cores."""
    known = answerable(fitted, coded, need_outcomes)
    gaps = np.isnan(coded.causes).any(1) & known
    tasks = [
        (people[start : start + ROWS // fills], fills)
        for people, fills in ((np.flatnonzero(known & ~gaps), 1), (np.flatnonzero(gaps), FILLS))
        for start in range(0, len(people), ROWS // fills)
    ]

    def on(task: tuple[Ints, int]) -> Result:
        people, fills = task
        causes = fitted.cause_model.fill(coded.causes[people], fills) if fills > 1 else coded.causes[people, None]
        return work(Group.of(fitted, coded, people, causes, need_outcomes))

    for done, result in enumerate(on_all_cores(on, tasks), 1):
        yield result
        progress(done / len(tasks))


def groups(fitted: Fitted, coded: Coded, progress: Progress, need_outcomes: bool = True) -> Iterator[Group]:
    """The groups themselves, in order, for work that adds to one total."""
    return each_group(fitted, coded, lambda group: group, progress, need_outcomes)


def _rows(causes: Floats) -> Floats:
    return causes.reshape(-1, causes.shape[-1])
