"""The correction of averages gives no one person away, and stays honest where it must hold back."""

import numpy as np
import polars as pl
import pytest

import iconet
from iconet._design import Design
from iconet._scale import Scale
from iconet._splines import Splines
from iconet.debiasing import fit_correction
from iconet.model import Sample

SCALES = [Scale(0, 2, 1, nominal=True), Scale(0, 3, 1), Scale(0, 1, 1), Scale()]


class GuessesZero:
    """An estimator whose residuals are the scores themselves."""

    def __init__(self, outcomes):
        self.outcome_count = outcomes

    def typical(self, causes):
        return None

    def outcomes(self, scenarios, causes):
        return np.broadcast_to([-1.0, 1.0], (len(causes), self.outcome_count, 2))


def simulated(people=400):
    """The first person alone holds a nominal level, an ordinal end and a yes, and has the highest income."""
    rng = np.random.default_rng(0)
    causes = np.c_[rng.integers(0, 2, people), rng.integers(0, 3, people), np.zeros(people), rng.normal(size=people)]
    causes[0] = 2, 3, 1, causes[:, 3].max() + 0.01
    return causes, rng.normal(size=(people, 1))


def corrected(causes, scores):
    acts_on, scales = np.ones((4, scores.shape[1]), bool), [Scale()] * scores.shape[1]
    sample = Sample(causes, scores, SCALES, scales, acts_on, acts_on[:, 0], Design.simple(len(causes)))
    return fit_correction(GuessesZero(scores.shape[1]), sample, imputer=None)


def test_no_knot_is_a_value_that_few_people_hold():
    causes, scores = simulated()
    splines = corrected(causes, scores).splines
    region, pain, yes, income = (splines.knots[splines.cause == j] for j in range(4))
    assert (region.tolist(), pain.tolist(), yes.tolist()) == ([0, 1], [0, 1, 2], [0])
    assert income == pytest.approx(income.round(1))
    assert min((causes[:, 3] <= income[0]).sum(), (causes[:, 3] >= income[-1]).sum()) >= 5


def test_one_persons_score_hardly_moves_the_correction_at_their_own_row():
    causes, scores = simulated()
    raised = scores + 10 * (np.arange(len(scores)) == 0)[:, None]
    before, after = corrected(causes, scores), corrected(causes, raised)
    own_row = before.splines.mean(causes[:1, None], np.ones((1, 1)))[0]
    assert abs((after.coefficients - before.coefficients) @ own_row) < 2


def test_the_only_score_at_a_common_level_is_not_kept_and_the_other_outcome_loses_nothing():
    causes, scores = simulated()
    scores, holders = np.c_[scores + causes[:, [0]], scores], np.flatnonzero(causes[:, 0] == 1)
    scores[holders, 1] = np.nan
    scores[holders[0], 1] = 10
    found = corrected(causes, scores)
    contrast = found.splines.total(0, np.array([1.0, 0.0]), np.array([1.0, -1.0]))
    assert found.coefficients @ contrast == pytest.approx([1, 0], abs=0.3)
    assert np.linalg.norm(found.errors @ contrast, axis=1) == pytest.approx([0.1, 1], rel=0.2)


def test_splines_give_an_ordered_cause_back_even_past_their_knots():
    causes, _ = simulated()
    splines = Splines.of(causes, SCALES, 5)
    linear = splines.mean(causes[:, None], np.ones((len(causes), 1))) @ splines.linear
    for j in (1, 3):
        assert np.ptp(linear[:, splines.linear_cause == j][:, 0] - causes[:, j]) < 1e-9


def test_an_average_at_a_level_of_three_people_is_as_uncertain_as_three_scores():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"rare": np.arange(300) < 3, "x": rng.normal(size=300), "y": rng.normal(size=300)})
    study = {"causes": {"rare": {"range": [0, 1]}, "x": {}}, "outcomes": {"y": {}}}
    table = table.cast({"rare": int})
    effect = iconet.fit(table, study, quiet=True).effect(table, set={"rare": 1}).row(0, named=True)
    assert effect["high"] - effect["low"] > 2 * 1.96 / np.sqrt(3) * 0.9
