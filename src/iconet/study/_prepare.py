"""Settling a codebook on the people to fit, and refusing what no method could fit."""

from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from iconet import _limits
from iconet._arrays import Floats, Ints
from iconet._design import Design
from iconet._errors import InputError, UnusableColumnError, count
from iconet.reading import Survey
from iconet.study._clock import Clock
from iconet.study._codebook import Codebook, Coded
from iconet.study._cohort import Cohort
from iconet.study._contradictions import check_coding
from iconet.study._distinct import require_distinct, require_independent
from iconet.study._evidence import require_evidence, require_lagged
from iconet.study._measure import Measure, without_overlap
from iconet.study._parts import Split
from iconet.study._pooling import with_pools
from iconet.study._reshape import arranged
from iconet.study._resolve import measures
from iconet.study._rounding import TAIL
from iconet.study._rows import kept, require_one_row_each
from iconet.study._sample import parts_of, sample_of, sampled
from iconet.study._sampling import Sampling
from iconet.study._scores import Scorer, Tally
from iconet.study._spec import Study
from iconet.study._thresholds import LEAST_PEOPLE, SMALLEST_CELL
from iconet.study._timeline import Timeline
from iconet.study._variable import Variable


class Prepared(NamedTuple):
    codebook: Codebook
    coded: Coded
    notes: tuple[str, ...]  # what was left out, in sentences
    everyone: Cohort | None = None  # where `coded` holds only a sample of them
    people: Design | None = None  # with `time`: everyone's entry, at their number in `Waves.person`


class _People(NamedTuple):
    """Those to fit."""

    everyone: Survey
    scorer: Scorer  # of the rows that are held in memory
    rows: Ints  # where those lie among everyone's
    clock: Clock | None
    timeline: Timeline | None  # everyone's

    @property
    def held(self) -> Timeline | None:
        """The timeline of the rows in memory."""
        return self.clock.read(self.scorer.survey, self.everyone.id) if self.clock else None


def prepare(survey: Survey, study: Study, as_published: bool = False) -> Prepared:
    """Settle the codebook on the people to fit, and code them.

    If `as_published`, no score is split, and only complete rows are kept.
    """
    if not study.outcomes or not study.causes:
        raise InputError("A model needs at least one cause and one outcome. Give a study, or name them.")
    _limits.CAUSES.check(len(study.causes), "The study has")
    _limits.OUTCOMES.check(len(study.outcomes), "The study has")
    if study.time and as_published:
        raise InputError("The paper's method takes one row for each person. Replace `time` by a `keep` of one wave.")
    people, found = _people_and_measures(survey, study)
    survey, scorer = people.everyone, people.scorer
    found = with_pools(found, scorer, study, people.held, as_published)
    codebook, coded = _settled(people, study, found, as_published)
    _limits.LEVELS.check(levels := sum(cause.distinct for cause in codebook.causes), "The causes have")
    _limits.EFFECTS.check(levels * len(codebook.outcomes), "The study has")
    if overlapping := {name: outcome for name, outcome in study.outcomes.items() if outcome.overlap}:
        for name, outcome in overlapping.items():
            try:
                found[name] = without_overlap(found[name], outcome)
            except InputError as error:
                raise InputError(f"Under {study.heading(name)}: {error}") from error
        rest, their_rests = _settled(people, study, found, as_published)
        codebook = msgspec.structs.replace(codebook, without_overlap=rest)
        coded = replace(coded, without_overlap=their_rests)

    coded, everyone, notes = replace(coded, design=codebook.design(scorer.survey)), None, survey.notes
    if (study.strata or study.clusters) and coded.design.units().freedom < 2:
        raise InputError(
            f"In {survey.source}, the `strata` and `clusters` leave too few clusters to compare: an interval needs at "
            "least 2 more of them than there are strata. Check the two columns, or leave them out of the study."
        )
    if as_published:
        notes += _on_sample("The paper's method is fitted", survey, scorer.survey)
        codebook, coded = _complete_rows(codebook, coded, survey)
    elif scorer.survey.size < survey.size:
        codebook = _counted(codebook, coded, survey, people.timeline)
        everyone = Cohort(codebook, survey, codebook.design(survey))
    require_evidence(codebook, coded, survey.source)
    design = people.timeline.design(codebook.sampling, survey) if people.timeline else None
    return Prepared(codebook, coded, notes + _on_rare_answers(codebook), everyone, design)


