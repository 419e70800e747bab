"""How a study's `time` is read, the same way in fitting and in answering."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal, Self

import msgspec
import numpy as np
import polars as pl

from iconet._arrays import Floats, Ints
from iconet._errors import InputError, count, listing
from iconet._toml import toml_value
from iconet._words import fold, show
from iconet.reading import Survey
from iconet.study._spec import Start, Study
from iconet.study._thresholds import SMALLEST_CELL
from iconet.study._timeline import Timeline
from iconet.study._times import DAY, as_days, day_format, in_time_order, without_arm

EMPTY = -1e300  # An empty cell in a later column of a list comes before every other.


class TimeColumn(msgspec.Struct, frozen=True):
    """This is part of the model file's format."""

    name: str
    kind: Literal["number", "date", "words"]
    words: tuple[str, ...] = ()  # earliest first
    day_format: str | None = None  # where the dates were text

    @classmethod
    def seen_in(cls, survey: Survey, name: str, waves: Sequence[str]) -> Self:
        column = survey.column(name)
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Time, pl.Duration):
            return cls(name, "number")
        if column.dtype.is_temporal():
            return cls(name, "date")
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            raise InputError(f"column {name!r} holds {column.dtype}, which is neither numbers, dates nor words.")
        if listed := waves or survey.orders.get(survey.find(name)):
            return cls(name, "words", tuple(dict.fromkeys(map(without_arm, listed))))
        texts = column.cast(pl.String).drop_nulls().unique(maintain_order=True)
        if texts.cast(pl.Float64, strict=False).null_count() == 0:
            return cls(name, "number")
        if way := day_format(texts):
            return cls(name, "date", day_format=way)
        words = list({fold(text): text for text in map(without_arm, texts)}.values())
        if (order := in_time_order(words)) is None:
            advice = f"List them at the top of the study, earliest first:\n\nwaves = {toml_value(words)}"
            if len(words) > 50:
                advice = "Write dates as year-month-day, and correct any cell that is no date."
            raise InputError(f"the order of {listing(map(show, words), 5)} in column {name!r} is unknown. {advice}")
        return cls(name, "words", tuple(order))

    def places(self, column: pl.Series) -> Floats:
        """Numbers that put the cells in order, with NaN for an empty one."""
        if not column.count():
            return np.full(len(column), np.nan)
        if self.kind == "words":
            texts = column.cast(pl.String)
            places = texts.replace_strict(self._places_of(texts.drop_nulls().unique()), return_dtype=pl.Float64)
        elif column.dtype.is_temporal() and (self.kind == "date") == (column.dtype in (pl.Date, pl.Datetime)):
            places = as_days(column)
        elif self.kind == "date":
            texts = column.cast(pl.String)
            places = as_days(texts, day_format(texts, self.day_format) or self.day_format or "%Y-%m-%d")
        else:
            column = column if column.dtype.is_numeric() or column.dtype == pl.Boolean else column.cast(pl.String)
            places = column.cast(pl.Float64, strict=False)
        if len(strays := column.filter(places.is_infinite().fill_null(True)).drop_nulls()):
            raise InputError(f"column {self.name!r} holds {show(strays[0])}, which is no {self.kind}.")
        return places.to_numpy()

    def shown(self, place: float) -> str:
        if self.kind == "date":
            return str(np.datetime64(round(place * DAY / 1e6), "s")).removesuffix("T00:00:00")
        return self.words[int(place)] if self.kind == "words" else show(place)

    def _places_of(self, texts: pl.Series) -> dict[str, float]:
        """A new word, such as a later visit's, has a place if the words themselves show it."""
        places = {fold(word): float(place) for place, word in enumerate(self.words)}
        if new := [*{fold(text): text for text in map(without_arm, texts.sort()) if fold(text) not in places}.values()]:
            order = in_time_order([*self.words, *new]) or []
            if tuple(word for word in order if word not in new) != self.words:
                raise InputError(
                    f"column {self.name!r} holds {show(new[0])}, which is none of the waves "
                    f"{listing(map(show, self.words))}. Correct it, or list every wave under `waves` in the study."
                )
            known = [order.index(word) for word in self.words]
            places |= {
                fold(w): bisect_left(known, at) - 1 + (at + 1) / (len(order) + 1)
                for at, w in enumerate(order)
                if w in new
            }
        return {text: places[fold(without_arm(text))] for text in texts}


