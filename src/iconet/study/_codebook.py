"""From a survey to the arrays that methods see, the same way in fitting and in answering."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from iconet._arrays import Bools, Floats, Ints
from iconet._design import Design
from iconet._errors import InputError, count, suggest
from iconet._panel import History, Panel
from iconet._scale import Scale
from iconet._words import fold, show
from iconet.reading import Survey
from iconet.study._clock import Clock
from iconet.study._item import UnknownAnswerError
from iconet.study._parts import Split
from iconet.study._rows import ids
from iconet.study._sampling import Sampling
from iconet.study._scores import Scored, Scorer, Tally, any_raised, self_harm_items
from iconet.study._suspects import OUTLIER_WIDTHS, is_refusal_code
from iconet.study._timeline import Timeline
from iconet.study._variable import Variable


class Waves(NamedTuple):
    """What rows have besides, in a study with `time`."""

    person: Ints  # [row]: their number among everyone fitted or asked about
    time: Floats  # [row]
    given: pl.Series  # [row]: the time as the data give it
    place: Ints  # [row]: where it lies among all the rows asked about
    next_causes: Floats  # [row, cause]: those of the step after, which for a cause with a `lag` are known already
    history: History  # It keeps all of these people's rows, however few of them are taken.

    def take(self, rows: Ints) -> "Waves":
        own = self.person[rows], self.time[rows], self.given.gather(rows), self.place[rows], self.next_causes[rows]
        return Waves(*own, self.history.take(rows))


@dataclass(frozen=True)
class Coded:
    """People as arrays, with NaN for a gap. With `time`, each entry is one of a person's rows."""

    ids: pl.Series
    causes: Floats  # [person, cause]
    pooled: Bools  # [person, cause]: a rare nominal answer, which in `causes` is the pooled level or a gap
    observed: Floats  # [person, outcome]
    modelled: Floats  # [person, outcome]: the observed score, or its rest where causes are split off
    prorated: Bools  # [person, outcome]
    rest_counts: Floats  # [person, outcome]: what a point of `modelled` adds to the score
    part_counts: dict[tuple[int, int], Floats]  # for a cause and an outcome, [person]: the same for the cause
    self_harm: Floats  # [person]: 1 if such an item is raised, and NaN if one was not answered or there is none
    design: Design  # simple, unless it was read for fitting or for an average
    without_overlap: "Coded | None" = None
    outside: Bools | None = None  # [person]: who fails the study's filter
    start: int = 0  # where these people begin among everyone asked about
    waves: Waves | None = None

    @property
    def complete(self) -> Bools:
        return np.isnan(self.causes).sum(1) + np.isnan(self.modelled).sum(1) == 0

    def among(self, everyone: Timeline | None, rows: Ints) -> "Coded":
        """With people and rows numbered as in the larger survey of which these are the given `rows`."""
        if not (everyone and self.waves):
            return self
        rest = self.without_overlap and self.without_overlap.among(everyone, rows)
        return replace(self, waves=self.waves._replace(person=everyone.person[rows], place=rows), without_overlap=rest)

    @property
    def places(self) -> Ints:
        """Where each entry lies among all that are asked about."""
        return self.waves.place if self.waves else self.start + np.arange(len(self.ids))

    @property
    def panel(self) -> Panel:
        """These rows alone, in a study with `time`."""
        assert self.waves
        return Panel(self.waves.person, self.waves.time, self.causes, self.modelled)

    def on_their_own(self) -> "Coded":
        """With these rows, as they now are, for all of their people's history."""
        return replace(self, waves=self.waves._replace(history=History.of(self.panel))) if self.waves else self

    def only(self, people: Bools) -> "Coded":
        return self.take(np.flatnonzero(people))

    def take(self, people: Ints) -> "Coded":
        tables: dict[str, Any] = {
            name: table[people] for name, table in vars(self).items() if isinstance(table, np.ndarray)
        }
        return Coded(
            ids=self.ids.gather(people),
            part_counts={pair: counts[people] for pair, counts in self.part_counts.items()},
            design=self.design.only(people),
            without_overlap=self.without_overlap and self.without_overlap.take(people),
            waves=self.waves and self.waves.take(people),
            **tables,
        )


