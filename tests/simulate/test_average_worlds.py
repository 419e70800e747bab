"""The yardsticks of benchmarks/averages.py: its truths, and the regression whose width it compares."""

import importlib

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf


@pytest.fixture
def averages(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    return importlib.import_module("averages")


def test_the_truth_of_a_mediation_is_the_natural_effects_of_the_equations(averages):
    world = averages.WORLDS["mediation"]
    truth = {(cell.outcome, cell.row): value for cell, value in world.truth(world.questions[0], 20_000).items()}
    assert truth["y", "direct"] == pytest.approx(-0.2)
    assert truth["y", "indirect"] == pytest.approx(0.6 * -0.3)
    assert truth["y_by_arm", "indirect"] == pytest.approx(0.6 * -0.6)
    controls = world.complete(20_000, 0, {"set": {"exposed": 0}})
    assert truth["y_by_arm", "direct"] == pytest.approx(-0.2 - 0.3 * controls["coping"].mean())


def test_the_truth_of_groups_is_each_ones_effect_and_its_difference_from_the_first(averages):
    world = averages.WORLDS["moderator"]
    truth = world.truth(world.questions[1], 20_000)
    people = pl.DataFrame(world.complete(20_000, 0))
    first = -0.3 * (people.filter(site=0)["stress"] > 0).mean()
    assert truth["y", "mean_change", "0"] == pytest.approx(first)
    assert truth["y", "difference", "2"] == pytest.approx(-first)


def test_dropout_is_monotone_and_takes_most_of_the_treated_who_score_high(averages):
    table = averages.WORLDS["dropout"].sample(20_000, 0)
    gaps = table.select(pl.col("^wave.$").is_null()).to_numpy()
    assert (np.diff(gaps.astype(int)) >= 0).all()
    assert table.filter(pl.col("wave1") >= 6, exposed=1)["wave2"].is_null().mean() == pytest.approx(0.7, abs=0.03)


def test_the_regression_has_the_usual_robust_interval_for_a_contrast(averages):
    world = averages.WORLDS["3 causes"]
    table = world.sample(300, 0)
    usual = smf.ols("y ~ exposed + stress + dose", table.to_pandas()).fit(cov_type="HC2", use_t=True)
    found = averages.regression(world, world.questions[0], table, "y")
    assert [found["regression_low"], found["regression_high"]] == pytest.approx(
        usual.conf_int().loc["exposed"].tolist()
    )