class Clock(msgspec.Struct, frozen=True, kw_only=True):
    """This is part of the model file's format."""

    columns: tuple[TimeColumn, ...]
    #: The study's sorted times, as each column's places. They are kept only where steps are counted among them.
    times: tuple[tuple[float, ...], ...] = ()
    usual: float = 0.0  # The time of a person's only row, where it gives none: that of a typical last row.
    lags: dict[str, int] = {}
    starts: dict[str, float] = {}
    carried: tuple[str, ...] = ()  # causes that no fitted person changed, so that one answer holds for all their rows

    @classmethod
    def seen_in(cls, survey: Survey, study: Study) -> tuple[Self, Timeline]:
        try:
            columns = tuple(
                TimeColumn.seen_in(survey, name, () if at else study.wave_words)
                for at, name in enumerate(study.time_columns)
            )
        except InputError as error:
            raise InputError(f"In {survey.source}, for the study's `time`: {error}") from error
        clock = cls(columns=columns, lags={name: cause.lag for name, cause in study.causes.items() if cause.lag})
        places = clock._places(survey)
        if not len(timed := places[~np.isnan(places[:, 0])]):
            raise InputError(f"In {survey.source}, the `time` column {columns[0].name!r} is empty.")
        if clock.counts_steps or clock.lags:
            times = pl.DataFrame(timed).unique().sort(pl.all()).rows()
            if len(columns) == 1 and columns[0].words:  # A wave that nobody answered is a step too.
                times = [(float(place),) for place in range(len(columns[0].words))]
            clock = msgspec.structs.replace(clock, times=tuple(times))
        timeline = clock.read(survey, study.id or survey.id)
        starts = {name: clock.time_of(cause.starts) for name, cause in study.causes.items() if cause.starts is not None}
        own = timeline.only(~np.isnan(places[:, 0]))
        for name, start in starts.items():
            if start > own.time.max():
                raise InputError(f"{name} `starts` at {clock.shown(start)}, after the last time in {survey.source}.")
        clock = msgspec.structs.replace(clock, starts=starts, usual=max([_usual_last(own), *starts.values()]))
        return clock, Timeline(timeline.person, np.where(np.isnan(places[:, 0]), clock.usual, timeline.time))

    @property
    def counts_steps(self) -> bool:
        """Words and lists do, where numbers and dates measure the time elapsed."""
        return len(self.columns) > 1 or self.columns[0].kind == "words"

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def is_in(self, survey: Survey) -> bool:
        return any(map(survey.lookup, self.names))

    def read(self, survey: Survey, id: str | None) -> Timeline:
        """Without an `id`, each row is a person. A person's only row needs no time."""
        person = _people(survey, id)
        places = self._places(survey) if self.is_in(survey) else np.full((survey.size, len(self.columns)), np.nan)
        untimed = np.isnan(places[:, 0])
        if len(lost := np.flatnonzero(untimed & (np.bincount(person)[person] > 1))):
            raise InputError(
                f"In {survey.source}, {count(len(lost), 'row has', 'rows have')} no {self.names[0]!r}, such as one of "
                f"{id} {show(survey.column(str(id))[int(lost[0])])}. Each of a person's rows needs its time."
            )
        if id is None and len(np.unique(places[~untimed], axis=0)) > 1:
            raise InputError(f"{survey.source} has several times, but no id column to say whose each row is. Add it.")
        time = np.full(survey.size, self.usual)
        time[~untimed] = self._steps(places[~untimed], person[~untimed]) if self.counts_steps else places[~untimed, 0]
        timeline = Timeline(person, time)
        same = (np.diff(person[timeline.order]) == 0) & (np.diff(time[timeline.order]) == 0)
        if len(again := timeline.order[1:][same]):
            first = int(again.min())
            raise InputError(
                f"In {survey.source}, {id} {show(survey.column(str(id))[first])} has several rows for "
                f"{', '.join(self.names)} {show(self.as_given(survey)[first])}, and {count(len(again), 'row', 'rows')} "
                "in all repeat an id and a time. Delete the repeats, or make `time` a list with the column that tells "
                "them apart."
            )
        return timeline

    def as_given(self, survey: Survey) -> pl.Series:
        """Each row's time for a table of answers: the column itself, or a list's cells parted by commas."""
        if not self.is_in(survey):
            return pl.repeat(None, survey.size, dtype=pl.String, eager=True).alias("time")
        first, *others = map(survey.column, self.names)
        cells = (pl.lit(column).cast(pl.String) for column in (first, *others))
        joined = pl.select(pl.concat_str(cells, separator=", ", ignore_nulls=True)).to_series() if others else first
        return joined.alias("time")

    def time_of(self, given: Start) -> float:
        """The time that the user means. For a list of columns, its first values mean the first time that has them."""
        values = given if isinstance(given, tuple) else (given,)
        try:
            if not 0 < len(values) <= len(self.columns):
                raise InputError(f"it takes one value for each of {listing(self.names)}.")
            cells = (pl.Series([show(value) if isinstance(value, float) else value]) for value in values)
            places = tuple(float(column.places(cell)[0]) for column, cell in zip(self.columns, cells, strict=False))
        except InputError as error:
            raise InputError(f"{toml_value(given)} is not a time of this study: {error}") from error
        return float(bisect_left(self.times, places)) if self.counts_steps else places[0]

    def shown(self, time: float) -> str:
        """A time in the study's own terms."""
        if not self.counts_steps:
            return self.columns[0].shown(time)
        step = int(np.clip(np.floor(time), 0, len(self.times) - 1))
        known = ", ".join(
            c.shown(place) for c, place in zip(self.columns, self.times[step], strict=True) if place != EMPTY
        )
        return known if step == time else f"{known} {time - step:+.3g}"

    def steps(self, time: Floats) -> Floats:
        """Places among the study's sorted times. Beyond them, the nearest gap goes on."""
        known = np.array([own[0] for own in self.times])
        if self.counts_steps or len(known) < 2:
            return time
        below = (np.searchsorted(known, time, "right") - 1).clip(0, len(known) - 2)
        return below + (time - known[below]) / np.diff(known)[below]

    def _places(self, survey: Survey) -> Floats:
        """[row, column], with NaN in the first for a row that has no time."""
        cells = [survey.column(name) for name in self.names]
        try:
            places = np.column_stack([own.places(each) for own, each in zip(self.columns, cells, strict=True)])
        except InputError as error:
            raise InputError(f"In {survey.source}, for the study's `time`: {error}") from error
        places[:, 1:] = np.nan_to_num(places[:, 1:], nan=EMPTY)
        return places

    def _steps(self, places: Floats, person: Ints) -> Floats:
        """A person's new times lie evenly between the study's, or go on in whole steps beyond its ends."""
        names, last = [str(at) for at in range(len(self.columns))], len(self.times) - 1
        rows = pl.DataFrame(places, schema=names, orient="row").with_columns(person=person)
        distinct = rows.select(names).unique().sort(names)
        found = [(bisect_left(self.times, own), own) for own in distinct.rows()]
        distinct = distinct.with_columns(
            after=pl.Series([after for after, _ in found], dtype=pl.Int64),
            known=pl.Series([after <= last and self.times[after] == own for after, own in found], dtype=pl.Boolean),
        )
        rows = rows.join(distinct.with_row_index(), on=names, how="left", maintain_order="left")
        after, slot = pl.col("after"), ("person", "after", "known")
        rank, new = pl.col("index").rank("dense").over(slot).cast(pl.Int64), pl.col("index").n_unique().over(slot)
        step = pl.when("known").then(after).when(after > last).then(last + rank).when(after == 0).then(rank - new - 1)
        return rows.select(step.otherwise(after - 1 + rank / (new + 1))).to_series().to_numpy()


def _people(survey: Survey, id: str | None) -> Ints:
    if id is None:
        return np.arange(survey.size)
    known = survey.ids(id)
    if gaps := known.null_count():
        raise InputError(
            f"In {survey.source}, {id} is empty in {count(gaps, 'row', 'rows')}. With `time`, each row needs its id."
        )
    return known.rank("dense").to_numpy().astype(np.int64) - 1


def _usual_last(timeline: Timeline) -> float:
    """The median of people's last times or, where that would be the time of a few, the mean."""
    lasts = np.sort(timeline.time[timeline.order][np.diff(timeline.person[timeline.order], append=-1) != 0])
    median = lasts[len(lasts) // 2]
    return float(median if np.count_nonzero(lasts == median) >= SMALLEST_CELL else lasts.mean())