def settle(survey: Survey, study: Study) -> Prepared:
    """The same for a graph, whether or not the study would make a model. A graph holds no level, so none is pooled."""
    people, found = _people_and_measures(survey, study)
    survey, scorer = people.everyone, people.scorer
    notes = survey.notes + _on_sample("The graph is found", survey, scorer.survey)
    codebook, coded = _settled(people, study, found, as_published=False)
    return Prepared(codebook, replace(coded, design=codebook.design(scorer.survey)), notes)


def _people_and_measures(survey: Survey, study: Study) -> tuple[_People, dict[str, Measure]]:
    """Also returns how each entry is read."""
    survey, clock, timeline = kept(arranged(survey, study), study), None, None
    if study.time:
        clock, timeline = Clock.seen_in(survey, study)
    else:
        require_one_row_each(survey, study)
    rows = sampled(survey, study.answer_columns(), timeline)
    sample = sample_of(survey, study.answer_columns(), rows)
    found = measures(study, sample, [*study.outcomes, *study.causes])
    return _People(survey, Scorer(sample), np.flatnonzero(rows), clock, timeline), found


def _on_sample(what: str, survey: Survey, sample: Survey) -> tuple[str, ...]:
    if sample.size == survey.size:
        return ()
    return (f"{what} on a sample of {sample.size:,} of the {count(survey.size)}.",)


def _on_rare_answers(codebook: Codebook) -> tuple[str, ...]:
    notes = []
    for cause in codebook.causes:
        if pool := cause.measure.pool:
            fate = "taken as gaps" if pool.is_gap else "pooled into one level"
            notes.append(f"Answers to {cause.name} that under {SMALLEST_CELL} people gave are {fate}, and not named.")
        elif cause.held and sum(cause.held) - max(cause.held) < SMALLEST_CELL:
            notes.append(
                f"Under {SMALLEST_CELL} people differ from the rest in {cause.name}, so its effect is unsure and "
                "may tell of their own scores. Leave it out of a model that you will share."
            )
    return tuple(notes)


def _settled(people: _People, study: Study, found: dict[str, Measure], as_published: bool) -> tuple[Codebook, Coded]:
    scorer, survey, timeline, scored, variables = people.scorer, people.scorer.survey, people.held, {}, {}
    for name, measure in found.items():
        own = scored[name] = scorer(measure)
        check_coding(measure, study.entries[name], own.codes, survey)
        scores, known = _held(own.scores.to_numpy(), timeline), own.scores.is_not_null().to_numpy()
        if (holders := len(np.unique(timeline.person[known])) if timeline else len(scores)) < LEAST_PEOPLE:
            raise UnusableColumnError(
                f"In {survey.source}, {name} is known for {count(holders)}. A model needs {LEAST_PEOPLE}.", name
            )
        complete = own.scores.filter(own.gaps == 0).drop_nulls().to_numpy()
        variables[name] = Variable.seen_in(measure, study.entries[name], scores, complete, survey.source)
    causes, outcomes = ([variables[name] for name in names] for names in (study.causes, study.outcomes))
    # An earlier wave's answer to an item is no part of this wave's score.
    present = [cause for cause in causes if not study.causes[cause.name].lag]
    splits = {y.name: split for y in outcomes if not as_published and (split := Split.find(y, present, scored, survey))}
    tallies = {name: own.tally for name, own in scored.items()}
    sampling = Sampling(study.weight, study.strata, study.clusters)
    codebook = Codebook(study.id or survey.id, tuple(causes), tuple(outcomes), splits, survey.size, tallies, sampling)
    if people.clock and timeline:
        whole = (x.name for x in present if not any(x.name in split.parts for split in splits.values()))
        carried = tuple(name for name in whole if timeline.is_constant(scored[name].scores.to_numpy()))
        clock = msgspec.structs.replace(people.clock, carried=carried)
        codebook = msgspec.structs.replace(codebook, people=timeline.people, clock=clock)
    coded = codebook.arrays(survey, scored).among(people.timeline, people.rows)
    require_lagged(codebook, coded, survey.source)
    require_distinct(causes + outcomes, np.hstack([coded.causes, coded.modelled]), survey.source)
    require_independent(causes, coded.causes, survey.source)
    return codebook, coded


