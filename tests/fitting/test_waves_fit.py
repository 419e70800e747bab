"""Fitting repeated waves, in simulated panels where the truth is known."""

import pickle
import zipfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import iconet
from iconet._design import Design
from iconet._panel import Panel
from iconet._scale import Scale
from iconet.fitting._links import design_links
from iconet.fitting.waves import _likelihood
from iconet.fitting.waves._prior import Prior
from iconet.fitting.waves._specification import specify_terms
from iconet.fitting.waves._start import starting_point
from iconet.fitting.waves._variogram import fit_courses
from iconet.model.waves import PanelSample
from iconet.model.waves._system import Structure
from iconet.presentation import side_by_side
from iconet.simulate import PanelWorld


def fitted_to(world, people, seed=0, edit=lambda table: table):
    visits = world.draw(people, seed)
    table = edit(world.table(visits))
    truth = world.outcomes(visits, (visits.causes - [1, 0, 0, 0]).clip(0)) - world.outcomes(visits, visits.causes)
    return iconet.fit(table, world.study, quiet=True), table, visits, truth


def changes(model, table, **change):
    return model.what_if(table, **change)["change"].to_numpy().reshape(len(table), -1)


@pytest.fixture(scope="module")
def diary():
    return fitted_to(PanelWorld(30), 80)


def test_the_gradient_is_that_of_the_log_likelihood(monkeypatch):
    monkeypatch.setattr(_likelihood, "TOLERANCE", 1e-7)
    world, rng = PanelWorld(4), np.random.default_rng(0)
    visits = world.draw(40, 0)
    table = np.c_[visits.causes, world.outcomes(visits, visits.causes)]
    table[rng.random(table.shape) < 0.1] = np.nan
    panel, scales = Panel(visits.person, visits.time, table[:, :4], table[:, 4:]), [Scale(0, 27, 1), Scale(0, 21, 1)]
    design = Design.simple(40)._replace(weights=rng.uniform(0.5, 2, 40))
    starts = np.array([-np.inf, -np.inf, -np.inf, 1.5])
    terms = specify_terms(PanelSample(panel, [Scale(0, 4, 1)] * 4, scales, None, starts, starts > 0, design), panel)
    links = design_links(np.arange(2), [own[~np.isnan(own)] for own in panel.outcomes.T], scales)
    courses = fit_courses(panel, terms.causes.of(panel.causes), terms.followed[terms.causes.column], 1.0)
    structure, prior = Structure(terms, courses, links.family), Prior.of(terms, links, 1.0)
    start = starting_point(structure, panel, prior, 1.0)
    likelihood = _likelihood.Likelihood(structure, design, lambda: [panel], start.coefficients)
    vector = prior.vector(start) + 0.2 * rng.normal(size=len(prior.variance)) * np.sqrt(prior.variance)

    gradient = likelihood.with_gradient(prior, vector)[1]
    for own in np.split(np.arange(len(vector)), np.cumsum([np.count_nonzero(sd) for sd in prior.sd])[:-1]):
        step = np.zeros(len(vector))
        step[own] = 1e-4 * rng.normal(size=len(own))
        up, down = (likelihood.with_gradient(prior, vector + sign * step)[0] for sign in (1, -1))
        assert (up - down) / 2 == pytest.approx(gradient @ step, rel=2e-3, abs=1e-7)


@pytest.mark.parametrize("dropout", [0, 0.2])
def test_the_tie_drops_out_within_people_and_stays_between_them(dropout):
    model, table, _, truth = fitted_to(PanelWorld(4, dropout=dropout), 1200)
    assert changes(model, table, shift={"x1": -1}).mean(0) == pytest.approx(truth.mean(0), rel=0.15)
    compared = {(row["change"], row["outcome"]): row for row in side_by_side(model.fitted).to_dicts()}
    real, null = compared["x1 +1", "y1"], compared["x4 +1", "y1"]
    assert real["between_low"] > real["within_high"]
    assert null["within_low"] < 0 < null["within_high"] < null["between_low"]


def test_a_persons_gain_and_level_are_learnt_from_their_history(diary):
    model, table, visits, truth = diary
    found, first = model.factor(table), np.unique(visits.person, return_index=True)[1]
    level = np.bincount(visits.person, visits.rest.sum(1))
    assert np.corrcoef(found["gain"], visits.gain[first])[0, 1] > 0.7
    assert np.corrcoef(found["factor"], level)[0, 1] > 0.9
    assert (
        np.mean(
            (found["gain_low"].to_numpy() < visits.gain[first]) & (visits.gain[first] < found["gain_high"].to_numpy())
        )
        > 0.85
    )
    assert "effects that depend on the factor" in model.form
    answers = model.what_if(table, shift={"x1": -1})
    with_history = answers["change"].to_numpy() - truth.ravel()
    alone = changes(model, table.with_columns(person=pl.int_range(pl.len())), shift={"x1": -1}) - truth
    assert with_history.std() < 0.93 * alone.std()
    true_scores = answers["observed"] + truth.ravel()
    assert true_scores.is_between(answers["low"], answers["high"]).mean() > 0.93


def test_equal_gains_are_not_reported_as_personal():
    assert "effects that depend on the factor" not in fitted_to(PanelWorld(30, gains=0), 80)[0].form


def test_a_cause_that_is_asked_in_every_other_wave_keeps_its_effect():
    def sparse(table):
        return table.with_columns(x1=pl.when(pl.col("time").round() % 2 == 1).then("x1"))

    model, table, _, truth = fitted_to(PanelWorld(6), 900, edit=sparse)
    table, truth = table[:1800], truth[:1800]
    found, asked = changes(model, table, shift={"x1": -1}), table["x1"].is_not_null().to_numpy()
    for rows in (asked, ~asked):
        assert found[rows, 0].mean() == pytest.approx(truth[rows, 0].mean(), rel=0.2)


def test_the_order_of_the_rows_and_the_unit_of_time_do_not_matter(diary):
    model, table, *_ = diary
    other = table.with_columns(pl.col("time") * 10)
    again = iconet.fit(other.sample(fraction=1, shuffle=True, seed=0), model.study, quiet=True)
    first, second = changes(model, table, set={"x2": 0}), changes(again, other, set={"x2": 0})
    assert np.abs(first - second).mean() < 0.02


def test_a_saved_model_answers_alike_and_holds_nothing_of_a_persons_size(diary, tmp_path):
    model, table, *_ = diary
    model.save(path := tmp_path / "diary.iconet")
    for other in (iconet.load(path), pickle.loads(pickle.dumps(model))):
        assert_frame_equal(other.forecast(table, set={"x1": 0}), model.forecast(table, set={"x1": 0}))
        assert repr(other) == repr(model)
    assert not any({80, 2400} & {*array.shape} for array in model.fitted.arrays.values())
    records = {
        name.split("/")[1].removesuffix(".npy") for name in zipfile.ZipFile(path).namelist() if "estimator/" in name
    }
    assert {name.split(".")[0] for name in records} == {
        *("structure", "parameters", "effects", "within", "between", "contrasts"),
        *("acts_on", "gained", "supported", "factor", "gain_sd", "usual_gap"),
    }


def test_too_few_people_with_two_rows_are_refused():
    world = PanelWorld(2)
    table = world.table(world.draw(200, 0)).filter((pl.col("time") < 0.5) | (pl.col("person") < 4))
    with pytest.raises(iconet.InputError, match="answered twice"):
        iconet.fit(table, world.study, quiet=True)
