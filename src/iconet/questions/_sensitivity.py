"""How much of an effect rests on the factor being independent of the cause.

Suppose the factor is φ = γx̃ + u, where x̃ is what the other causes leave of this one. Fitting can only find u, and books
the rest as an effect of x. A true what-if keeps φ, so it lowers u by γ for each step of x. With a tie of
ρ = corr(φ, x̃), that is ρ / √(1 − ρ²) standard deviations of u for each one of x̃.
"""

from functools import partial
from numbers import Real

import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._errors import InputError
from iconet._work import Progress, on_all_cores
from iconet.fitting import Fitted
from iconet.questions._change import Change, Step
from iconet.questions._counterfactual import Group, groups
from iconet.questions._labels import RULED_OUT, ruled_out
from iconet.questions._totals import Totals, thinned
from iconet.study import Cohort

# The factor's steps per step of the cause at which effects are worked out. They are nearly straight in between.
SLOPES = np.array([-3, -1.2, -0.5, -0.15, 0, 0.15, 0.5, 1.2, 3])
LOADED = 0.15  # An outcome with a lower loading does not help to tell the others' apart.
SPLIT = "two outcomes do not show how they share the factor, so this is the worst case, and the range takes in all"
UNSEEN = "with no factor, the tie is to all that the causes leave unexplained, which is the worst case"


def sensitivity(
    fitted: Fitted, cohort: Cohort, change: Change, versus: Change, tie: float | None, level: float, progress: Progress
) -> pl.DataFrame:
    """For the one cause that is changed or else, in turn, for a step up in each."""
    stretches, note = _stretches(fitted.estimator.loadings)
    if tie is not None and not (isinstance(tie, Real) and -1 < tie < 1):
        raise InputError(f"`tie` is a correlation between −1 and 1, but it is {tie!r}.")
    pairs = _questions(fitted, change, versus)
    coded = thinned(cohort, len(pairs))
    units, some = coded.design.units(), len(coded.ids)
    about = [*cohort.remarks, f"averaged over a sample of {some:,}" * (some < cohort.survey.size)]
    stated = (tie or 0) / np.sqrt(1 - (tie or 0) ** 2) * stretches
    slopes = np.union1d(SLOPES, stated)
    totals = {key: [Totals(fitted, coded.design, units) for _ in slopes] for j in pairs for key in ((j, 0), (j, 1))}

    def add(group: Group, key: tuple[int, int]) -> None:
        (j, side), everyone = key, np.ones(len(group.people), bool)
        asked, before = pairs[j][side], group.causes[..., j].ravel()
        steps = (asked.of_cause(j, before) - before) / fitted.debiasing.given_the_others(j)[0]
        for slope, total in zip(slopes, totals[key], strict=True) if asked.steps else ():
            total.add(
                group, group.act(asked, fitted.estimator.with_factor_shifted(group.scenarios, -slope * steps)), everyone
            )

    for group in groups(fitted, coded, progress):
        list(on_all_cores(partial(add, group), totals))

    rows, degrees, causes = [], fitted.debiasing.degrees_of_freedom, fitted.codebook.causes
    for j, (asked, baseline) in pairs.items():
        sides = zip(totals[j, 0], totals[j, 1], strict=True)
        effects = [
            new.estimate("change") - old.estimate("change") if baseline.steps else new.estimate("change")
            for new, old in sides
        ]
        found = np.array([effect.with_interval(level, degrees) for effect in effects])  # [slope, value or end, outcome]
        ties, assumed = fitted.debiasing.given_the_others(j)[1], ruled_out(fitted, asked)
        for k, outcome in enumerate(fitted.codebook.outcomes):
            plain, tied = found[slopes == 0, :, k][0], found[np.searchsorted(slopes, stated[:, k]), :, k]
            needed = _root(slopes, found[:, 0, k]) / stretches[2, k]
            remarks = (
                [RULED_OUT] if assumed[k] else [note, "no tie up to 0.95 explains it away" * bool(np.isnan(needed))]
            )
            rows.append(
                {"cause": causes[j].name, "change": str(asked), "outcome": outcome.name}
                | dict(zip(("mean_change", "low", "high"), plain, strict=True))
                | {"tie_to_explain_away": needed / np.hypot(1, needed), "strongest_measured_tie": ties.max()}
                | {"yardstick": causes[ties.argmax()].name if ties.any() else None}
                | (
                    {}
                    if tie is None
                    else {
                        "tie": tie,
                        "tied_change": tied[1, 0],
                        "tied_low": tied[:, 1].min(),
                        "tied_high": tied[:, 2].max(),
                    }
                )
                | {"note": "; ".join(filter(None, remarks + about))}
            )
    return pl.DataFrame(rows, schema_overrides={"yardstick": pl.String}).fill_nan(None)


def _questions(fitted: Fitted, change: Change, versus: Change) -> dict[int, tuple[Change, Change]]:
    """For each cause, the change and what it is compared with. The tie is given the other causes, so they are held."""
    causes, named = fitted.codebook.causes, {step.position for step in change.steps + versus.steps}
    if len(named) > 1 or any(causes[j].unordered for j in named):
        raise InputError("A tie is to one cause whose answers have an order. Change one such cause, or name none.")
    varies = [np.isfinite(fitted.debiasing.given_the_others(j)[0]) for j in range(len(causes))]
    if rare := [causes[j].name for j in named if not varies[j]]:
        raise InputError(f"Nearly everyone in fitting gave the same answer to {rare[0]}, so it has no tie to measure.")
    if named:
        return {named.pop(): (Change(change.steps, False), Change(versus.steps, False))}
    questions = {}
    for j, cause in enumerate(causes):
        if varies[j] and not cause.fixed and not cause.unordered:
            size = cause.step if cause.held else float(f"{fitted.debiasing.given_the_others(j)[0]:.1g}")
            step = Step(j, cause, "set", 1) if cause.nominal else Step(j, cause, "shift", max(size, cause.step))
            questions[j] = Change((step,), False), Change()
    if not questions:
        raise InputError("A tie is to a changeable cause whose answers have an order, and this model has none.")
    return questions


def _stretches(loadings: Floats) -> tuple[Floats, str]:
    """What each outcome's true loading could be, as a multiple of the fitted one: [least, fitted, most; outcome]."""
    stretches, (*others, second, first) = np.ones((3, len(loadings))), np.argsort(np.r_[0, loadings]) - 1
    if not loadings.any():
        return stretches * [[0], [1], [1]], UNSEEN
    if len(others) > 1 and loadings[others[-1]] >= LOADED:
        return stretches, ""
    # Only the product of the two is known, and neither is above 1.
    stretches[0, [first, second]], stretches[2, [first, second]] = (
        loadings[[second, first]],
        1 / loadings[[first, second]],
    )
    return stretches, SPLIT


def _root(slopes: Floats, effects: Floats) -> float:
    """The slope nearest 0 at which the effect is 0."""
    if not effects[slopes == 0].any():
        return 0.0
    at = np.flatnonzero(np.diff(np.sign(effects)))
    roots = slopes[at] - effects[at] * np.diff(slopes)[at] / np.diff(effects)[at]
    return float(min(roots, key=abs, default=np.nan))
