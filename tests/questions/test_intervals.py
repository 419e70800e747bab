from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import iconet
from iconet.simulate import FlowWorld, LikertWorld, LinearWorld


@pytest.fixture(scope="module")
def world():
    return LinearWorld(0, outcomes=3, gain=0.3)


@pytest.fixture(scope="module")
def fitted(world):
    return iconet.fit(world.table(world.draw(4000, 0)), world.study, quiet=True)


@pytest.fixture(scope="module")
def asked(world):
    return world.draw(1500, 1)


def covered(answers, truth):
    return answers.select(pl.lit(np.ravel(truth)).is_between("low", "high")).to_series()


def with_x1(people, value):
    return np.c_[np.full(len(people.causes), value), people.causes[:, 1:]]


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_a_persons_intervals_hold_the_truth_as_often_as_they_say(fitted, world, asked, level):
    table, moved = world.table(asked), np.repeat(asked.causes[:, 0] < 4, 3)
    hits = covered(fitted.what_if(table, set={"x1": 4}, level=level), world.outcomes(asked, with_x1(asked, 4)))
    assert hits.filter(moved).mean() == pytest.approx(level, abs=0.08)
    assert covered(fitted.predict(table, level=level), table[world.outcome_names]).mean() == pytest.approx(
        level, abs=0.05
    )
    ranks = pl.Series(asked.factor[:, 0]).rank() / 15
    assert covered(fitted.factor(table, level=level), ranks).mean() == pytest.approx(level, abs=0.06)


def test_what_is_missing_widens_the_interval_enough(fitted, world, asked):
    table, truth = world.table(asked), world.outcomes(asked, with_x1(asked, 4))
    whole, *gappy = (
        fitted.what_if(each, set={"x1": 4}, level=0.9)
        for each in (table, table.with_columns(x1=None), table.with_columns(y1=None))
    )
    for answers in gappy:
        assert (answers["high"] - answers["low"]).mean() > 1.5 * (whole["high"] - whole["low"]).mean()
        assert covered(answers, truth).mean() > 0.85


def test_a_smaller_sample_leaves_more_doubt_where_a_row_gives_the_answer_away():
    world, widths = LinearWorld(0), []
    for people in (300, 4800):
        answers = iconet.fit(table := world.table(world.draw(people, 0)), world.study, quiet=True).what_if(
            table, {"x1": 4}
        )
        widths.append((answers["high"] - answers["low"]).mean())
    assert 2.5 < widths[0] / widths[1] < 6


@given(st.floats(0.01, 0.9999), st.integers(0, 4))
def test_an_interval_holds_its_answer_and_keeps_to_the_scale(default_model, people, level, value):
    answers = default_model.what_if(people.head(60), set={"sleep": value}, level=level)
    assert covered(answers, answers["counterfactual"]).all()
    assert answers.filter(outcome="phq9").select(pl.min("low") >= 0, pl.max("high") <= 27).row(0) == (True, True)


def test_with_no_change_there_is_no_doubt(default_model, people):
    answers = default_model.what_if(people).drop_nulls("observed")
    assert answers["low"].to_list() == answers["high"].to_list() == answers["observed"].to_list()


def test_a_level_beyond_the_scenarios_still_widens(fitted, world, asked):
    narrow, wide = (fitted.what_if(world.table(asked), {"x1": 4}, level=level) for level in (0.99, 0.9999))
    assert (wide["high"] - wide["low"]).mean() > 1.3 * (narrow["high"] - narrow["low"]).mean()


@pytest.mark.parametrize("level", [0, 1, 95, float("nan"), "high"])
def test_an_impossible_level_is_refused(default_model, people, level):
    with pytest.raises(iconet.InputError, match="between 0 and 1"):
        default_model.effect(people, {"sleep": 0}, level=level)


def test_the_papers_method_has_no_intervals_or_chances(paper_model, people):
    assert (
        paper_model.what_if(people, {"sleep": 0})["low"].count()
        == paper_model.effect(people, {"sleep": 0})["high"].count()
        == 0
    )
    with pytest.raises(iconet.InputError, match="no chances"):
        paper_model.effect(people, {"sleep": 0}, case="phq9>=10")


def test_the_common_change_is_the_mean_true_change_of_people_with_the_same_causes():
    """On a floor, so that it differs both from the person's own change and between sets of causes."""
    world = LikertWorld(0, causes=3, floor=0.4)
    model, asked = iconet.fit(world.table(world.draw(5000, 0)), world.study, quiet=True), world.draw(60, 1)
    crowd, truth = world.draw(4000, 2), []
    for causes in asked.causes:
        alike = replace(crowd, causes=np.tile(causes, (4000, 1)))
        truth.append((world.outcomes(alike, with_x1(alike, 4)) - world.outcomes(alike, alike.causes)).mean(0))
    answers, truth = model.what_if(world.table(asked), set={"x1": 4}), np.ravel(truth)
    common, own = (np.abs(answers[column].to_numpy() - truth).mean() for column in ("change_common", "change"))
    assert common < 0.15 * np.abs(truth).mean() < own


