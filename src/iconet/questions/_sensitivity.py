"""How much of an effect rests on the factor being independent of the cause.

Suppose the factor is φ = γx̃ + u, where x̃ is what the other causes leave of this one. Fitting can only find u, and books
the rest as an effect of x. A true what-if keeps φ, so it lowers u by γ for each step of x. With a tie of
ρ = corr(φ, x̃), that is ρ / √(1 − ρ²) standard deviations of u for each one of x̃.
"""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._errors import InputError
from iconet._notes import Notes, Remark
from iconet._work import Progress, on_all_cores
from iconet.fitting import Fitted
from iconet.questions._abduction import groups
from iconet.questions._change import Change, Step
from iconet.questions._figures import CHANGE, act
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import RULED_OUT, ruled_out
from iconet.questions._result import Result
from iconet.questions._totals import Totals, thinned
from iconet.study import Coded, Cohort

# The factor's steps per step of the cause at which effects are worked out. They are nearly straight in between.
SLOPES = np.array([-3, -1.2, -0.5, -0.15, 0, 0.15, 0.5, 1.2, 3])
LOADED = 0.15  # An outcome with a lower loading does not help to tell the others' apart.
SPLIT = "two outcomes do not show how they share the factor, so this is the worst case, and the range takes in all"
UNSEEN = "with no factor, the tie is to all that the causes leave unexplained, which is the worst case"
NO_TIE = Remark("other", "no tie up to 0.95 explains it away")


def sensitivity(
    fitted: Fitted, cohort: Cohort, change: Change, versus: Change, tie: float | None, level: float, progress: Progress
) -> Result:
    """For the one cause that is changed or else, in turn, for a step up in each."""
    stretches, caveats = _stretches(fitted.estimator.loadings)
    if tie is not None and not (isinstance(tie, Real) and -1 < tie < 1):
        raise InputError(f"`tie` is a correlation between −1 and 1, but it is {tie!r}.")
    questions, causes = _questions(fitted, change, versus), fitted.codebook.causes
    coded = thinned(cohort, len(questions))
    shared = [Remark("sample", text) for text in cohort.remarks]
    if len(coded.ids) < cohort.survey.size:
        shared.append(Remark("sample", f"averaged over a sample of {len(coded.ids):,}"))
    stated = (tie or 0) / np.sqrt(1 - (tie or 0) ** 2) * stretches  # as slopes: [least, fitted, most; outcome]
    slopes = np.union1d(SLOPES, stated)

    rows, remarks = [], []
    for j, effects in _effects(fitted, coded, questions, slopes, level, progress).items():
        asked, measured_ties = questions[j][0], fitted.ties.given_the_others(j)[1]
        assumed = ruled_out(fitted, asked)
        for k, outcome in enumerate(fitted.codebook.outcomes):
            needed = _root(slopes, effects[:, 0, k]) / stretches[2, k]
            row: dict[str, Any] = {"cause": causes[j].name, "change": str(asked), "outcome": outcome.name}
            row |= zip(("mean_change", "low", "high"), effects[np.searchsorted(slopes, 0), :, k], strict=True)
            row["tie_to_explain_away"] = needed / np.hypot(1, needed)
            row["strongest_measured_tie"] = measured_ties.max()
            row["yardstick"] = causes[measured_ties.argmax()].name if measured_ties.any() else None
            if tie is not None:
                values, lows, highs = effects[np.searchsorted(slopes, stated[:, k]), :, k].T
                row |= {"tie": tie, "tied_change": values[1], "tied_low": lows.min(), "tied_high": highs.max()}
            rows.append(row)
            own = [*caveats, NO_TIE] if np.isnan(needed) else caveats
            remarks.append(([RULED_OUT] if assumed[k] else own) + shared)
    table, notes = pl.DataFrame(rows, schema_overrides={"yardstick": pl.String}), Notes.of_rows(remarks)
    return Result(table.fill_nan(None).with_columns(notes.series()), notes)


def _effects(
    fitted: Fitted,
    coded: Coded,
    questions: dict[int, tuple[Change, Change]],
    slopes: Floats,
    level: float,
    progress: Progress,
) -> dict[int, Floats]:
    """For each cause, its mean effect at each slope: [slope; value, low, high; outcome]."""
    units = coded.design.units()
    arms = [(j, arm) for j, pair in questions.items() for arm, change in enumerate(pair) if change.steps or arm == 0]
    totals = {key: [Totals(fitted, coded.design, units) for _ in slopes] for key in arms}

    def add(people: Counterfactuals, key: tuple[int, int]) -> None:
        (j, arm), group = key, people.group
        change, before = questions[j][arm], group.imputations.rows[:, j]
        in_sds = (change.of_cause(j, before) - before) / fitted.ties.given_the_others(j)[0]
        for slope, total in zip(slopes, totals[key], strict=True):
            action = act(people, change, fitted.estimator.with_factor_shifted(group.scenarios, -slope * in_sds))
            total.add(group, np.ones(len(group.people), bool), action.after, action.means)

    for group in groups(fitted, coded, progress):
        list(on_all_cores(partial(add, Counterfactuals.of(group)), arms))

    found = {}
    for j in questions:
        effects = [total.debiased(CHANGE) for total in totals[j, 0]]
        if (j, 1) in totals:
            effects = [new - old.debiased(CHANGE) for new, old in zip(effects, totals[j, 1], strict=True)]
        found[j] = np.array([effect.with_interval(level, fitted.debiasing.degrees_of_freedom) for effect in effects])
    return found


def _questions(fitted: Fitted, change: Change, versus: Change) -> dict[int, tuple[Change, Change]]:
    """For each cause, the change and what it is compared with. The tie is given the other causes, so they are held."""
    causes, named = fitted.codebook.causes, {step.position for step in change.steps + versus.steps}
    if len(named) > 1 or any(causes[j].unordered for j in named):
        raise InputError("A tie is to one cause whose answers have an order. Change one such cause, or name none.")
    varies = [np.isfinite(fitted.ties.given_the_others(j)[0]) for j in range(len(causes))]
    if rare := [causes[j].name for j in named if not varies[j]]:
        raise InputError(f"Nearly everyone in fitting gave the same answer to {rare[0]}, so it has no tie to measure.")
    if named:
        return {named.pop(): (Change(change.steps, False), Change(versus.steps, False))}
    questions = {}
    for j, cause in enumerate(causes):
        if varies[j] and not cause.fixed and not cause.unordered:
            size = cause.step if cause.held else float(f"{fitted.ties.given_the_others(j)[0]:.1g}")
            step = Step(j, cause, "set", 1) if cause.nominal else Step(j, cause, "shift", max(size, cause.step))
            questions[j] = Change((step,), False), Change()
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
