"""How much of an effect rests on the factor being independent of the cause. `_confounding.py` has the reasoning."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._errors import InputError
from iconet._notes import Notes, Remark
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._change import Change, Step
from iconet.questions._confounding import tied_changes
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import RULED_OUT
from iconet.questions._result import Result
from iconet.questions.averages._comparison import Comparison
from iconet.questions.averages._grouping import Groups
from iconet.questions.averages._means import means
from iconet.questions.averages._people import People
from iconet.study import Cohort

# The factor's steps per step of the cause at which effects are worked out. They are nearly straight in between.
SLOPES = np.array([-3, -1.2, -0.5, -0.15, 0, 0.15, 0.5, 1.2, 3])
LOADED = 0.15  # An outcome with a lower loading does not help to tell the others' apart.
SPLIT = "two outcomes do not show how they share the factor, so this is the worst case, and the range takes in all"
UNSEEN = "with no factor, the tie is to all that the causes leave unexplained, which is the worst case"
ON_THE_MODEL = Remark("model", "what a tie would do rests on the model")
NO_TIE = Remark("other", "no tie up to 0.95 explains it away")


def sensitivity(
    fitted: Fitted, cohort: Cohort, change: Change, versus: Change, tie: float | None, level: float, progress: Progress
) -> Result:
    """For the one cause that is changed or else, in turn, for a step up in each."""
    stretches, caveats = _stretches(fitted.estimator.loadings)
    if tie is not None and not (isinstance(tie, Real) and -1 < tie < 1):
        raise InputError(f"`tie` is a correlation between −1 and 1, but it is {tie!r}.")
    comparisons, causes = _questions(fitted, change, versus), fitted.codebook.causes
    people, everyone = People(fitted, cohort, progress), Groups.everyone(cohort.survey.size)
    stated = (tie or 0) / np.sqrt(1 - (tie or 0) ** 2) * stretches  # as slopes: [least, fitted, most; outcome]
    slopes, shared = np.union1d(SLOPES, stated), [ON_THE_MODEL, *people.census([], everyone.member).remarks]

    def measure(some: Counterfactuals, _: object) -> Floats:
        return np.stack([moves_with_ties(some, each, slopes.tolist()) for each in comparisons], 1)

    found = means(people, comparisons, everyone)
    (moves,) = people.posterior_means(measure, everyone, questions=len(comparisons) * len(slopes))
    rows, remarks = [], []
    for comparison, plain, own_moves in zip(comparisons, found, moves, strict=True):
        (j,), estimates = comparison.named, plain.change[0].with_interval(level)
        effects, measured_ties = estimates + own_moves[:, None], fitted.ties.given_the_others(j)[1]
        for k, outcome in enumerate(fitted.codebook.outcomes):
            needed = _root(slopes, effects[:, 0, k]) / stretches[2, k]
            row: dict[str, Any] = {"cause": causes[j].name, "change": str(comparison.change), "outcome": outcome.name}
            row |= zip(("mean_change", "low", "high"), estimates[:, k], strict=True)
            row["tie_to_explain_away"] = needed / np.hypot(1, needed)
            row["strongest_measured_tie"] = measured_ties.max()
            row["yardstick"] = causes[measured_ties.argmax()].name if measured_ties.any() else None
            if tie is not None:
                values, lows, highs = effects[np.searchsorted(slopes, stated[:, k]), :, k].T
                row |= {"tie": tie, "tied_change": values[1], "tied_low": lows.min(), "tied_high": highs.max()}
            rows.append(row)
            own, on_ties = plain.remarks_on(0, k), [*caveats, NO_TIE] if np.isnan(needed) else caveats
            remarks.append(own + ([] if RULED_OUT in own else on_ties) + shared)
    table, notes = pl.DataFrame(rows, schema_overrides={"yardstick": pl.String}), Notes.of_rows(remarks)
    progress(1)
    return Result(table.fill_nan(None).with_columns(notes.series()), notes)


def moves_with_ties(people: Counterfactuals, comparison: Comparison, slopes: Sequence[float]) -> Floats:
    """How far each of these slopes of the factor moves each person's answer: [person, slope, outcome]."""
    found = np.zeros((len(people.group.people), len(slopes), len(people.group.fitted.codebook.outcomes)))
    for sign, change in ((1, comparison.change), (-1, comparison.versus)):
        if change.steps:
            tied = np.stack([tied_changes(people, change, slope) for slope in slopes], 1)
            found += sign * (tied - people.group.mean(people.under(change))[:, None])
    return found


def _questions(fitted: Fitted, change: Change, versus: Change) -> list[Comparison]:
    """The tie is given the other causes, so they are held."""
    causes, named = fitted.codebook.causes, {step.position for step in change.steps + versus.steps}
    if len(named) > 1 or any(causes[j].unordered for j in named):
        raise InputError("A tie is to one cause whose answers have an order. Change one such cause, or name none.")
    varies = [np.isfinite(fitted.ties.given_the_others(j)[0]) for j in range(len(causes))]
    if rare := [causes[j].name for j in named if not varies[j]]:
        raise InputError(f"Nearly everyone in fitting gave the same answer to {rare[0]}, so it has no tie to measure.")
    if fitted.waves:
        varies = [own and not followed for own, followed in zip(varies, fitted.waves.followed, strict=True)]
        if not any(varies[j] for j in named or (j for j, cause in enumerate(causes) if not cause.fixed)):
            raise InputError("No tie with the factor can bias the effect of a cause that is compared within people.")
    if named:
        return [Comparison(Change(change.steps, False), Change(versus.steps, False))]
    questions = []
    for j, cause in enumerate(causes):
        if varies[j] and not cause.fixed and not cause.unordered:
            size = cause.step if cause.held else float(f"{fitted.ties.given_the_others(j)[0]:.1g}")
            step = Step(j, cause, "set", 1) if cause.nominal else Step(j, cause, "shift", max(size, cause.step))
            questions.append(Comparison(Change((step,), False)))
    if not questions:
        raise InputError("A tie is to a changeable cause whose answers have an order, and this model has none.")
    return questions


def _stretches(loadings: Floats) -> tuple[Floats, list[Remark]]:
    """What each outcome's true loading could be, as a multiple of the fitted one: [least, fitted, most; outcome]."""
    stretches, ranked = np.ones((3, len(loadings))), np.argsort(loadings)[::-1]
    if len(loadings) < 2 or not loadings.any():
        stretches[0] = 0
        return stretches, [Remark("worst case", UNSEEN)]
    if len(ranked) > 2 and loadings[ranked[2]] >= LOADED:
        return stretches, []
    # Only the product of the two largest is known, and neither is above 1.
    two = ranked[:2]
    stretches[0, two], stretches[2, two] = loadings[two[::-1]], 1 / loadings[two]
    return stretches, [Remark("worst case", SPLIT)]


def _root(slopes: Floats, effects: Floats) -> float:
    """The slope nearest 0 at which the effect is 0."""
    if not effects[slopes == 0].any():
        return 0.0
    at = np.flatnonzero(np.diff(np.sign(effects)))
    roots = slopes[at] - effects[at] * np.diff(slopes)[at] / np.diff(effects)[at]
    return float(min(roots, key=abs, default=np.nan))
