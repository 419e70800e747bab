"""Dose and response: the mean outcomes with everyone at each level of a cause, by band of the factor."""

import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._abduction import Group, each_group
from iconet.questions._change import Change, Step
from iconet.questions._grouping import factor_bands
from iconet.questions._prediction import Counterfactuals
from iconet.questions._totals import thinned
from iconet.study import FEWEST, Cohort

POINTS = 5  # Along a cause with many levels.


def dose_response(fitted: Fitted, cohort: Cohort, progress: Progress) -> pl.DataFrame:
    """Leaves out levels and bands of fewer than FEWEST people. These are the model's own, shrunk means."""
    codebook, coded, steps = fitted.codebook, thinned(cohort, len(fitted.codebook.causes)), []
    for j, cause in enumerate(codebook.causes):
        values = np.array(cause.levels if cause.held else np.linspace(*cause.reach, POINTS))
        if not cause.fixed and not cause.unordered:
            steps += [Step(j, cause, "set", value) for value in values[~cause.is_rare(values)].tolist()]
    if fitted.estimator.factor_width:
        bands = factor_bands(fitted, coded)
    else:
        bands = pl.repeat("everyone", len(coded.ids), eager=True)
    names = [name for name, people in bands.drop_nulls().value_counts().sort(bands.name).rows() if people >= FEWEST]
    is_member = np.array([(bands == name).fill_null(False) for name in names]).reshape(len(names), len(bands))
    members = is_member * coded.design.weights  # [band, person]

    def totals(group: Group) -> list[Floats]:
        people = Counterfactuals.of(group)
        after = (people.scores + people.under(Change((step,))) for step in steps)
        return [members[:, group.people] @ group.mean(scores) for scores in after]

    shape = len(steps), len(names), len(codebook.outcomes)
    sums = sum((np.reshape(each, shape) for each in each_group(fitted, coded, totals, progress)), np.zeros(shape))
    means = sums / members.sum(1)[:, None].clip(1e-300)
    rows = [
        (steps[s].cause.name, steps[s].value, names[b], codebook.outcomes[k].name, mean)
        for (s, b, k), mean in np.ndenumerate(means)
    ]
    return pl.DataFrame(rows, {"cause": str, "value": float, "band": str, "outcome": str, "mean": float}, orient="row")
