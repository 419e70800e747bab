"""Abduction: from people's rows to scenarios of their latent states, a group at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._panel import History
from iconet._work import Progress, Result, on_all_cores
from iconet.fitting import Fitted
from iconet.model import Scenarios
from iconet.questions import _summaries
from iconet.questions._imputations import IMPUTATIONS, Imputations
from iconet.study import Coded

ROWS = 4096  # Worked on at once: enough to hide the cost of each call, and about a processor's cache of scenarios.


@dataclass(frozen=True)
class Group:
    """People who have the same number of imputations, with the scenarios behind each."""

    fitted: Fitted
    coded: Coded
    people: Ints  # where they lie in `coded`
    imputations: Imputations
    scenarios: Scenarios

    @classmethod
    def abduced(cls, fitted: Fitted, coded: Coded, people: Ints, imputations: Imputations) -> Self:
        outcomes = np.repeat(coded.modelled[people], imputations.count, 0)
        rows, history = imputations.rows, _history(coded, people.repeat(imputations.count))
        scenarios = (
            fitted.waves.abduce(rows, outcomes, history) if fitted.waves else fitted.estimator.abduce(rows, outcomes)
        )
        return cls(fitted, coded, people, imputations, scenarios)

    @classmethod
    def typical(cls, fitted: Fitted, coded: Coded, people: Ints, imputations: Imputations) -> Self:
        """They stand for anyone with the same causes and other rows. `coded` must hold no observed scores."""
        rows, history = imputations.rows, _history(coded, people.repeat(imputations.count))
        scenarios = fitted.waves.typical(rows, history) if fitted.waves else fitted.estimator.typical(rows)
        return cls(fitted, coded, people, imputations, scenarios)

    def take(self, at: Ints) -> Self:
        """These of its people, each as often as they are listed."""
        scenarios = self.scenarios.take(self.imputations.rows_of(at))
        return replace(self, people=self.people[at], imputations=self.imputations.take(at), scenarios=scenarios)

    @property
    def places(self) -> Ints:
        """Where its people lie among everyone asked about."""
        return self.coded.places[self.people]

    @property
    def history(self) -> History | None:
        """Of each of its rows, with waves."""
        return _history(self.coded, self.people.repeat(self.imputations.count))

    @cached_property
    def answers(self) -> Floats:
        """The causes as they were given, with their gaps: [person, cause]."""
        return self.coded.causes[self.people]

    @cached_property
    def weights(self) -> Floats:
        """[person, imputation]."""
        return self.imputations.weights(self.scenarios.log_evidence)

    def mean(self, values: Floats | Bools) -> Floats:
        """Each person's posterior mean: [person, n] from [person, imputation, n, scenario]."""
        return _summaries.mean(self.weights, values)


def _history(coded: Coded, rows: Ints) -> History | None:
    return coded.waves.history.take(rows) if coded.waves else None


def answerable(fitted: Fitted, coded: Coded, need_outcomes: bool = True) -> Bools:
    return fitted.estimator.can_answer(coded.causes, coded.modelled if need_outcomes else None)


def each_group(
    fitted: Fitted,
    coded: Coded,
    work: Callable[[Group], Result],
    progress: Progress,
    need_outcomes: bool = True,
    among: Bools | bool = True,
) -> Iterator[Result]:
    """What `work` makes of everyone who can be answered for. It runs on all cores."""
    asked, gaps = answerable(fitted, coded, need_outcomes) & among, np.isnan(coded.causes).any(1)
    tasks = [
        people[start : start + size]
        for people, size in ((np.flatnonzero(asked & ~gaps), ROWS), (np.flatnonzero(asked & gaps), ROWS // IMPUTATIONS))
        for start in range(0, len(people), size)
    ]

    def on(people: Ints) -> Result:
        imputations = Imputations.of(fitted, coded.causes[people], _history(coded, people))
        group = Group.abduced if need_outcomes else Group.typical
        return work(group(fitted, coded, people, imputations))

    for done, result in enumerate(on_all_cores(on, tasks), 1):
        yield result
        progress(done / len(tasks))


def groups(fitted: Fitted, coded: Coded, progress: Progress, need_outcomes: bool = True) -> Iterator[Group]:
    """The groups themselves, in order, for work that adds to one total."""
    return each_group(fitted, coded, lambda group: group, progress, need_outcomes)
