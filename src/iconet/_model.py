"""`iconet.fit`, `iconet.load`, and the model that they return."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from iconet import questions
from iconet._arguments import LEVEL, checked_level
from iconet._atomic import write_file
from iconet._errors import InputError
from iconet._recipe import Recipe
from iconet.checking import check
from iconet.fitting import Fitted, fit_survey, load_fitted, packed, save_fitted, unpacked
from iconet.presentation import PAGE_KINDS, describe_model, heatmaps, kind_of, progress_bar, save_chart, tell
from iconet.questions import Case, Change, ForEach, Values
from iconet.reading import Data, Survey, as_survey, like
from iconet.study import Cohort, Study, StudyLike, as_study, kept


def fit(
    data: Data,
    study: StudyLike | None = None,
    *,
    causes: Sequence[str] = (),
    adjust: Sequence[str] = (),
    outcomes: Sequence[str] = (),
    method: str = "factor",
    discover: bool = False,
    seed: int = 0,
    quiet: bool = False,
    **options: Any,
) -> "Model":
    """Fit a model to a survey.

    Give a `study`, or name the columns: `causes` can be changed, `adjust` are only adjusted for, and scales are then
    inferred. Unless `quiet`, tells on standard error who was fitted and which form the data supported.

    `method="paper"` is ICoNet as published. Its `options` are those of docs/paper.md, such as `epochs=`.
    `discover` first chooses each outcome's causes from a graph, and `Model.study` is then the study that it chose.
    """
    study, recipe = as_study(study, causes, adjust, outcomes), Recipe.of(options)
    survey = as_survey(data, study.id, study.columns())
    with progress_bar("Fitting", quiet) as progress:
        fitted, notes = fit_survey(survey, study, method, recipe, discover, seed, progress)
    if not quiet:
        tell(*notes, describe_model(fitted))
    return Model(fitted)


def load(path: str | os.PathLike[str]) -> "Model":
    """Open a model that `Model.save` wrote. No code in the file is run."""
    return Model(load_fitted(path))


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A fitted model. Each question takes people as any kind of data, and returns a table of that kind (else Polars).

    A change names causes: `set` puts everyone at a value, `shift` moves them and stops at the scale's end, and
    `at_most` and `at_least` move only those beyond a value. A value is a number, or an answer's words. It flows along
    the study's edges to the causes downstream, unless `propagate` is false. `level` is that of `low` and `high`.
    """

    fitted: Fitted

    @property
    def study(self) -> Study:
        return self.fitted.study

    @property
    def form(self) -> tuple[str, ...]:
        """The kinds of term that the data supported, simplest first."""
        return self.fitted.estimator.form

    def predict(self, data: Data, *, level: float = LEVEL) -> Any:
        """The mean outcomes of people with each person's causes. Their own outcomes are not needed."""
        return self._whole(data, ForEach.predicted(self.fitted, level))

    def factor(self, data: Data, *, level: float = LEVEL) -> Any:
        """Each person's factor, in standard deviations and as a percentile. Higher means a higher first outcome."""
        return self._whole(data, ForEach.factor(self.fitted, level))

    def what_if(
        self,
        data: Data,
        set: Values = None,
        shift: Values = None,
        *,
        at_most: Values = None,
        at_least: Values = None,
        propagate: bool = True,
        level: float = LEVEL,
    ) -> Any:
        """What each person would have scored after a change, with their factor and their own noise as they are."""
        change = Change.of(self.fitted.codebook, set, shift, at_most, at_least, propagate)
        return self._whole(data, ForEach.what_if(self.fitted, change, level))

    def twins(
        self,
        data: Data,
        set: Values = None,
        shift: Values = None,
        *,
        at_most: Values = None,
        at_least: Values = None,
        propagate: bool = True,
        level: float = LEVEL,
    ) -> Any:
        """Pairs of people who gave the same answers and would change differently, the most different first."""
        change = Change.of(self.fitted.codebook, set, shift, at_most, at_least, propagate)
        cohort = Cohort.each_of(self._survey(data), self.study, self.fitted.codebook)
        with progress_bar("Answering") as progress:
            return like(data, questions.twins(self.fitted, cohort, change, checked_level(level), progress))

    def effect(
        self,
        data: Data,
        set: Values = None,
        shift: Values = None,
        *,
        at_most: Values = None,
        at_least: Values = None,
        versus: Values = None,
        by: str | None = None,
        case: str | None = None,
        propagate: bool = True,
        level: float = LEVEL,
    ) -> Any:
        """The mean change over everyone: from how they are, or from having the causes set as in `versus`.

        `by` gives it for each value of a column, a cause or an outcome, or for bands of the "factor". A `case` such as
        "phq9>=10" adds its prevalence before and after.
        """
        codebook, level = self.fitted.codebook, checked_level(level)
        change = Change.of(codebook, set, shift, at_most, at_least, propagate)
        baseline = Change.of(codebook, versus, propagate=propagate)
        counted = None if case is None else Case.of(case, codebook)
        cohort = self._averaged(data, by)
        asked = None if by is None else questions.grouping(by, self.fitted, cohort)
        with progress_bar("Averaging") as progress:
            return like(data, questions.effect(self.fitted, cohort, change, baseline, asked, counted, level, progress))

    def population(
        self, data: Data, *, plot: str | os.PathLike[str] | None = None, propagate: bool = True, level: float = LEVEL
    ) -> Any:
        """Whose outcomes would fall and rise with each cause at its lowest and highest, or at each nominal level.

        `plot` also saves that as a heatmap, in a .png, .svg or .pdf file.
        """
        cohort = self._averaged(data)
        with progress_bar("Changing each cause") as progress:
            table = questions.population(self.fitted, cohort, propagate, checked_level(level), progress)
        if plot is not None:
            save_chart(heatmaps({"": table}), plot)
        return like(data, table)

    def recourse(self, data: Data, goal: str | Sequence[str], max_changes: int = 2, *, plans: int = 3) -> Any:
        """For each person, the cheapest `plans` that more likely than not reach a goal, with their expected outcomes.

        A goal reads "phq9<10" or "phq9 drops 5", and commas part several. Only causes that the study gives a `better`
        direction or a `target` range are moved.
        """
        return self._whole(data, ForEach.recourse(self.fitted, goal, max_changes, plans))

    def sensitivity(
        self,
        data: Data,
        set: Values = None,
        shift: Values = None,
        *,
        at_most: Values = None,
        at_least: Values = None,
        versus: Values = None,
        tie: float | None = None,
        level: float = LEVEL,
    ) -> Any:
        """How strongly the factor would have to be tied to a cause to explain its direct effect away.

        A tie is their correlation, given the other causes. `tie` also gives the effect if it were that strong. With no
        change, each cause goes up a step in turn.
        """
        codebook, cohort = self.fitted.codebook, self._averaged(data)
        change, baseline = Change.of(codebook, set, shift, at_most, at_least), Change.of(codebook, versus)
        with progress_bar("Trying ties") as progress:
            table = questions.sensitivity(self.fitted, cohort, change, baseline, tie, checked_level(level), progress)
        return like(data, table)

    def check(self, data: Data) -> Any:
        """Nine checks against the fitting data, each with a verdict. They refit the model on each half of it."""
        cohort = self._averaged(kept(self._survey(data), self.study))
        with progress_bar("Checking") as progress:
            return like(data, check(self.fitted, cohort, progress))

    def report(
        self,
        data: Data,
        path: str | os.PathLike[str],
        *,
        id: object = None,
        goal: str | None = None,
        charts: str | os.PathLike[str] | None = None,
        chart_format: str = "svg",
    ) -> None:
        """Write one HTML file on the fitting data, which holds no person's row. `charts` is a folder for its charts.

        With an `id` it is that person's sheet instead, with plans for the `goal`, or for the next milder band.
        """
        from iconet import pages

        kind_of(path, PAGE_KINDS)
        survey = self._survey(data)
        if id is not None:
            person = pages.Person.in_survey(self.fitted, survey, str(id))
            write_file(path, pages.sheet(self.fitted, person, goal))
            return
        if goal is not None:
            raise InputError("A goal is for one person's sheet. Give their id too.")
        cohort = self._averaged(kept(survey, self.study))
        with progress_bar("Reporting") as progress:
            pages.save_report(self.fitted, cohort, path, charts, chart_format, progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, which holds no person's row."""
        save_fitted(self.fitted, path)

    def __reduce__(self) -> tuple[Any, ...]:
        """A model travels to another process as its file, with nothing that JAX has placed on a device."""
        return _unpickled, (packed(self.fitted),)

    def __repr__(self) -> str:
        return describe_model(self.fitted)

    def _survey(self, data: Data, by: str | None = None) -> Survey:
        codebook = self.fitted.codebook
        columns = codebook.columns().union(codebook.sampling.columns(), self.study.keep, [by] if by else [])
        survey = as_survey(data, codebook.id, columns)
        if survey is not data:  # Whoever read it themselves has the notes.
            tell(*survey.notes)
        return survey

    def _whole(self, data: Data, question: ForEach) -> Any:
        survey = self._survey(data)
        with progress_bar(question.title) as progress:
            return like(data, pl.concat(question.parts(survey, progress)))

    def _averaged(self, data: Data, by: str | None = None) -> Cohort:
        return Cohort.averaged(self._survey(data, by), self.study, self.fitted.codebook, by)


def _unpickled(content: bytes) -> Model:
    return Model(unpacked(io.BytesIO(content), "The pickled model"))
