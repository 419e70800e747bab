"""The paper's Table 3: people who gave the same answers and have different counterfactuals."""

import numpy as np
import polars as pl

from iconet._errors import InputError
from iconet._notes import Notes
from iconet._words import show
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._change import Change
from iconet.questions._people import what_if
from iconet.questions._result import Result
from iconet.study import Cohort, Variable

PEOPLE = 1_000_000  # Among whom pairs are sought, since all of them must be in memory at once.


def twins(fitted: Fitted, cohort: Cohort, change: Change, level: float, progress: Progress) -> Result:
    """For each set of answers, the two people whose changes differ most. The most different pairs come first."""
    if not change.steps:
        raise InputError('Say what to change, as in set={"sleep": 0}.')
    codebook, coded = fitted.codebook, cohort.some(PEOPLE)
    if coded.waves:  # Each person's latest row with every answer, so that nobody is their own twin.
        coded = coded.take(coded.panel.latest(coded.complete))
    # People whose answers were pooled did not give the same one.
    coded = coded.only(coded.complete & ~coded.pooled.any(1) & change.differs(Change(), coded.causes))
    alike = pl.DataFrame(coded.causes + 0.0, orient="row").select(pl.struct(pl.all()).rank("dense")).to_series()
    group = alike.to_numpy().astype(int)
    sizes = np.bincount(group)
    shared = sizes[group] > 1
    coded, group = coded.only(shared), group[shared]
    result, outcomes = what_if(fitted, coded, change, level, progress), len(codebook.outcomes)
    answers = result.table

    spans = pl.Series([outcome.span for outcome in codebook.outcomes])
    person, outcome = np.divmod(np.arange(len(answers)), outcomes)
    moved = pl.col("moved")
    pairs = (
        pl.DataFrame({"group": group[person], "outcome": outcome, "person": person})
        .with_columns(moved=answers["change"] / spans.gather(outcome))
        .group_by("group", "outcome", maintain_order=True)
        .agg(pl.col("person").sort_by(moved, maintain_order=True).gather([0, -1]), gap=moved.max() - moved.min())
        .filter(pl.col("gap") > 0)
        .sort("gap", descending=True, maintain_order=True)
        .unique("group", keep="first", maintain_order=True)
    )
    chosen = np.array(pairs["person"].to_list(), int).ravel()
    same = [", ".join(map(_answer, codebook.causes, row)) for row in coded.causes[chosen[::2]]]
    pair = np.arange(len(chosen) * outcomes) // (2 * outcomes)
    rows = (outcomes * chosen[:, None] + np.arange(outcomes)).ravel()
    notes = Notes.of_rows(result.remarks(row) for row in rows)
    notes.add(cohort.survey.size > PEOPLE, f"sought among a sample of {PEOPLE:,}", "sample")
    table = answers[rows].select(
        pl.Series("pair", pair + 1),
        pl.exclude("note"),
        pl.Series("answers", same, pl.String).gather(pair),
        pl.Series("people_alike", sizes[group[chosen[::2]]][pair]),
        notes.series(),
    )
    return Result(table, notes, result.asked, result.moved, yardstick=result.yardstick)


def _answer(cause: Variable, value: float) -> str:
    given = cause.as_given(float(value))
    return f"{cause.name}={given if isinstance(given, str) else show(given)}"
