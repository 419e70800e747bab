"""The questions that are answered for each person, and so a part of a survey at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from iconet._arguments import checked_level
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions import _people, _recourse
from iconet.questions._change import Change
from iconet.questions._goal import Goal
from iconet.reading import Survey
from iconet.study import Cohort


@dataclass(frozen=True)
class ForEach:
    title: str  # of the work, for a progress bar
    fitted: Fitted
    answer: Callable[..., pl.DataFrame]
    arguments: tuple[Any, ...]  # that it takes between the people and the progress
    need_outcomes: bool = True

    @classmethod
    def predicted(cls, fitted: Fitted, level: float) -> Self:
        return cls("Predicting", fitted, _people.predict, (checked_level(level),), need_outcomes=False)

    @classmethod
    def factor(cls, fitted: Fitted, level: float) -> Self:
        return cls("Inferring", fitted, _people.factor, (checked_level(level),))

    @classmethod
    def what_if(cls, fitted: Fitted, change: Change, level: float) -> Self:
        return cls("Answering", fitted, _people.what_if, (change, checked_level(level)))

    @classmethod
    def recourse(cls, fitted: Fitted, goal: str | Sequence[str], changes: int, plans: int) -> Self:
        return cls("Searching", fitted, _recourse.recourse, (Goal.of(goal, fitted.codebook), changes, plans))

    def parts(self, survey: Survey, progress: Progress) -> Iterator[pl.DataFrame]:
        cohort = Cohort.each_of(survey, self.fitted.study, self.fitted.codebook, self.need_outcomes)
        return (self.answer(self.fitted, coded, *self.arguments, stage) for coded, stage in cohort.watched(progress))
