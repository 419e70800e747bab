"""The paper's section 5.2: everyone who is not there already moves to each end of each changeable cause."""

from typing import Any

import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._errors import InputError, count
from iconet._notes import Notes, Remark
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.inference import holm
from iconet.questions._change import Change, Step
from iconet.questions._figures import NOTICEABLE, downstream, further_figures, moved_columns
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import ruled_out
from iconet.questions._result import Result
from iconet.questions.averages._columns import as_column
from iconet.questions.averages._comparison import Comparison
from iconet.questions.averages._grouping import Groups
from iconet.questions.averages._means import further_means, is_unsupported, means, on_support
from iconet.questions.averages._people import People
from iconet.study import FEWEST, Cohort, Variable

ON_THE_MODEL = Remark("model", "the shares rest on the model")
LEFT_OUT = Remark("assumed", "the search left this cause out, so the shares assume no effect, and the mean does not")
AT_ODDS = Remark("model", "the mean and the shares point different ways: go by the mean and its interval")
_SHARES = "decreased", "same", "increased"
_MEAN = "mean_among_changed", "low", "high"


def population(fitted: Fitted, cohort: Cohort, propagate: bool, level: float, progress: Progress) -> Result:
    codebook, people, everyone = fitted.codebook, People(fitted, cohort, progress), Groups.everyone(cohort.survey.size)
    steps = [step for j, cause in enumerate(codebook.causes) if not cause.fixed for step in _ends(j, cause)]
    if not steps:
        raise InputError("Every cause in this model is only adjusted for (`fixed`), so none can be changed.")
    comparisons = [Comparison(Change((step,), propagate)) for step in steps]
    census = people.census(comparisons, everyone.member)
    movers = census.changed[:, 0].tolist()
    asked = [s for s, step in enumerate(steps) if movers[s] and not _is_too_rare(step)]
    answers = dict(zip(asked, _answers(people, [comparisons[s] for s in asked], level), strict=True))

    rows, remarks, figures = [], [], further_figures(fitted, *(each.change for each in comparisons))
    for s, step in enumerate(steps):
        for k, outcome in enumerate(codebook.outcomes):
            numbers, own = answers[s][k] if s in answers else ({}, [])
            row = {"cause": step.cause.name, "outcome": outcome.name, "people_changed": movers[s]}
            rows.append(row | numbers | {"answer": step.cause.words_for(step.value)})
            remarks.append([*_remarks_on(step, movers[s]), *own, *census.remarks])

    names = [*_SHARES, *_MEAN, *(figure.mean_column for figure in figures), "se", "p"]
    schema = {"cause": str, "outcome": str, "people_changed": int, **dict.fromkeys(names, float), "answer": str}
    table, notes = pl.DataFrame(rows, schema), Notes.of_rows(remarks)
    table.insert_column(
        1, as_column("value", [step.cause.as_given(step.value) for step in steps for _ in codebook.outcomes])
    )
    table.insert_column(-1, pl.Series("p_adjusted", holm(table["p"].to_numpy())))
    table.insert_column(-1, pl.Series("people_with_outcome", np.tile(census.with_outcome[0], len(steps))))
    progress(1)
    table = table.fill_nan(None).with_columns(downstream(fitted, propagate), notes.series())
    return Result(table, notes, moved=moved_columns(fitted, figures))


def _answers(
    people: People, comparisons: list[Comparison], level: float
) -> list[list[tuple[dict[str, Any], list[Remark]]]]:
    """For each comparison and outcome, the figures among those whom it moves, and the remarks on them."""
    if not comparisons:
        return []
    fitted, everyone = people.fitted, Groups.everyone(people.size)
    noticeable = NOTICEABLE * np.array([outcome.span for outcome in fitted.codebook.outcomes])

    def measure(some: Counterfactuals, _: object) -> Floats:
        """[person; comparison; the three shares, and who is left unsupported; outcome]."""
        found = np.empty((len(some.group.people), len(comparisons), 4, len(noticeable)))
        for own, comparison in zip(found.swapaxes(0, 1), comparisons, strict=True):
            change = some.group.mean(some.under(comparison.change))
            own[:, 0], own[:, 2] = change <= -noticeable, change >= noticeable
            own[:, 1], own[:, 3] = 1 - own[:, 0] - own[:, 2], is_unsupported(some, comparison)[:, None]
            own[~comparison.differs(some.group.answers)] = np.nan
        return found

    found, answers = means(people, comparisons, everyone), []
    (modelled,) = people.posterior_means(measure, everyone, len(comparisons))
    further = further_means(people, comparisons, everyone, found)
    for comparison, own, (*shares, unsupported), figures in zip(comparisons, found, modelled, further, strict=True):
        mean, moved = (own.change / own.changed)[0], own.changed.value[0]
        columns = dict(zip((*_SHARES, *_MEAN), (*shares, *mean.with_interval(level)), strict=True))
        columns |= {
            figure.mean_column: values[0] / np.where(moved > 0, moved, np.nan) for figure, values in figures.items()
        }
        columns |= {"se": mean.se, "p": mean.p}
        (fell, same, rose), is_left_out = shares, fitted.discovered & ruled_out(fitted, comparison.change)
        # The shares contradict a mean that more people go against, or a noticeable one by which most do not move.
        at_odds = (mean.value * (rose - fell) < 0) | ((np.abs(mean.value) >= noticeable) & (rose == fell))
        own = own.with_remark(ON_THE_MODEL, fitted.estimator.scenario_count > 1).with_remark(LEFT_OUT, is_left_out)
        own = on_support(own.with_remark(AT_ODDS, at_odds & ~is_left_out), unsupported[None])
        numbers = [{name: values[k] for name, values in columns.items()} for k in range(len(same))]
        answers.append([(each, own.remarks_on(0, k)) for k, each in enumerate(numbers)])
    return answers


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