class Codebook(msgspec.Struct, frozen=True):
    """All that a model keeps of its study and its sample. This is part of the model file's format."""

    id: str | None
    causes: tuple[Variable, ...]
    outcomes: tuple[Variable, ...]
    splits: dict[str, Split]
    people: int
    tallies: dict[str, Tally]
    sampling: Sampling
    incomplete: int = 0  # people left out besides, by a method that needs complete rows
    without_overlap: "Codebook | None" = None  # with each outcome scored without the items of its `overlap`
    clock: Clock | None = None  # With one, `tallies` count rows, and all else counts people.

    @property
    def starts(self) -> Floats:
        """[cause]: the time from which a trial's arm acts, and −inf for any other cause."""
        return np.array([(self.clock.starts if self.clock else {}).get(x.name, -np.inf) for x in self.causes])

    @property
    def acts_on(self) -> Bools:
        """[cause, outcome]."""
        return np.array([[x.may_act_on(y) for y in self.outcomes] for x in self.causes])

    @property
    def item_slopes(self) -> Floats:
        """[cause, outcome]: what a point of a cause adds to a score of which it is an item."""
        slopes = [self.splits[y.name].slopes if y.name in self.splits else {} for y in self.outcomes]
        return np.array([[own.get(x.name, 0.0) for own in slopes] for x in self.causes])

    @property
    def ends(self) -> Floats:
        """The outcomes' lowest and highest scores, [2, outcome]."""
        return np.transpose([(outcome.scale.low, outcome.scale.high) for outcome in self.outcomes])

    @property
    def overlaps(self) -> Bools:
        """Which outcomes name items that overlap with the causes."""
        pairs = zip(self.outcomes, (self.without_overlap or self).outcomes, strict=True)
        return np.array([whole.measure != rest.measure for whole, rest in pairs])

    @property
    def why_no_factor(self) -> str:
        """The reason to give where a model has none."""
        return "one outcome cannot tell it from noise" if len(self.outcomes) == 1 else "the outcomes share none"

    def id_in(self, survey: Survey) -> str | None:
        """The id column, unless these are new people who have none."""
        return self.id if self.id and survey.lookup(self.id) else None

    def columns(self) -> set[str]:
        items = (item for v in self.causes + self.outcomes for item in v.measure.items + v.measure.others)
        times = self.clock.names if self.clock else []
        return {item.column for item in items} | {*times} | ({self.id} if self.id else set())

    def timeline(self, survey: Survey) -> Timeline | None:
        return self.clock.read(survey, self.id_in(survey)) if self.clock else None

    def design(self, survey: Survey) -> Design:
        """One entry for each row. With `time` it is that of the row's person, whose rows lie in one cluster."""
        if timeline := self.timeline(survey):
            return timeline.for_rows(timeline.design(self.sampling, survey))
        return self.sampling.read(survey)

    def find(self, name: str, among: tuple[Variable, ...]) -> int | None:
        """The position of the variable with this name, or else with this column."""
        columns = [fold(v.measure.items[0].column) if len(v.measure.items) == 1 else None for v in among]
        for wanted, names in (
            (name, [v.name for v in among]),
            (fold(name), [fold(v.name) for v in among]),
            (fold(name), columns),
        ):
            if wanted in names:
                return names.index(wanted)
        return None

    def changeable(self, name: str) -> int:
        position = self.find(name, self.causes)
        if position is None:
            known = suggest(name, (cause.name for cause in self.causes if not cause.fixed))
            raise InputError(f"{name!r} is not a cause in this model. {known}")
        if self.causes[position].fixed:
            raise InputError(f"{name!r} is only adjusted for (`fixed`), so it cannot be changed.")
        return position

    def modelled_scales(self, coded: Coded) -> list[Scale]:
        pairs = zip(self.outcomes, coded.modelled.T, strict=True)
        return [self.splits[y.name].scale(y, rests) if y.name in self.splits else y.scale for y, rests in pairs]

    def code(self, survey: Survey, need_outcomes: bool = True) -> Coded:
        """Code the people to answer for. Unless `need_outcomes`, their outcomes are read only as a history."""
        scored = self.scored(scorer := Scorer(survey), need_outcomes)
        coded = self.arrays(survey, scored)
        if not (self.without_overlap and need_outcomes):
            return coded
        scored |= {outcome.name: scorer(outcome.measure) for outcome in self.without_overlap.outcomes}
        return replace(coded, without_overlap=self.without_overlap.arrays(survey, scored))

    def scored(self, scorer: Scorer, need_outcomes: bool = True) -> dict[str, Scored]:
        scored = {}
        given = (y for y in self.outcomes if all(scorer.survey.lookup(item.column) for item in y.measure.items))
        outcomes = self.outcomes if need_outcomes else tuple(given if self.clock else ())
        for at, variable in enumerate(self.causes + outcomes):
            try:
                scored[variable.name] = scorer(variable.measure)
            except UnknownAnswerError as error:
                again = " After a change to the study, fit again." if variable.measure.heading in str(error) else ""
                raise InputError(f"{error}{again}") from None
            _stop_at_new_strays(variable, scored[variable.name], scorer.survey, is_cause=at < len(self.causes))
        return scored

    def arrays(self, survey: Survey, scored: dict[str, Scored]) -> Coded:
        shape = (survey.size, len(self.outcomes))
        observed, prorated, rest_counts, part_counts = np.full(shape, np.nan), np.zeros(shape, bool), np.ones(shape), {}
        modelled, causes = observed.copy(), [cause.name for cause in self.causes]
        for k, outcome in enumerate(self.outcomes):
            split, counts = self.splits.get(outcome.name), dict[str, Floats]()
            if own := scored.get(outcome.name):
                observed[:, k] = modelled[:, k] = own.scores.to_numpy()
                prorated[:, k] = own.prorated.to_numpy()
                if split:
                    modelled[:, k], rest_counts[:, k], counts = split.rest_of(outcome, own)
            for name, slope in split.slopes.items() if split else ():
                part_counts[causes.index(name), k] = slope * counts.get(name, np.ones(shape[0]))
        known = (each for each in self.causes + self.outcomes if each.name in scored)
        flags = {
            f"{each.name} {column}": flag
            for each in known
            for column, flag in self_harm_items(each.measure, scored[each.name]).items()
        }
        raised = any_raised(flags).cast(pl.Float64).to_numpy() if flags else np.full(shape[0], np.nan)
        values = np.column_stack([scored[name].scores.to_numpy() for name in causes])
        pooled = np.column_stack([cause.measure.pooled(scored[cause.name].codes).to_numpy() for cause in self.causes])
        coded = Coded(
            ids(survey, self.id_in(survey)),
            values,
            pooled,
            observed,
            modelled,
            prorated,
            rest_counts,
            part_counts,
            raised,
            Design.simple(shape[0]),
        )
        if not (clock := self.clock):
            return coded
        return self.over_time(
            coded, clock.read(survey, self.id_in(survey)), clock.as_given(survey), clock.is_in(survey)
        )

    def over_time(self, coded: Coded, timeline: Timeline, given: pl.Series, is_timed: bool = True) -> Coded:
        """With each row's causes as the model uses them: lagged, or carried from the row where they were asked."""
        clock = self.clock
        assert clock
        # [now or next, row, cause]: the row whose answer is used. The row −1 is a gap.
        sources = np.tile(np.arange(len(given))[:, None], (2, 1, len(self.causes)))
        for j, cause in enumerate(self.causes if is_timed else ()):
            if lag := clock.lags.get(cause.name):
                sources[:, :, j] = [timeline.earlier(clock.steps(timeline.time), back) for back in (lag, lag - 1)]
            elif cause.name in clock.carried:
                sources[:, :, j] = timeline.nearest(~np.isnan(coded.causes[:, j]) | coded.pooled[:, j])
        now, following = (np.where(rows < 0, np.nan, np.take_along_axis(coded.causes, rows, 0)) for rows in sources)
        history = History.of(Panel(timeline.person, timeline.time, now, coded.modelled))
        waves = Waves(timeline.person, timeline.time, given, history.rows, following, history)
        pooled = np.take_along_axis(coded.pooled, sources[0], 0) & (sources[0] >= 0)
        return replace(
            coded, causes=now, pooled=pooled, waves=waves, design=timeline.for_rows(Design.simple(timeline.people))
        )


