"""From a survey to the arrays that methods see, the same way in fitting and in answering."""

from dataclasses import dataclass
from itertools import combinations

import msgspec
import numpy as np
import polars as pl

from iconet._arrays import Bools, Floats
from iconet._errors import InputError, count, suggest
from iconet._scale import Scale
from iconet._words import fold, show
from iconet.reading import Survey
from iconet.study._contradictions import check_coding
from iconet.study._parts import Split
from iconet.study._resolve import measures
from iconet.study._rows import ids, kept, require_one_row_each
from iconet.study._scores import Scored, Scorer, Tally
from iconet.study._spec import Study
from iconet.study._suspects import is_refusal_code
from iconet.study._variable import FEWEST, Variable

LEAST_PEOPLE = 20  # Who have each cause and outcome. Fewer cannot show even a strong straight-line effect.


@dataclass(frozen=True)
class Coded:
    """People as arrays, with NaN for a gap."""

    ids: pl.Series
    causes: Floats  # [person, cause]
    observed: Floats  # [person, outcome]
    modelled: Floats  # [person, outcome]: the observed score, or its rest where causes are split off
    prorated: Bools  # [person, outcome]
    rest_counts: Floats  # [person, outcome]: what a point of `modelled` adds to the score
    part_counts: dict[tuple[int, int], Floats]  # for a cause and an outcome, [person]: the same for the cause


class Codebook(msgspec.Struct, frozen=True):
    """All that a model keeps of its study and its sample. This is part of the model file's format."""

    id: str | None
    causes: tuple[Variable, ...]
    outcomes: tuple[Variable, ...]
    splits: dict[str, Split]
    people: int
    tallies: dict[str, Tally]

    @property
    def acts_on(self) -> Bools:
        """[cause, outcome]. What is adjusted for acts on every outcome."""
        return np.array(
            [[y.causes is None or x.fixed or x.name in y.causes for y in self.outcomes] for x in self.causes]
        )

    @property
    def ends(self) -> Floats:
        """The outcomes' lowest and highest scores, [2, outcome]."""
        return np.transpose([(outcome.scale.low, outcome.scale.high) for outcome in self.outcomes])

    @property
    def why_no_factor(self) -> str:
        """The reason to give where a model has none."""
        return "one outcome cannot tell it from noise" if len(self.outcomes) == 1 else "the outcomes share none"

    def id_in(self, survey: Survey) -> str | None:
        """The id column, unless these are new people who have none."""
        return self.id if self.id and fold(self.id) in map(fold, survey.table.columns) else None

    def columns(self) -> set[str]:
        items = (item for v in self.causes + self.outcomes for item in v.measure.items + v.measure.others)
        return {item.column for item in items} | ({self.id} if self.id else set())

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
        """Code the people to answer for. Unless `need_outcomes`, their outcomes are not read."""
        scorer, scored = Scorer(survey), {}
        for variable in self.causes + self.outcomes * need_outcomes:
            scored[variable.name] = scorer(variable.measure)
            _stop_at_new_refusals(variable, scored[variable.name], survey)
        return self._arrays(survey, scored)

    def _arrays(self, survey: Survey, scored: dict[str, Scored]) -> Coded:
        shape = (len(survey.table), len(self.outcomes))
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
        values = np.column_stack([scored[name].scores.to_numpy() for name in causes])
        return Coded(ids(survey, self.id_in(survey)), values, observed, modelled, prorated, rest_counts, part_counts)


def prepare(survey: Survey, study: Study) -> tuple[Codebook, Coded, tuple[str, ...]]:
    """Settle the codebook on the people to fit, and code them. Also returns what was left out, in sentences."""
    if not study.outcomes or not study.causes:
        raise InputError("A model needs at least one cause and one outcome. Give a study, or name them.")
    survey = kept(survey, study)
    require_one_row_each(survey, study)
    scorer, scored, variables = Scorer(survey), {}, {}
    for name, measure in measures(study, survey, [*study.outcomes, *study.causes]).items():
        own = scored[name] = scorer(measure)
        check_coding(measure, study.entries[name], own.codes, survey)
        scores = own.scores.drop_nulls().to_numpy()
        if len(scores) < LEAST_PEOPLE:
            raise InputError(
                f"In {survey.source}, {name} is known for {count(len(scores))}. A model needs {LEAST_PEOPLE}."
            )
        complete = own.scores.filter(own.gaps == 0).drop_nulls().to_numpy()
        variables[name] = Variable.seen_in(measure, study.entries[name], scores, complete, survey.source)
    causes, outcomes = ([variables[name] for name in names] for names in (study.causes, study.outcomes))
    splits = {y.name: split for y in outcomes if (split := Split.find(y, causes, scored, survey))}
    tallies = {name: own.tally for name, own in scored.items()}
    codebook = Codebook(study.id or survey.id, tuple(causes), tuple(outcomes), splits, len(survey.table), tallies)
    coded = codebook._arrays(survey, scored)
    _require_distinct(causes + outcomes, np.hstack([coded.causes, coded.modelled]), survey)
    _require_overlap(codebook, coded, survey)
    return codebook, coded, survey.notes


def _require_overlap(codebook: Codebook, coded: Coded, survey: Survey) -> None:
    """An effect that nobody's answers bear on would come out as 0, and look like a finding."""
    for j, k in np.argwhere(codebook.acts_on):
        given = coded.causes[~np.isnan(coded.causes[:, j] + coded.modelled[:, k]), j]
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
            raise InputError(
                f"In {survey.source}, {variables[i].name} and {variables[j].name} are the same thing: one follows from "
                "the other for everyone. Leave one out."
            )


def _stop_at_new_refusals(variable: Variable, scored: Scored, survey: Survey) -> None:
    """A range that was only inferred lets new values through, but not a refusal code that fitting never met."""
    if variable.declared:
        return
    size = len(variable.measure.items)
    low, high = (variable.scale.low, variable.scale.high) if variable.step else variable.reach
    for item, codes in zip(variable.measure.items, scored.codes, strict=False):
        lowest, highest = ((end - variable.measure.offset) / variable.measure.gain / size for end in (low, high))
        # The items of a sum can lie above the mean of the highest sum, so they get more room.
        room = (highest - lowest) * (size > 1 or not variable.step)
        for value in codes.filter(~codes.is_between(lowest, highest)).unique().sort():
            if is_refusal_code(value, lowest, highest + room):
                times = count(len(codes.filter(codes == value)), "time", "times")
                raise InputError(
                    f"In {survey.source}, column {item.column!r} holds {show(value)} ({times}), which no fitted person "
                    "came near and which often means no answer. Declare it as `missing`, or declare the `range`, "
                    f"under {variable.measure.heading} and fit again."
                )
