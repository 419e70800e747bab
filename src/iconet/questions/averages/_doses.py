"""Dose and response: the mean outcomes with everyone at each level of a cause, by band of the factor."""

import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._change import Change, Step
from iconet.questions._prediction import Counterfactuals
from iconet.questions.averages._comparison import Comparison
from iconet.questions.averages._grouping import Groups, factor_bands, numbered
from iconet.questions.averages._means import means
from iconet.questions.averages._people import People
from iconet.study import FEWEST, Cohort

POINTS = 5  # Along a cause with many levels.


def dose_response(fitted: Fitted, cohort: Cohort, progress: Progress) -> pl.DataFrame:
    """The mean over everyone is that of `effect`, and the model says how far each band lies from it.

    Leaves out levels and bands of fewer than FEWEST people.
    """
    codebook, steps = fitted.codebook, []
    for j, cause in enumerate(codebook.causes):
        values = np.array(cause.levels if cause.held else np.linspace(*cause.reach, POINTS))
        if not cause.fixed and not cause.unordered:
            steps += [Step(j, cause, "set", value) for value in values[~cause.is_rare(values)].tolist()]
    schema = {"cause": str, "value": float, "band": str, "outcome": str, "mean": float}
    if not steps:
        return pl.DataFrame(schema=schema)
    people, everyone = People(fitted, cohort, progress), Groups.everyone(cohort.survey.size)
    bands = everyone._replace(labels=pl.DataFrame({"group": ["everyone"]}))
    if fitted.estimator.factor_width:
        bands = Groups(*numbered([factor_bands(fitted, cohort)]))

    def measure(some: Counterfactuals, _: object) -> Floats:
        return np.stack([some.group.mean(some.scores + some.under(Change((step,)))) for step in steps], 1)

    found = means(people, [Comparison(Change((step,))) for step in steps], everyone)
    overall = np.concatenate([each.before.value + each.change.value for each in found])  # [step, outcome]
    modelled, names = people.posterior_means(measure, bands, len(steps)), bands.labels["group"]
    weights = np.bincount(bands.member, cohort.design.weights) * ~np.isnan(modelled[:, 0, 0])
    levels = overall + modelled - np.average(np.nan_to_num(modelled), 0, weights)
    is_shown = (people.census([], bands.member).people >= FEWEST) & (weights > 0) & names.is_not_null().to_numpy()
    rows = [
        (steps[s].cause.name, steps[s].value, names[b], codebook.outcomes[k].name, mean)
        for (s, b, k), mean in np.ndenumerate(levels.clip(*codebook.ends).swapaxes(0, 1))
        if is_shown[b]
    ]
    return pl.DataFrame(rows, schema, orient="row")