def _stop_at_new_strays(variable: Variable, scored: Scored, survey: Survey, is_cause: bool) -> None:
    """A range that was only inferred lets new values through, but no new refusal code, nor a cause's gross outlier."""
    if variable.declared:
        return
    size = len(variable.measure.items)
    low, high = variable.seen if variable.step else variable.reach
    for item, codes in zip(variable.measure.items, scored.codes, strict=False):
        lowest, highest = ((end - variable.measure.offset) / variable.measure.gain / size for end in (low, high))
        # The items of a sum can lie above the mean of the highest sum, and continuous values above their reach.
        margin = highest - lowest if size > 1 or not variable.step else 0
        for value in codes.filter(~codes.is_between(lowest, highest)).unique().sort():
            is_outlier = (
                is_cause
                and max(lowest - value, value - highest) > OUTLIER_WIDTHS * variable.span / variable.measure.gain
            )
            if is_outlier or is_refusal_code(value, lowest, highest + margin):
                times = count(len(codes.filter(codes == value)), "time", "times")
                raise InputError(
                    f"In {survey.source}, column {item.column!r} holds {show(value)} ({times}), which no fitted person "
                    f"came near{'' if is_outlier else ' and which often means no answer'}. Correct it, or declare it "
                    f"as `missing` or declare the `range` under {variable.measure.heading} and fit again."
                )
