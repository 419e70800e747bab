"""`iconet.fit`, `iconet.load`, and the model that they return."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import polars as pl

from iconet import questions
from iconet._arguments import LEVEL, checked_level
from iconet._atomic import write_file
from iconet._errors import InputError
from iconet._recipe import Recipe
from iconet._work import Progress
from iconet.checking import backtest, check
from iconet.fitting import Fitted, fit_survey, load_fitted, packed, save_fitted, unpacked
from iconet.presentation import PAGE_KINDS, describe_model, heatmaps, kind_of, progress_bar, save_chart, tell
from iconet.questions import By, Cases, Change, Cuts, Goal, Result, Values
from iconet.reading import Data, Survey, as_survey, like
from iconet.study import Coded, Cohort, Study, StudyLike, arranged, as_study, kept, with_ids, with_waves

if TYPE_CHECKING:
    from iconet.serving import Server


def fit(
    data: Data,
    study: StudyLike | None = None,
    *,
    causes: Sequence[str] = (),
    adjust: Sequence[str] = (),
    outcomes: Sequence[str] = (),
    id: str | None = None,
    time: str | Sequence[str] | None = None,
    method: str = "factor",
    discover: bool = False,
    seed: int = 0,
    quiet: bool = False,
    progress: bool | None = None,
    **options: Any,
) -> "Model":
    """Fit a model to a survey.

    Give a `study`, or name the columns: `causes` can be changed, `adjust` are only adjusted for, and scales are then
    inferred. Unless `quiet`, tells on standard error who was fitted and which form the data supported. A terminal
    shows a progress bar on the same terms, unless `progress` says otherwise.

    With `id` and `time`, here or in the study, a person has a row for each time at which they were asked.

    `method="paper"` is ICoNet as published. Its `options` are those of docs/paper.md, such as `epochs=`.
    `discover` first chooses each outcome's causes from a graph, and `Model.study` is then the study that it chose.
    """
    study, recipe = with_waves(as_study(study, causes, adjust, outcomes), id, time), Recipe.of(options)
    survey = as_survey(data, study.id, study.columns())
    with progress_bar("Fitting", quiet if progress is None else not progress) as advance:
        fitted, notes = fit_survey(survey, study, method, recipe, discover, seed, advance)
    if not quiet:
        tell(*notes, describe_model(fitted))
    return Model(fitted, notes)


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
    #: What fitting left out or decided, in sentences. A model file does not keep them.
    notes: tuple[str, ...] = ()
    _is_detailed: bool = field(default=False, kw_only=True)

    @property
    def study(self) -> Study:
        """The study that was fitted.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> list(model.study.outcomes)
        ['depression', 'anxiety']
        """
        return self.fitted.study

    @property
    def id_column(self) -> str | None:
        """The column that tells people apart, if the fitting data had one.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> model.id_column
        'id'
        """
        return self.fitted.codebook.id

    @property
    def why_no_intervals(self) -> str | None:
        """A sentence, if `low` and `high` will be empty.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> model.why_no_intervals is None
        True
        """
        estimator = self.fitted.estimator
        return f"{estimator.title.capitalize()} has no intervals." if estimator.scenario_count == 1 else None

    @property
    def detailed(self) -> "Model":
        """The same model, whose questions return a `Result`: the table, with its remarks as data.

        A question about each person returns an iterator of them, one for each part of the survey, so that millions of
        answers need not be in memory at once.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> (result,) = model.detailed.what_if(people.head(1).with_columns(lonely=None), set={"poor_sleep": 0})
        >>> result.remarks(0)[0]
        Remark(kind='answers', text='lonely missing: filled from the other answers')
        >>> result.asked.held_fixed
        ('lonely',)
        """
        return replace(self, _is_detailed=True)

    @property
    def form(self) -> tuple[str, ...]:
        """The kinds of term that the data supported, simplest first.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> model.form[0]
        'straight-line effects'
        """
        return self.fitted.estimator.form

    def predict(self, data: Data, *, level: float = LEVEL) -> Any:
        """The mean outcomes of people with each person's causes. Their own outcomes are not needed.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> model.predict(people.drop("depression", "anxiety")).columns
        ['id', 'outcome', 'predicted', 'low', 'high', 'note']
        """
        level = checked_level(level)
        return self._for_each(
            data, "Predicting", lambda coded, stage: questions.predict(self.fitted, coded, level, stage), False
        )

    def factor(self, data: Data, *, level: float = LEVEL) -> Any:
        """Each person's factor, in standard deviations and as a percentile. Higher means a higher first outcome.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> found = model.factor(people)
        >>> found.columns
        ['id', 'factor', 'percentile', 'low', 'high', 'note']
        >>> round(found["percentile"].mean(), -1)
        50.0
        """
        level = checked_level(level)
        return self._for_each(
            data, "Inferring", lambda coded, stage: questions.factor(self.fitted, coded, level, stage)
        )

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
        """What each person would have scored after a change, with their factor and their own noise as they are.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> answers = model.what_if(people.filter(poor_sleep=4), shift={"poor_sleep": -1})
        >>> answers.columns[:7]
        ['id', 'outcome', 'observed', 'counterfactual', 'change', 'low', 'high']
        >>> round(answers.filter(outcome="depression")["change"].median())
        -2
        """
        change = Change.of(self.fitted.codebook, set, shift, at_most, at_least, propagate, by_row=True)
        level = checked_level(level)
        cohort = self._each_of(data)
        change.require_rows(cohort.survey.size)
        return self._in_parts(
            data, cohort, "Answering", lambda coded, stage: questions.what_if(self.fitted, coded, change, level, stage)
        )

    def forecast(
        self,
        data: Data,
        set: Values = None,
        shift: Values = None,
        *,
        at_most: Values = None,
        at_least: Values = None,
        at: float | None = None,
        propagate: bool = True,
        level: float = LEVEL,
    ) -> Any:
        """With waves, each person's next scores: with their causes as last given, and after a change.

        `at` is how far ahead, in the units of `time`; by default it is the median gap. A list of values has one for
        each person, as they first appear, or one for each row, of which their latest counts.

        >>> import iconet
        >>> model, visits = iconet.example(waves=True)
        >>> ahead = model.forecast(visits, shift={"poor_sleep": -1})
        >>> ahead.columns
        ['id', 'outcome', 'last', 'expected', 'expected_unchanged', 'change', 'low', 'high', 'note']
        >>> round(ahead.filter(outcome="depression")["change"].mean())
        -1
        """
        ahead, level, cohort = questions.time_ahead(self.fitted, at), checked_level(level), self._each_of(data)
        change = questions.for_each_row(
            Change.of(self.fitted.codebook, set, shift, at_most, at_least, propagate, by_row=True), cohort
        )
        return self._in_parts(
            data,
            cohort,
            "Forecasting",
            lambda coded, stage: questions.forecast(self.fitted, coded, change, ahead, level, stage),
        )

    def backtest(self, data: Data, *, level: float = LEVEL) -> Any:
        """With waves, how stated changes and forecasts fared against what happened next, in people not fitted.

        It refits the model on each half of the people, and a one-wave model beside it.

        >>> import iconet
        >>> model, visits = iconet.example(waves=True)
        >>> tested = model.backtest(visits).filter(outcome="depression")
        >>> tested["method"].to_list(), tested["skill"].arg_max()
        (['waves', 'one wave', 'no change'], 0)
        """
        questions.model_of_waves(self.fitted, "backtest")
        level, cohort = checked_level(level), self._averaged(kept(self._survey(data), self.study))
        with progress_bar("Backtesting") as progress:
            return self._returned(data, backtest(self.fitted, cohort, level, progress))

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
        """Pairs of people who gave the same answers and would change differently, the most different first.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> pair = model.twins(people, set={"poor_sleep": 0}).filter(pair=1, outcome="depression")
        >>> pair["id"].n_unique(), pair["answers"].n_unique(), pair["change"].n_unique()
        (2, 1, 2)
        """
        change = Change.of(self.fitted.codebook, set, shift, at_most, at_least, propagate)
        cohort = Cohort.each_of(self._survey(data), self.study, self.fitted.codebook)
        with progress_bar("Answering") as progress:
            return self._returned(data, questions.twins(self.fitted, cohort, change, checked_level(level), progress))

    def effect(
        self,
        data: Data,
        set: Values = None,
        shift: Values = None,
        *,
        at_most: Values = None,
        at_least: Values = None,
        versus: Values = None,
        by: str | Sequence[str] | None = None,
        cuts: Cuts = None,
        case: str | None = None,
        baseline: str | None = None,
        propagate: bool = True,
        level: float = LEVEL,
    ) -> Any:
        """The mean change over everyone: from how they are, or from having the causes set as in `versus`.

        `by` gives it in groups: of one column or several, which `cuts` may band; of the "factor"; or of the predicted
        "benefit". A `case` such as "phq9>=10" adds its prevalence before and after. One such as "phq9 drops 50%" counts
        from the column `baseline`.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> effect = model.effect(people, set={"poor_sleep": 3}, versus={"poor_sleep": 2})
        >>> effect["outcome"].to_list(), effect["mean_change"].round().to_list()
        (['depression', 'anxiety'], [2.0, 1.0])
        """
        codebook, level = self.fitted.codebook, checked_level(level)
        change = Change.of(codebook, set, shift, at_most, at_least, propagate, by_row=True)
        other, grouping = Change.of(codebook, versus, propagate=propagate, by_row=True), By.of(by, cuts)
        cohort = self._averaged(data, grouping.names, [baseline] if baseline else [])
        change, other = change.among(cohort.passes), other.among(cohort.passes)
        cases = Cases.of(case, baseline, cohort)
        with progress_bar("Averaging") as progress:
            result = questions.effect(self.fitted, cohort, change, other, grouping, cases, level, progress)
        return self._returned(data, result)

    def mediation(
        self,
        data: Data,
        set: Values = None,
        shift: Values = None,
        *,
        at_most: Values = None,
        at_least: Values = None,
        versus: Values = None,
        through: str | Sequence[str] | None = None,
        level: float = LEVEL,
    ) -> Any:
        """The mean effect of a change, split into the part that passes `through` other causes and the direct rest.

        By default the mediators are the causes that the study's edges lead to.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> parts = model.mediation(people, shift={"poor_sleep": -1}, through="lonely").filter(outcome="depression")
        >>> parts["part"].to_list()
        ['total', 'direct', 'indirect', 'share']
        >>> round(parts["mean_change"][1] + parts["mean_change"][2] - parts["mean_change"][0], 9) == 0
        True
        """
        codebook, level, cohort = self.fitted.codebook, checked_level(level), self._averaged(data)
        change, other = Change.of(codebook, set, shift, at_most, at_least), Change.of(codebook, versus)
        with progress_bar("Averaging") as progress:
            result = questions.mediation(self.fitted, cohort, change, other, through, level, progress)
        return self._returned(data, result)

    def population(
        self, data: Data, *, plot: str | os.PathLike[str] | None = None, propagate: bool = True, level: float = LEVEL
    ) -> Any:
        """Whose outcomes would fall and rise with each cause at its lowest and highest, or at each nominal level.

        `plot` also saves that as a heatmap, in a .png, .svg or .pdf file.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> model.population(people).filter(outcome="depression").select("cause", "value").rows()
        [('poor_sleep', 0), ('poor_sleep', 4), ('lonely', 0), ('lonely', 4)]
        """
        cohort = self._averaged(data)
        with progress_bar("Changing each cause") as progress:
            result = questions.population(self.fitted, cohort, propagate, checked_level(level), progress)
        if plot is not None:
            save_chart(heatmaps({"": result.table}), plot)
        return self._returned(data, result)

    def recourse(self, data: Data, goal: str | Sequence[str], max_changes: int = 2, *, plans: int = 3) -> Any:
        """For each person, the cheapest `plans` that more likely than not reach a goal, with their expected outcomes.

        A goal reads "phq9<10" or "phq9 drops 5", and commas part several. Only causes that the study gives a `better`
        direction or a `target` range are moved.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> person = people.filter(depression=10, poor_sleep=3, lonely=0).head(1)
        >>> model.recourse(person, "depression<10").select("rank", "plan", "cost").rows()
        [(1, 'poor_sleep=2', 1.0)]
        """
        asked = Goal.of(goal, self.fitted.codebook)
        return self._for_each(
            data,
            "Searching",
            lambda coded, stage: questions.recourse(self.fitted, coded, asked, max_changes, plans, stage),
        )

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

        >>> import iconet
        >>> model, people = iconet.example()
        >>> row = model.sensitivity(people, shift={"poor_sleep": 1}, tie=0.3).row(0, named=True)
        >>> row["tied_change"] < row["mean_change"], row["tie_to_explain_away"] > 0.3
        (True, True)
        """
        codebook, cohort = self.fitted.codebook, self._averaged(data)
        change, baseline = Change.of(codebook, set, shift, at_most, at_least), Change.of(codebook, versus)
        with progress_bar("Trying ties") as progress:
            result = questions.sensitivity(self.fitted, cohort, change, baseline, tie, checked_level(level), progress)
        return self._returned(data, result)

    def check(self, data: Data) -> Any:
        """Nine checks against the fitting data, each with a verdict. They refit the model on each half of it.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> model.check(people).select("check", "verdict").row(0)
        ('held-out fit', 'pass')
        """
        cohort = self._averaged(kept(self._survey(data), self.study))
        with progress_bar("Checking") as progress:
            return self._returned(data, Result.without_remarks(check(self.fitted, cohort, progress)))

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

        >>> import iconet
        >>> model, people = iconet.example()
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.report(people, f"{folder}/sheet.html", id="P7", goal="depression<10")
        ...     "Person P7" in pathlib.Path(folder, "sheet.html").read_text("utf-8")
        True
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
        kept(survey, self.study)  # It refuses a table that is not the fitting data.
        cohort = self._averaged(survey)
        with progress_bar("Reporting") as progress:
            pages.save_report(self.fitted, cohort, path, charts, chart_format, progress)

    def server(self, data: Data = None, *, port: int = 0) -> "Server":
        """The page and its API, for this computer only. It has an `address`, and `run()` serves it until `stop()`.

        People can be picked from the `data`. By default it takes any free port.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> import threading
        >>> server = model.server(people)
        >>> threading.Thread(target=server.run).start()
        >>> server.address.startswith("http://127.0.0.1:")
        True
        >>> server.stop()
        """
        from iconet.serving import Server

        return Server(self.fitted, None if data is None else self._survey(data), port)

    def pick(self, data: Data, ids: Sequence[object] | str) -> Survey:
        """The rows of the people with these ids, to put a question about. An id that nobody has is an error.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> model.factor(model.pick(people, ["P7", "P9"]))["id"].to_list()
        ['P7', 'P9']
        """
        survey, wanted = self._survey(data), [ids] if isinstance(ids, str) else [str(each) for each in ids]
        return with_ids(survey, self.fitted.codebook.id_in(survey), wanted)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, which holds no person's row.

        >>> import iconet
        >>> model, people = iconet.example()
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/sleep.iconet")
        ...     iconet.load(f"{folder}/sleep.iconet").study == model.study
        True
        """
        save_fitted(self.fitted, path)

    def __reduce__(self) -> tuple[Any, ...]:
        """A model travels to another process as its file."""
        return _unpickled, (packed(self.fitted), self._is_detailed)

    def __repr__(self) -> str:
        return describe_model(self.fitted)

    def _survey(self, data: Data, named: Sequence[str] = ()) -> Survey:
        codebook = self.fitted.codebook
        columns = codebook.columns().union(codebook.sampling.columns(), self.study.keep, named)
        survey = arranged(as_survey(data, codebook.id, columns), self.study, codebook.id)
        if not isinstance(data, Survey):  # Whoever read it themselves has the notes.
            tell(*survey.notes)
        return survey

    def _returned(self, data: Data, result: Result) -> Any:
        return result if self._is_detailed else like(data, result.table)

    def _for_each(
        self, data: Data, title: str, answer: Callable[[Coded, Progress], Result], need_outcomes: bool = True
    ) -> Any:
        return self._in_parts(data, self._each_of(data, need_outcomes), title, answer)

    def _each_of(self, data: Data, need_outcomes: bool = True) -> Cohort:
        return Cohort.each_of(self._survey(data), self.study, self.fitted.codebook, need_outcomes)

    def _in_parts(self, data: Data, cohort: Cohort, title: str, answer: Callable[[Coded, Progress], Result]) -> Any:
        """A question about each person, put to a part of the survey at a time."""

        def parts() -> Iterator[Result]:
            with progress_bar(title) as progress:
                results = (answer(coded, stage) for coded, stage in cohort.watched(progress))
                yield from [Result.in_order(list(results))] if cohort.interleaves else results

        return parts() if self._is_detailed else like(data, pl.concat(part.table for part in parts()))

    def _averaged(self, data: Data, by: Sequence[str] = (), others: Sequence[str] = ()) -> Cohort:
        return Cohort.averaged(self._survey(data, [*by, *others]), self.study, self.fitted.codebook, by)


def _unpickled(content: bytes, is_detailed: bool = False) -> Model:
    return Model(unpacked(io.BytesIO(content), "The pickled model"), _is_detailed=is_detailed)
