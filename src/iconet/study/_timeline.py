"""Whose each row is and when it was answered, and what follows from that alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from iconet._arrays import Bools, Floats, Ints
from iconet._design import Design
from iconet.reading import PART, Survey
from iconet.study._sampling import Sampling


@dataclass(frozen=True)
class Timeline:
    person: Ints  # [row]: from 0, in the order of the ids
    time: Floats  # [row]: the number, or days since 1970, or steps from 0

    @property
    def people(self) -> int:
        return int(self.person.max(initial=-1)) + 1

    @cached_property
    def order(self) -> Ints:
        """The rows by person, and then by time."""
        return np.lexsort((self.time, self.person))

    def only(self, rows: Bools | Ints) -> "Timeline":
        """People keep their numbers."""
        return Timeline(self.person[rows], self.time[rows])

    def parts(self) -> Iterator[Bools]:
        """Which rows each part takes: whole people, in the order of their first rows."""
        _, firsts, person, lengths = np.unique(self.person, return_index=True, return_inverse=True, return_counts=True)
        part, in_file = np.empty(len(firsts), int), np.argsort(firsts)
        part[in_file] = (lengths[in_file].cumsum() - 1) // PART
        of_row = part[person]
        return (of_row == number for number in (np.unique(part) if len(part) else [0]))

    def some(self, most: int) -> Bools:
        """The rows of random people, no more than `most` but at least one person's. They are the same on every run."""
        order, lengths = np.random.default_rng(0).permutation(self.people), np.bincount(self.person)
        return self.with_others(order[: max(1, np.searchsorted(lengths[order].cumsum(), most, "right"))])

    def with_others(self, people: Ints) -> Bools:
        """All the rows of these people."""
        return np.isin(self.person, people)

    def held(self, values: Floats) -> Floats:
        """Each value once for each person who gave it, so that whoever counts them counts people."""
        pairs = pl.DataFrame({"person": self.person, "value": values}, nan_to_null=True)
        return pairs.drop_nulls().unique(maintain_order=True)["value"].to_numpy()

    def is_constant(self, values: Floats) -> bool:
        """Whether nobody gave two different values."""
        return len(self.held(values)) == len(np.unique(self.person[~np.isnan(values)]))

    def nearest(self, known: Bools) -> Ints:
        """For each row, the person's latest known row up to it, or else their first known one, or else itself."""
        rows = pl.DataFrame({"person": self.person, "row": np.arange(len(known)), "known": known})[self.order]
        found = pl.when("known").then("row").forward_fill().backward_fill().over("person").fill_null(pl.col("row"))
        nearest = np.empty(len(known), int)
        nearest[self.order] = rows.select(found).to_series().to_numpy()
        return nearest

    def earlier(self, steps: Floats, lag: int) -> Ints:
        """For each row, the person's row of so many `steps` before, or −1."""
        rows = pl.DataFrame({"person": self.person, "step": np.round(steps * 1e6).astype(np.int64)})
        wanted = rows.with_columns(pl.col("step") - lag * 10**6)
        known = rows.with_row_index().unique(["person", "step"], keep="first")
        found = wanted.join(known, on=["person", "step"], how="left", maintain_order="left")
        return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()

    def design(self, sampling: Sampling, survey: Survey) -> Design:
        """One entry for each person, from the first of their rows that gives it."""
        firsts = self.order[np.flatnonzero(np.diff(self.person[self.order], prepend=-1))]
        columns = map(survey.column, {*filter(None, map(survey.lookup, sampling.columns()))})
        own = [each.gather(self.nearest(each.is_not_null().to_numpy())[firsts]) for each in columns]
        return sampling.read(Survey(pl.DataFrame(own or {"": firsts}), survey.source))

    def for_rows(self, design: Design) -> Design:
        """Each row with its person's entry. A person's rows are not independent, so they form a cluster."""
        rows = design.only(self.person)
        return rows._replace(clusters=self.person) if rows.clusters is None else rows
