"""Settling a codebook on the people to fit, and refusing what no method could fit."""

from dataclasses import replace
from itertools import combinations

import msgspec
import numpy as np

from iconet._arrays import Floats
from iconet._errors import InputError, UnusableColumnError, count
from iconet.reading import Survey
from iconet.study._codebook import Codebook, Coded
from iconet.study._contradictions import check_coding
from iconet.study._measure import Measure, without_overlap
from iconet.study._parts import Split
from iconet.study._resolve import measures
from iconet.study._rows import kept, require_one_row_each
from iconet.study._sampling import Sampling
from iconet.study._scores import Scorer
from iconet.study._spec import Study
from iconet.study._variable import FEWEST, Variable

LEAST_PEOPLE = 20  # Who have each cause and outcome. Fewer cannot show even a strong straight-line effect.


def prepare(survey: Survey, study: Study, as_published: bool = False) -> tuple[Codebook, Coded, tuple[str, ...]]:
    """Settle the codebook on the people to fit, and code them. Also returns what was left out, in sentences.

    If `as_published`, no score is split, and only complete rows are kept.
    """
    if not study.outcomes or not study.causes:
        raise InputError("A model needs at least one cause and one outcome. Give a study, or name them.")
    survey, found = _people_and_measures(survey, study)
    codebook, coded = _settled(survey, study, found, as_published)
    if any(outcome.overlap for outcome in study.outcomes.values()):
        for name, outcome in ((name, outcome) for name, outcome in study.outcomes.items() if outcome.overlap):
            try:
                found[name] = without_overlap(found[name], outcome)
            except InputError as error:
                raise InputError(f"Under {study.heading(name)}: {error}") from error
        rest, their_rests = _settled(survey, study, found, as_published)
        codebook, coded = (
            msgspec.structs.replace(codebook, without_overlap=rest),
            replace(coded, without_overlap=their_rests),
        )
    coded = replace(coded, design=codebook.sampling.read(survey))
    if (study.strata or study.clusters) and coded.design.units().freedom < 2:
        raise InputError(
            f"In {survey.source}, the `strata` and `clusters` leave too few clusters to compare: an interval needs at "
            "least 2 more of them than there are strata. Check the two columns, or leave them out of the study."
        )
    if as_published:
        codebook, coded = _complete_rows(codebook, coded, survey)
    _require_evidence(codebook, coded, survey)
    return codebook, coded, survey.notes


def settle(survey: Survey, study: Study) -> tuple[Codebook, Coded, tuple[str, ...]]:
    """The same, whether or not the study would make a model."""
    survey, found = _people_and_measures(survey, study)
    return *_settled(survey, study, found, as_published=False), survey.notes


def _people_and_measures(survey: Survey, study: Study) -> tuple[Survey, dict[str, Measure]]:
    survey = kept(survey, study)
    require_one_row_each(survey, study)
    return survey, measures(study, survey, [*study.outcomes, *study.causes])


def _settled(survey: Survey, study: Study, found: dict[str, Measure], as_published: bool) -> tuple[Codebook, Coded]:
    scorer, scored, variables = Scorer(survey), {}, {}
    for name, measure in found.items():
        own = scored[name] = scorer(measure)
        check_coding(measure, study.entries[name], own.codes, survey)
        scores = own.scores.drop_nulls().to_numpy()
        if len(scores) < LEAST_PEOPLE:
            raise UnusableColumnError(
                f"In {survey.source}, {name} is known for {count(len(scores))}. A model needs {LEAST_PEOPLE}.", name
            )
        complete = own.scores.filter(own.gaps == 0).drop_nulls().to_numpy()
        variables[name] = Variable.seen_in(measure, study.entries[name], scores, complete, survey.source)
    causes, outcomes = ([variables[name] for name in names] for names in (study.causes, study.outcomes))
    splits = {y.name: split for y in outcomes if not as_published and (split := Split.find(y, causes, scored, survey))}
    tallies = {name: own.tally for name, own in scored.items()}
    sampling, people = Sampling(study.weight, study.strata, study.clusters), len(survey.table)
    codebook = Codebook(study.id or survey.id, tuple(causes), tuple(outcomes), splits, people, tallies, sampling)
    coded = codebook.arrays(survey, scored)
    _require_distinct(causes + outcomes, np.hstack([coded.causes, coded.modelled]), survey)
    return codebook, coded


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


def _require_evidence(codebook: Codebook, coded: Coded, survey: Survey) -> None:
    """An effect that nobody's answers bear on would come out as 0, and look like a finding."""
    for j, k in np.argwhere(codebook.acts_on):
        given = coded.causes[~np.isnan(coded.causes[:, j] + coded.modelled[:, k]) & (coded.design.weights > 0), j]
        if len(given) < FEWEST or np.ptp(given) == 0:
            cause, outcome = codebook.causes[j].name, codebook.outcomes[k].name
            raise InputError(
                f"In {survey.source}, {cause} is known for {count(len(given))} who also have {outcome}, and does not "
                f"vary enough among them to show an effect. Leave it out of the study, or of that outcome's `causes`."
            )


def _require_distinct(variables: list[Variable], values: Floats, survey: Survey) -> None:
    """One column under two names would get half its effect under each, or explain itself."""
    for variable, column in zip(variables, values.T, strict=True):
        if np.count_nonzero(~np.isnan(column)) < LEAST_PEOPLE or np.nanstd(column) == 0:
            raise InputError(
                f"In {survey.source}, too little is left of {variable.name} once its causes are split off."
            )
    values = values[:: max(1, len(values) // 20_000)]
    seen = (~np.isnan(values)).astype(float)
    centred = np.nan_to_num(values - np.nansum(values, 0) / seen.sum(0).clip(1))
    both, sums = seen.T @ seen, centred.T @ seen
    covariance, variance = (
        centred.T @ centred - sums * sums.T / both.clip(1),
        (centred**2).T @ seen - sums**2 / both.clip(1),
    )
    same = (
        (covariance**2 > (1 - 1e-9) * variance * variance.T)
        & (variance > 1e-12)
        & (variance.T > 1e-12)
        & (both >= LEAST_PEOPLE)
    )
    for i, j in combinations(range(len(variables)), 2):
        if same[i, j]:
            raise UnusableColumnError(
                f"In {survey.source}, {variables[i].name} and {variables[j].name} are the same thing: one follows from "
                "the other for everyone. Leave one out.",
                max(variables[i].name, variables[j].name),
            )