def test_a_change_is_split_into_what_like_people_share_and_what_is_personal(fitted, world, asked):
    answers = (
        fitted.what_if(world.table(asked), set={"x1": 4}).filter(outcome="y1").with_columns(factor=asked.factor[:, 0])
    )
    assert (
        answers.group_by(world.table(asked)[world.cause_names].hash_rows())
        .agg(pl.n_unique("change_common"))["change_common"]
        .max()
        == 1
    )
    assert answers["change_personal"].mean() == pytest.approx(0, abs=0.02)
    assert answers.select(pl.corr("change_personal", "factor")).item() > 0.6


def test_a_changed_row_unlike_anyones_is_noted():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=(1500, 1))
    table = pl.DataFrame(
        (2 + trait + rng.normal(0, 0.3, (1500, 2))).round().clip(0, 4), ["a", "b"], orient="row"
    ).with_columns(y=trait[:, 0] + rng.normal(size=1500))
    model = iconet.fit(table, causes=["a", "b"], outcomes=["y"], quiet=True)
    noted = model.what_if(table, set={"a": 4})["note"].str.contains("unlike anyone")
    assert noted.filter(table["b"] <= 1).all()
    assert not noted.filter(table["b"] >= 3).any()
    assert not model.what_if(table, set={"a": 4, "b": 4})["note"].str.contains("unlike anyone").any()


def test_averages_are_not_shrunk_and_their_intervals_hold():
    """A step at a level that 12 people hold is what a penalty erases."""
    world, found = LinearWorld(0), []
    crowd = world.draw(100_000, 99)
    top = crowd.causes.copy()
    top[:, 2] = 4
    truth = (world.outcomes(crowd, top) - world.outcomes(crowd, crowd.causes)).mean(0)
    for seed in range(30):
        model = iconet.fit(table := world.table(world.draw(300, seed)), world.study, quiet=True)
        personal = model.what_if(table, {"x3": 4}).group_by("outcome", maintain_order=True).agg(pl.mean("change"))
        found.append(model.effect(table, {"x3": 4}, level=0.8).with_columns(personal["change"], truth=truth))
    found = pl.concat(found)
    assert found["change"].mean() < 0.7 * truth.mean()
    assert found["mean_change"].mean() == pytest.approx(truth.mean(), rel=0.15)
    assert 0.65 < covered(found, found["truth"]).mean() < 0.95


def test_the_further_an_average_reaches_past_the_data_the_less_sure_it_is(default_model, people):
    near, far = (default_model.effect(people, {"income": value}).filter(outcome="strain") for value in (2, 20))
    assert (far["high"] - far["low"]).item() > 4 * (near["high"] - near["low"]).item()


def test_population_and_effect_agree(fitted, world, asked):
    table = world.table(asked)
    ends, everyone = fitted.population(table).filter(cause="x1", value=4), fitted.effect(table, {"x1": 4})
    moved = ends["people_changed"] / len(table)
    assert (ends["mean_among_changed"] * moved).to_numpy() == pytest.approx(everyone["mean_change"].to_numpy())

    # Where nobody in the table holds the level, the model knows it.
    movers = fitted.effect(table.filter(pl.col("x1") < 4), {"x1": 4})
    assert ((movers["mean_change"] - ends["mean_among_changed"]).abs() < 2.5 * ends["se"]).all()
    assert (movers["se"] < ends["se"]).all()
    assert movers["note"].str.contains("rests on the model").all()


def test_a_total_effect_is_as_unsure_as_the_edges_make_it():
    world = FlowWorld("chain", 0, ordinal=False)
    table = world.table(world.draw(400, 0))
    model = iconet.fit(table, world.study | {"outcomes": {"y1": {"causes": ["x3"]}}}, quiet=True)
    total = model.effect(table, shift={"x1": 1}).row(0, named=True)
    direct = model.effect(table, shift={"x3": total["moved_x3"]}).row(0, named=True)
    assert total["high"] - total["low"] > 1.3 * (direct["high"] - direct["low"])


def test_a_randomised_trial_gives_what_an_adjusted_regression_does(data):
    table, adjust = pl.read_csv(data / "panel/jobs2.csv"), ["depress1", "econ_hard", "sex", "age"]
    x = np.c_[table.select("treat", *adjust).to_numpy(), np.ones(len(table))]
    slopes, squares = np.linalg.lstsq(x, table["depress2"].to_numpy())[:2]
    width = 2 * 1.963 * np.sqrt(squares[0] / (len(x) - 6) * np.linalg.inv(x.T @ x)[0, 0])
    model = iconet.fit(table, causes=["treat"], adjust=adjust, outcomes=["depress2"], quiet=True)
    effect = model.effect(table, {"treat": 1}, versus={"treat": 0}).row(0, named=True)
    assert effect["mean_change"] == pytest.approx(slopes[0], abs=0.01)
    assert effect["high"] - effect["low"] == pytest.approx(width, rel=0.15)
