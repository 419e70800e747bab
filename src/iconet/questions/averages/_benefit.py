"""Thirds of the predicted change, as in the sorted group effects of Chernozhukov and others (2025).

Each half of the people is ranked by a model of the other half, from their causes alone. So nobody's own score helps to
pick their third, and the thirds' effects test the ranking.
"""

from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np
import polars as pl

from iconet._arrays import Bools, Floats, Ints
from iconet._errors import InputError
from iconet._work import Progress, on_all_cores, stage
from iconet.fitting import Fitted, refit
from iconet.inference import summed
from iconet.questions._change import Change, Step
from iconet.questions.averages._comparison import Comparison, Means
from iconet.questions.averages._grouping import By, Groups, numbered, thirds
from iconet.questions.averages._people import People
from iconet.questions.averages._rows import CHUNK
from iconet.study import LEAST_PEOPLE, Prepared

MOST_FITTED = 20_000  # Of each half.


@dataclass(frozen=True)
class Benefits:
    people: People
    first_half: Bools  # [person]
    predicted: Floats  # [person, outcome]
    #: The same, had everyone started from one value of each changed cause. Its thirds do not depend on those causes,
    #: and so each holds people to compare.
    standardised: Floats

    @classmethod
    def of(cls, people: People, comparison: Comparison, by: By, progress: Progress) -> Self:
        fitted, cohort = people.fitted, people.cohort
        if fitted.waves:
            raise InputError('by="benefit" needs one row for each person. Pick one wave with `keep`.')
        if comparison.both.rows is not None:
            raise InputError('by="benefit" needs the same change for everyone. Give each cause one value.')
        if len(by.names) > 1:
            raise InputError('by="benefit" stands alone. To see it within a group, filter the table first.')
        if fitted.estimator.scenario_count == 1:
            raise InputError(f'{fitted.estimator.title.capitalize()} has no intervals to test by="benefit" with.')
        first = cohort.design.first_half(np.random.default_rng(fitted.seed))
        response = people.response(np.ones(len(fitted.codebook.outcomes), bool), comparison.followers(fitted))
        models = [_refitted(people, own, stage(progress, at, 2)) for at, own in enumerate((~first, first))]
        comparisons = [comparison, _from_one_value(people, comparison)]

        def changes(chunk: tuple[Ints, Floats]) -> Floats:
            places, causes = chunk[0], fitted.imputer.impute(chunk[1], 1).values[:, 0]
            found = np.zeros((len(comparisons), len(causes), len(response.outcomes)), np.float32)
            for model, half in zip(models, (first[places], ~first[places]), strict=True):
                for own, each in zip(found, comparisons, strict=True) if half.any() else ():
                    new, old = (
                        replace(response, fitted=model).predicted(change.apply(causes[half]), places[half])
                        for change in (each.change, each.versus)
                    )
                    own[half] = (new - old)[:, : own.shape[1]]
            return found

        chunks = (
            (coded.start + own, coded.causes[own])
            for coded in cohort
            for own in np.array_split(np.arange(len(coded.ids)), -(-len(coded.ids) // CHUNK))
        )
        return cls(people, first, *np.concatenate(list(on_all_cores(changes, chunks)), 1))

    def groups(self, outcome: int) -> Groups:
        """A benefit is a move in the outcome's `better` direction, or else in that of the mean prediction."""
        predicted, weights = self.predicted[:, outcome], self.people.cohort.design.weights
        better = self.people.fitted.codebook.outcomes[outcome].measure.better
        sign = (1 if better == "higher" else -1) if better else np.sign(weights @ predicted) or 1
        labels, member = numbered([thirds("benefit").gather(self._thirds(sign * predicted))])
        sums = summed(np.c_[predicted, np.ones(len(member))], member, len(labels), weights)
        labels = labels.with_columns(predicted_change=sums[:, 0] / sums[:, 1].clip(1e-300))
        strata = np.unique(self._thirds(sign * self.standardised[:, outcome]), return_inverse=True)[1]
        return Groups(labels, member, strata)

    def _thirds(self, values: Floats) -> Ints:
        """Within each half, whose model has a level of its own. People with the same value stay together."""
        table = pl.DataFrame({"value": values, "half": self.first_half})
        share = (pl.col("value").rank() - 0.5) / pl.len()
        return table.select((3 * share).over("half").cast(pl.Int8)).to_series().to_numpy()


def allowing_for_folds(found: Means) -> Means:
    """Each half's scores rank the other half, so where no ranking is real, the two halves' chance findings agree.

    Were they to agree wholly, the error of a third's distance from the whole would be √2 times that of independent
    halves. That bound is used.
    """
    distances = found.change - found.whole
    more = replace(distances, value=0 * distances.value) * (np.sqrt(2) - 1)
    return found._replace(change=(found.change + more).where(found.change.se > 0, found.change))


def _refitted(people: People, half: Bools, progress: Progress) -> Fitted:
    """The outcomes' model, from these people. The edges' mechanisms never saw an outcome, and so they stay."""
    fitted, codebook = people.fitted, msgspec.structs.replace(people.fitted.codebook, without_overlap=None)
    coded = replace(people.cohort, codebook=codebook).only(half).some(MOST_FITTED) if half.any() else None
    for at, variable in enumerate(codebook.causes + codebook.outcomes):
        values = np.c_[coded.causes, coded.modelled][coded.design.weights > 0, at] if coded else np.zeros(0)
        if len(known := values[~np.isnan(values)]) < LEAST_PEOPLE or not np.ptp(known):
            raise InputError(
                f'by="benefit" fits the model to each half of the people, and one has too little of {variable.name}: '
                f"it must be known for {LEAST_PEOPLE} of them, and differ among those."
            )
    assert coded
    again = refit(fitted, msgspec.structs.replace(fitted.study, edges=()), Prepared(codebook, coded, ()), progress)
    return replace(fitted, estimator=again.estimator)


def _from_one_value(people: People, comparison: Comparison) -> Comparison:
    """The change of the typical person whom it moves, made for everyone."""
    causes = people.table.sample.causes
    movers = causes[comparison.differs(causes)]
    start = np.quantile(movers if len(movers) else causes, 0.5, 0, method="lower")

    def setting(change: Change) -> Change:
        values, variables = change.apply(start), people.fitted.codebook.causes
        return Change(tuple(Step(j, variables[j], "set", values[j]) for j in comparison.named), change.propagate)

    return Comparison(setting(comparison.change), setting(comparison.versus))
