"""One person's visits, as they are typed into a form or read from their rows, in a study with `time`."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._errors import InputError
from iconet.reading import Survey
from iconet.study._clock import Clock
from iconet.study._codebook import Codebook, Coded
from iconet.study._timeline import Timeline
from iconet.study._typed import Answers


def read_visits(codebook: Codebook, rows: Survey) -> Answers:
    """The latest of these rows of one person, with the others as its `earlier` visits."""
    assert codebook.clock
    clock, visits = codebook.clock, []
    time, given = clock.read(rows, codebook.id_in(rows)).time, clock.as_given(rows).cast(pl.String)
    for row in np.argsort(time).tolist():
        answers = Answers.read(codebook, rows.only(pl.Series(np.arange(rows.size) == row)))
        answers.time = given[row] if clock.counts_steps or given[row] is None else clock.shown(time[row])
        visits.append(answers)
    return msgspec.structs.replace(visits[-1], earlier=visits[:-1])


def coded_visits(answers: Answers, codebook: Codebook, gap: float) -> Coded:
    """A row for each, earliest first. One without a time comes the usual `gap` after the one before."""
    assert codebook.clock
    clock, visits = codebook.clock, [*answers.earlier, answers]
    time = _times(clock, ["" if visit.time is None else str(visit.time).strip() for visit in visits], gap)
    timeline, given = Timeline(np.zeros(len(time), int), time), pl.Series("time", map(clock.shown, time), pl.String)

    def stacked(codebook: Codebook, rows: list[Coded]) -> Coded:
        names = [name for name, own in vars(rows[0]).items() if isinstance(own, np.ndarray)]
        tables: dict[str, Any] = {name: np.concatenate([vars(row)[name] for row in rows]) for name in names}
        counts = {pair: np.concatenate([row.part_counts[pair] for row in rows]) for pair in rows[0].part_counts}
        whole = replace(rows[0].take(timeline.person), part_counts=counts, **tables)
        return codebook.over_time(whole, timeline, given)

    rows = [visit.coded(codebook) for visit in visits]
    rests = [row.without_overlap for row in rows if row.without_overlap]
    rest = stacked(codebook.without_overlap, rests) if codebook.without_overlap else None
    return replace(stacked(codebook, rows), without_overlap=rest)


def _times(clock: Clock, typed: list[str], gap: float) -> Floats:
    time, known, width = np.full(len(typed), np.nan), np.flatnonzero(typed), len(clock.names)
    if len(known):
        cells = [[*map(str.strip, typed[at].split(",", width - 1)), *[None] * width][:width] for at in known]
        table = pl.DataFrame(cells, dict.fromkeys(clock.names, pl.String), orient="row")
        time[known] = clock.read(
            Survey(table.with_columns(pl.lit("this one").alias(" person")), "the visits"), " person"
        ).time
    time[0] = time[known[0]] - known[0] * gap if len(known) else clock.usual
    for at in range(1, len(time)):
        time[at] = time[at] if typed[at] else time[at - 1] + gap
        if time[at] <= time[at - 1]:
            raise InputError(
                f"The visit at {typed[at]} must come after the one before it, at {clock.shown(time[at - 1])}."
            )
    return time
