"""Everyone who is fitted or asked about, coded a part at a time so that memory does not grow with their number."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from iconet._arrays import Bools, Ints
from iconet._design import Design
from iconet._errors import InputError, count
from iconet._work import Progress, stage
from iconet.reading import Survey
from iconet.study._codebook import Codebook, Coded
from iconet.study._rows import ids, passing, repeats
from iconet.study._sample import drawn, parts_of
from iconet.study._spec import Study
from iconet.study._timeline import Timeline


@dataclass(frozen=True)
class Cohort:
    codebook: Codebook
    survey: Survey
    design: Design
    need_outcomes: bool = True
    outside: Bools | None = None  # [person]: who fails the study's filter
    remarks: tuple[str, ...] = ()  # on who is in it, for an average's note
    passes: Bools | None = None  # for an average, [row of the table that was given]: whether it is in the cohort

    @classmethod
    def each_of(cls, survey: Survey, study: Study, codebook: Codebook, need_outcomes: bool = True) -> Self:
        """Every row, for answers about each person. Those need no survey weights."""
        return cls(codebook, survey, Design.simple(survey.size), need_outcomes, ~passing(survey, study).to_numpy())

    @classmethod
    def averaged(cls, survey: Survey, study: Study, codebook: Codebook, by: Collection[str] = ()) -> Self:
        """The rows that pass the study's filter, unless none does. A filter on a column of `by` is left aside."""
        if not survey.size:
            raise InputError("There is nobody in the table to average over.")
        passes, design, remarks = passing(survey, study, by), None, []
        if not passes.any():
            remarks.append("no row passes the study's `keep`, so these are not the kind of people fitted")
        elif others := survey.size - int(passes.sum()):
            survey, design = (
                survey.only(passes),
                None if codebook.clock else codebook.sampling.read_domain(survey, passes),
            )
            remarks.append(f"without the {count(others, 'row', 'rows')} that the study's `keep` leaves out")
        inside = passes.to_numpy() | (not passes.any())
        if not codebook.clock and (column := codebook.id_in(survey)) and (several := len(repeats(ids(survey, column)))):
            remarks.append(f"{count(several, 'id has', 'ids have')} several rows, each of which counts as a person")
        return cls(codebook, survey, design or codebook.design(survey), remarks=tuple(remarks), passes=inside)

    @cached_property
    def timeline(self) -> Timeline | None:
        """Whose each row is and when, in a study with `time`."""
        return self.codebook.timeline(self.survey)

    @property
    def interleaves(self) -> bool:
        """Whether the parts take rows out of their order, as they must where people's rows lie far apart."""
        if not self.timeline:
            return False
        return bool(
            (np.diff(np.concatenate([[], *(rows for _, rows in parts_of(self.survey, self.timeline))])) < 0).any()
        )

    def __iter__(self) -> Iterator[Coded]:
        start = 0
        for part, rows in parts_of(self.survey, self.timeline):
            outside = None if self.outside is None else self.outside[rows]
            coded = self._whole if part is self.survey else self._coded(part, rows)
            yield replace(coded, start=start, outside=outside)
            start += part.size

    def watched(self, progress: Progress) -> Iterator[tuple[Coded, Progress]]:
        """Each part, with the progress of the work on it."""
        parts = sum(1 for _ in parts_of(self.survey, self.timeline))
        return ((coded, stage(progress, number, parts)) for number, coded in enumerate(self))

    def only(self, chosen: Bools) -> Self:
        if chosen.all():
            return self
        outside = None if self.outside is None else self.outside[chosen]
        return replace(
            self, survey=self.survey.only(pl.Series(chosen)), design=self.design.only(chosen), outside=outside
        )

    def some(self, most: int) -> Coded:
        """No more than so many rows, of people chosen at random."""
        if self.survey.size <= most:
            return self._whole
        chosen = self.sampled(most)
        return self._coded(self.survey.only(pl.Series(chosen)), np.flatnonzero(chosen))

    def sampled(self, most: int) -> Bools:
        """Which rows those are."""
        return self.timeline.some(most) if self.timeline else drawn(self.survey.size, most).to_numpy()

    @cached_property
    def _whole(self) -> Coded:
        """Of a cohort that is small enough to hold, for questions that pass over it several times."""
        return self._coded(self.survey, np.arange(self.survey.size))

    def _coded(self, survey: Survey, rows: Ints) -> Coded:
        coded = self.codebook.code(survey.holding(self.codebook.columns()), self.need_outcomes)
        return replace(coded.among(self.timeline, rows), design=self.design.only(rows))
