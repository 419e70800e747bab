"""The paper's section 5.2: everyone who is not there already moves to each end of each changeable cause."""

from functools import partial

import numpy as np
import polars as pl

from iconet._errors import InputError, count
from iconet._work import Progress, on_all_cores
from iconet.fitting import Fitted
from iconet.questions._change import Change, Step
from iconet.questions._counterfactual import Group, groups
from iconet.questions._grouping import as_column
from iconet.questions._labels import RULED_OUT, averaged, downstream, figures, ruled_out
from iconet.questions._totals import Totals, remarks_on
from iconet.study import FEWEST, Cohort, Variable

NOTICEABLE = 0.01  # The share of an outcome's range from which a change counts, as in the paper.
_SHARES = ("decreased", "same", "increased")


def population(fitted: Fitted, cohort: Cohort, propagate: bool, level: float, progress: Progress) -> pl.DataFrame:
    codebook, units, answered = fitted.codebook, cohort.design.units(), 0
    steps = [step for j, cause in enumerate(codebook.causes) if not cause.fixed for step in _ends(j, cause)]
    if not steps:
        raise InputError("Every cause in this model is only adjusted for (`fixed`), so none can be changed.")
    noticeable = NOTICEABLE * np.array([outcome.span for outcome in codebook.outcomes])
    changes = [Change((step,), propagate) for step in steps]
    totals, movers = [Totals(fitted, cohort.design, units) for _ in steps], np.zeros(len(steps), int)

    def add(group: Group, s: int) -> None:
        moves = changes[s].differs(Change(), group.answers)
        movers[s] += moves.sum()
        if moves.any() and not _too_rare(steps[s]):
            action = group.act(changes[s])
            fell, rose = action.means["change"] <= -noticeable, action.means["change"] >= noticeable
            totals[s].add(group, action, moves, decreased=fell, same=~(fell | rose), increased=rose)

    for group in (group for part in cohort.watched(progress) for group in groups(fitted, *part)):
        answered += len(group.people)
        list(on_all_cores(partial(add, group), range(len(steps))))

    remarks = remarks_on(fitted, cohort, answered)
    names, degrees, rows = figures(fitted, *changes)[1:], fitted.debiasing.degrees_of_freedom, []
    for step, change, people, total in zip(steps, changes, movers, totals, strict=True):
        note = _too_rare(step) or ("" if people else "everyone is there already")
        if not note and step.verb != "set":
            note = f"the furthest value that {FEWEST} people reached in fitting"
        means = [*(total.mean(name).value for name in _SHARES), *total.estimate("change").with_interval(level, degrees)]
        means += [total.estimate(name).value * (1 if name in figures(fitted, change) else np.nan) for name in names]
        for outcome, own, assumed in zip(
            codebook.outcomes, np.transpose(means), ruled_out(fitted, change), strict=True
        ):
            notes = "; ".join(filter(None, [note, RULED_OUT * bool(assumed), *remarks]))
            rows.append((step.cause.name, outcome.name, people, *own, step.cause.words_for(step.value), notes))
    numbers = dict.fromkeys([*_SHARES, "mean_among_changed", "low", "high", *map(averaged, names)], float)
    schema = {"cause": str, "outcome": str, "people_changed": int, **numbers, "answer": str, "note": str}
    values = as_column("value", [step.cause.as_given(step.value) for step in steps for _ in codebook.outcomes])
    table = pl.DataFrame(rows, schema, orient="row").fill_nan(None).insert_column(1, values)
    return table.insert_column(-1, downstream(fitted, propagate))


def _too_rare(step: Step) -> str:
    held = step.cause.holders(step.value)
    if held is None or held >= FEWEST:
        return ""
    return f"no estimate: {count(held)} in fitting held this level, and {FEWEST} are needed"


def _ends(position: int, cause: Variable) -> list[Step]:
    """Where a cause has many levels, its very ends are one person's; so people move as far as FEWEST of them reach."""
    if cause.held:
        return [
            Step(position, cause, "set", level)
            for level in (cause.levels if cause.nominal else cause.levels[:: len(cause.held) - 1])
        ]
    low, high = cause.reach
    return [
        Step(position, cause, "set" if low == cause.low else "at_most", low),
        Step(position, cause, "set" if high == cause.high else "at_least", high),
    ]
