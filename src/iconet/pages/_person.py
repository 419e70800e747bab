"""What the sheet and the page say of one person."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import msgspec
import numpy as np

from iconet import questions
from iconet._arguments import LEVEL
from iconet._errors import InputError
from iconet._work import unwatched
from iconet.fitting import Fitted
from iconet.pages._course import Course, course
from iconet.pages._rendering import render
from iconet.questions import Change, Goal, usual_goal
from iconet.reading import Survey
from iconet.study import Answers, Coded, Variable, coded_visits, passing, read_visits, with_ids


@dataclass(frozen=True)
class Person:
    answers: Answers
    id: str | None = None

    @classmethod
    def in_survey(cls, fitted: Fitted, survey: Survey, id: str) -> Self:
        row = with_ids(survey, fitted.codebook.id_in(survey), [id])
        if fitted.waves:
            return cls(read_visits(fitted.codebook, row.holding(fitted.codebook.columns())), id)
        if row.size > 1 and (passes := passing(row, fitted.study)).any():
            row = row.only(passes)
        if row.size > 1:
            raise InputError(f"The id {id} has {row.size:,} rows in {survey.source}. Keep one of them.")
        return cls(Answers.read(fitted.codebook, row.holding(fitted.codebook.columns())), id)


def coded_person(fitted: Fitted, answers: Answers) -> Coded:
    """With waves, it has a row for each visit, earliest first."""
    if fitted.waves:
        return coded_visits(answers, fitted.codebook, fitted.waves.usual_gap)
    if answers.earlier or answers.time is not None:
        raise InputError("This model has one row for each person, so it takes no `time` and no `earlier` visits.")
    return answers.coded(fitted.codebook)


class Score(msgspec.Struct):
    outcome: str
    observed: float | None
    counterfactual: float | None
    change: float | None
    low: float | None
    high: float | None
    change_without_overlap: float | None
    band: str | None
    band_after: str | None
    note: str


class Outlook(msgspec.Struct):
    """A person's scores, as they are and after a change."""

    self_harm: Literal["raised", "not raised", "not asked"]
    answers: dict[str, float | None]  # each cause, on the model's scale
    changed: dict[str, float]
    downstream: dict[str, float]  # how far each cause that follows is expected to move
    scores: list[Score]
    course: Course | None = None


class Plan(msgspec.Struct):
    changes: dict[str, float]
    cost: float | None
    chance: float | None
    outcomes: dict[str, float | None]
    note: str
    chance_next: float | None = None
    chance_next_unchanged: float | None = None


class Ranked(msgspec.Struct):
    cause: str
    value: float
    change: float
    rank: int | None
    tied: bool


class Advice(msgspec.Struct):
    goal: str | None = None
    outcome: str | None = None  # that the priorities are about
    plans: list[Plan] = []
    priorities: list[Ranked] = []
    message: str | None = None  # why there are no plans
    remarks: list[str] = []  # on the first plan


def outlook(fitted: Fitted, coded: Coded, set: Mapping[str, Any]) -> Outlook:
    """A cause that is `set` to the person's own answer counts as left alone, and so may follow the others."""
    visits, coded = coded, coded.take(np.array([len(coded.ids) - 1]))
    codebook, own = fitted.codebook, coded.causes[0].tolist()
    steps = Change.of(codebook, {name: value for name, value in set.items() if value not in (None, "")}).steps
    change = Change(tuple(step for step in steps if step.value != own[step.position]))
    result = questions.what_if(fitted, coded, change, LEVEL, unwatched)
    # The page shows no confounded change, and so need not say why there is none.
    rows = result.without([each for each in result.all_remarks if each.kind == "confounding"]).table.to_dicts()
    scores = [
        Score(
            outcome=outcome.name,
            observed=row["observed"],
            counterfactual=row["counterfactual"],
            change=row["change"],
            low=row["low"],
            high=row["high"],
            change_without_overlap=row.get("change_without_overlap"),
            band=_band(outcome, row["observed"]),
            band_after=_band(outcome, row["counterfactual"]),
            note=row["note"],
        )
        for outcome, row in zip(codebook.outcomes, rows, strict=True)
    ]
    return Outlook(
        "not asked" if math.isnan(raised := coded.self_harm[0]) else "raised" if raised else "not raised",
        {cause.name: None if math.isnan(value) else value for cause, value in zip(codebook.causes, own, strict=True)},
        {step.cause.name: step.value for step in change.steps},
        {cause: rows[0][column] for cause, column in result.moved.items() if rows[0][column]},
        scores,
        course(fitted, visits, Change(steps)) if fitted.waves else None,
    )


def advice(fitted: Fitted, coded: Coded, goal: str | None) -> Advice:
    codebook = fitted.codebook
    if not (goal := (goal or "").strip() or usual_goal(codebook, questions.latest(coded).observed[0])):
        return Advice(message="No outcome has a `better` direction in the study, so name a goal.")
    asked = Goal.of(goal, codebook)
    k = asked.conditions[0].outcome
    try:
        result = questions.recourse(fitted, coded, asked, 2, 3, unwatched)
    except InputError as error:  # The study has no levers, or too many: the rest of the page still holds.
        return Advice(asked.text, message=str(error))
    names = [outcome.name for outcome in codebook.outcomes]
    changes = [{name: value for name, value in own.items() if value is not None} for own in result.details["changes"]]
    plans = [
        Plan(
            own,
            row["cost"],
            row["chance"],
            dict(zip(names, [*row.values()][-len(names) :], strict=True)),
            row["note"],
            row.get("chance_next"),
            row.get("chance_next_unchanged"),
        )
        for own, row in zip(changes, result.table.to_dicts(), strict=True)
    ]
    found = questions.priorities(fitted, coded, k) if codebook.outcomes[k].measure.better else []
    ranks = [each.rank for each in found]
    ranked = [
        Ranked(each.cause.name, each.value, each.change, each.rank, bool(each.rank) and ranks.count(each.rank) > 1)
        for each in found
    ]
    # The page says elsewhere what a chance assumes, and that a self-harm item is raised.
    remarks = [remark.text for remark in result.remarks(0) if remark.kind not in ("chance", "self-harm")]
    return Advice(asked.text, names[k], plans, ranked, remarks=remarks)


def sheet(fitted: Fitted, person: Person, goal: str | None) -> str:
    """With the person's scores under their first plan."""
    coded = coded_person(fitted, person.answers)
    advised = advice(fitted, coded, goal)
    first = outlook(fitted, coded, advised.plans[0].changes if advised.plans else {})
    return render("sheet.html", fitted=fitted, person=person, outlook=first, advice=advised)


def _band(outcome: Variable, score: float | None) -> str | None:
    return outcome.measure.bands_of(np.array([score], float))[0]
