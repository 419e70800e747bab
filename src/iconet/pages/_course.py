"""With waves, a person's scores over time and their forecast, as the page and the sheet draw them."""

import math

import msgspec

from iconet import questions
from iconet._arguments import LEVEL
from iconet._work import unwatched
from iconet.fitting import Fitted
from iconet.questions import Change
from iconet.study import Coded


class Ahead(msgspec.Struct):
    expected: float
    low: float
    high: float


class Series(msgspec.Struct):
    outcome: str
    scores: list[float | None]  # at each visit
    unchanged: Ahead
    changed: Ahead | None


class Course(msgspec.Struct):
    visits: list[str]  # their times, earliest first
    places: list[float]  # where each lies, from 0 for the first to 1 for the next
    series: list[Series]


def course(fitted: Fitted, coded: Coded, change: Change) -> Course:
    """`coded` holds one person's visits, earliest first. A cause that is set as it was last given is left alone."""
    assert coded.waves
    time, ahead = coded.waves.time, questions.time_ahead(fitted, None)
    last = coded.panel.last_given(coded.waves.next_causes)[0]
    change = Change(tuple(step for step in change.steps if step.value != last[step.position]))
    unchanged, changed = (
        [
            Ahead(*row)
            for row in questions.forecast(fitted, coded, own, ahead, LEVEL, unwatched)
            .table["expected", "low", "high"]
            .rows()
        ]
        for own in (Change(), change)
    )
    series = [
        Series(
            outcome.name,
            [None if math.isnan(score) else score for score in scores],
            before,
            after if change.steps else None,
        )
        for outcome, scores, before, after in zip(
            fitted.codebook.outcomes, coded.observed.T.tolist(), unchanged, changed, strict=True
        )
    ]
    return Course(coded.waves.given.to_list(), ((time - time[0]) / (time[-1] + ahead - time[0])).tolist(), series)
