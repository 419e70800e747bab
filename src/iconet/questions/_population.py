"""The paper's section 5.2: everyone who is not there already moves to each end of each changeable cause."""

from functools import partial

import numpy as np
import polars as pl

from iconet._errors import InputError, count
from iconet._notes import Notes, Remark
from iconet._work import Progress, on_all_cores
from iconet.fitting import Fitted
from iconet.questions._abduction import groups
from iconet.questions._change import Change, Step
from iconet.questions._figures import CHANGE, Figure, act, downstream, further_figures, moved_columns
from iconet.questions._grouping import as_column
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import RULED_OUT, on_the_sample, ruled_out
from iconet.questions._result import Result
from iconet.questions._totals import Totals
from iconet.study import FEWEST, Cohort, Variable

NOTICEABLE = 0.01  # The share of an outcome's range from which a change counts, as in the paper.
_SHARES = _FELL, _SAME, _ROSE = Figure("fell", "decreased"), Figure("same", "same"), Figure("rose", "increased")


def population(fitted: Fitted, cohort: Cohort, propagate: bool, level: float, progress: Progress) -> Result:
    codebook, units, answered = fitted.codebook, cohort.design.units(), 0
    steps = [step for j, cause in enumerate(codebook.causes) if not cause.fixed for step in _ends(j, cause)]
    if not steps:
        raise InputError("Every cause in this model is only adjusted for (`fixed`), so none can be changed.")
    noticeable = NOTICEABLE * np.array([outcome.span for outcome in codebook.outcomes])
    changes = [Change((step,), propagate) for step in steps]
    totals, movers = [Totals(fitted, cohort.design, units) for _ in steps], np.zeros(len(steps), int)

    def add(people: Counterfactuals, s: int) -> None:
        moves = changes[s].differs(Change(), people.group.answers)
        movers[s] += moves.sum()
        if moves.any() and not _is_too_rare(steps[s]):
            action = act(people, changes[s])
            fell, rose = action.means[CHANGE] <= -noticeable, action.means[CHANGE] >= noticeable
            shares = {_FELL: fell, _SAME: ~(fell | rose), _ROSE: rose}
            totals[s].add(people.group, moves, action.after, action.means | shares)

    for coded, stage in cohort.watched(progress):
        for group in groups(fitted, coded, stage):
            answered += len(group.people)
            list(on_all_cores(partial(add, Counterfactuals.of(group)), range(len(steps))))

    shared, figures = on_the_sample(fitted, cohort, answered), further_figures(fitted, *changes)
    rows, remarks, nothing = [], [], np.full(len(codebook.outcomes), np.nan)
    for step, change, people, total in zip(steps, changes, movers, totals, strict=True):
        own_figures, assumed = further_figures(fitted, change), ruled_out(fitted, change)
        means = [
            *(total.mean(share).value for share in _SHARES),
            *total.debiased(CHANGE).with_interval(level, fitted.debiasing.degrees_of_freedom),
            *(total.debiased(figure).value if figure in own_figures else nothing for figure in figures),
        ]
        for k, outcome in enumerate(codebook.outcomes):
            numbers = [mean[k] for mean in means]
            rows.append((step.cause.name, outcome.name, people, *numbers, step.cause.words_for(step.value)))
            remarks.append([*_remarks_on(step, people), *([RULED_OUT] if assumed[k] else []), *shared])

    names = [share.mean_column for share in _SHARES] + ["mean_among_changed", "low", "high"]
    names += [figure.mean_column for figure in figures]
    schema = {"cause": str, "outcome": str, "people_changed": int, **dict.fromkeys(names, float), "answer": str}
    values = as_column("value", [step.cause.as_given(step.value) for step in steps for _ in codebook.outcomes])
    table, notes = pl.DataFrame(rows, schema, orient="row").fill_nan(None), Notes.of_rows(remarks)
    table = table.insert_column(1, values).with_columns(downstream(fitted, propagate), notes.series())
    return Result(table, notes, moved=moved_columns(fitted, figures))


def _is_too_rare(step: Step) -> bool:
    holders = step.cause.holders(step.value)
    return holders is not None and holders < FEWEST


def _remarks_on(step: Step, movers: int) -> list[Remark]:
    if _is_too_rare(step):
        holders = count(step.cause.holders(step.value) or 0)
        return [Remark("no answer", f"no estimate: {holders} in fitting held this level, and {FEWEST} are needed")]
    if not movers:
        return [Remark("no answer", "everyone is there already")]
    if step.verb != "set":
        return [Remark("support", f"the furthest value that {FEWEST} people reached in fitting")]
    return []


def _ends(position: int, cause: Variable) -> list[Step]:
    """Where a cause has many levels, its very ends are one person's; so people move as far as FEWEST of them reach."""
    if cause.held:
        levels = cause.levels if cause.nominal else [cause.levels[0], cause.levels[-1]]
        return [Step(position, cause, "set", level) for level in levels]
    low, high = cause.reach
    return [
        Step(position, cause, "set" if low == cause.low else "at_most", low),
        Step(position, cause, "set" if high == cause.high else "at_least", high),
    ]