def _held(scores: Floats, timeline: Timeline | None) -> Floats:
    """Without gaps. Many rows of one person must not make a value seem common enough for a model to hold it."""
    return timeline.held(scores) if timeline else scores[~np.isnan(scores)]


def _counted(codebook: Codebook, sample: Coded, survey: Survey, timeline: Timeline | None) -> Codebook:
    """With everyone's counts in place of the sample's. This also checks every answer, ahead of the long work."""
    variables = {each.name: each for each in codebook.causes + codebook.outcomes}
    tallies, ends = {name: np.zeros(3, int) for name in variables}, dict.fromkeys(variables, np.zeros(0))
    held = {name: np.zeros(len(each.held), int) for name, each in variables.items()}
    for part, rows in parts_of(survey, timeline):
        for name, own in codebook.scored(Scorer(part.holding(codebook.columns()))).items():
            scores = _held(own.scores.to_numpy(), timeline and timeline.only(rows))
            tallies[name] += msgspec.structs.astuple(own.tally)
            held[name] += variables[name].held_among(scores)
            order = np.sort(np.r_[ends[name], scores])
            ends[name] = np.delete(order, np.s_[TAIL:-TAIL])
    in_sample = sample.waves and Timeline(sample.waves.person, sample.waves.time)
    for (name, each), column in zip(variables.items(), np.hstack([sample.causes, sample.observed]).T, strict=True):
        # Everyone's tails, around the sample's middle.
        scores = np.r_[ends[name], np.sort(_held(column, in_sample))[TAIL:-TAIL]]
        counted = each.with_rounded_ends(scores, is_outcome=each in codebook.outcomes).counted(scores)
        variables[name] = msgspec.structs.replace(counted, held=tuple(held[name].tolist()))
    causes, outcomes = (tuple(variables[v.name] for v in some) for some in (codebook.causes, codebook.outcomes))
    counts = {name: Tally(*tally.tolist()) for name, tally in tallies.items()}
    rest = codebook.without_overlap and msgspec.structs.replace(codebook.without_overlap, causes=causes)
    people = timeline.people if timeline else survey.size
    return msgspec.structs.replace(
        codebook, causes=causes, outcomes=outcomes, people=people, tallies=counts, without_overlap=rest
    )


def _complete_rows(codebook: Codebook, coded: Coded, survey: Survey) -> tuple[Codebook, Coded]:
    variables, coded = codebook.causes + codebook.outcomes, coded.only(coded.complete)
    people, values = len(coded.ids), np.hstack([coded.causes, coded.modelled]).T
    if people < LEAST_PEOPLE:
        worst = max(codebook.tallies, key=lambda name: codebook.tallies[name].unscored)
        raise InputError(
            f"The paper's method needs {LEAST_PEOPLE} complete rows, but {survey.source} has {people}. Leave out "
            f"{worst}, which has the most gaps, or use the default method, which keeps people with gaps."
        )
    for variable, column in zip(variables, values, strict=True):
        if np.ptp(column) == 0:
            raise InputError(f"In {survey.source}, {variable.name} is the same in every complete row. Leave it out.")
    counted, causes = tuple(map(Variable.counted, variables, values)), len(codebook.causes)
    return msgspec.structs.replace(
        codebook, causes=counted[:causes], outcomes=counted[causes:], people=people, incomplete=codebook.people - people
    ), coded
