"""Questions about each person, with repeated waves."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from statsmodels.regression.linear_model import OLS

import iconet
from iconet.questions import nearest_interval
from iconet.simulate import DemoWaves

BETTER = {"poor_sleep": -1}


@pytest.fixture(scope="module")
def cohort():
    return iconet.example(waves=True)


@pytest.fixture(scope="module")
def strangers():
    return DemoWaves(1, people=1500, waves=5).table


@pytest.fixture(scope="module")
def trial():
    """The arm acts from week 2, by 1 and then by 3, and lowers worry. Yesterday's drink acts, and sex never changes."""
    rng, people = np.random.default_rng(0), 400
    arm, woman, level = rng.integers(0, 2, (people, 1)), rng.integers(0, 2, (people, 1)), rng.normal(size=(people, 1))
    drink, week = rng.integers(0, 4, (people, 5)), np.arange(4)
    worry = 2 * level + rng.normal(size=(people, 4)) + 0.5 * drink[:, :-1]
    mood = (
        3 * level
        + arm * np.array([0, 0, 1, 3])
        + 2 * woman
        + drink[:, :-1]
        + 0.5 * worry
        + rng.normal(size=worry.shape)
    )
    columns = {"id": np.arange(people)[:, None], "week": week, "arm": arm, "woman": woman, "drink": drink[:, 1:]}
    table = pl.DataFrame(
        {k: np.broadcast_to(v, mood.shape).ravel() for k, v in (columns | {"worry": worry, "mood": mood}).items()}
    )
    causes = {"arm": {"randomised": True, "starts": 2}, "woman": {}, "drink": {"lag": 1}, "worry": {}}
    study = {"id": "id", "time": "week", "causes": causes, "outcomes": {"mood": {}}, "edges": [["drink", "worry"]]}
    return iconet.fit(table, study, quiet=True), table


def test_answers_keep_the_order_of_the_rows_and_use_nobody_elses(cohort):
    model, visits = cohort
    shuffled = visits.sample(fraction=1, shuffle=True, seed=0).with_columns(pl.when(pl.col("wave") != 2).then("lonely"))
    for ask in (lambda rows: model.what_if(rows, shift=BETTER), model.predict):
        everyone = ask(shuffled)
        assert everyone.columns[:3] == ["id", "time", "outcome"]
        assert everyone.gather_every(2).select("id", "time").rows() == shuffled.select("id", "wave").rows()
        assert_frame_equal(ask(shuffled.filter(id="P2")), everyone.filter(id="P2"))


def test_no_change_gives_the_scores_back_and_a_row_without_scores_is_answered(cohort):
    model, visits = cohort
    hidden = visits.with_columns(pl.when(pl.col("wave") < 5).then(pl.col("depression", "anxiety")))
    same = model.what_if(hidden, shift={"poor_sleep": 0})
    assert (same["change"] == 0).all()
    assert same.drop_nulls("observed").select((pl.col("counterfactual") == pl.col("observed")).all()).item()
    last = pl.col("time") == 5
    assert same.filter(last)["counterfactual"].to_numpy() == pytest.approx(
        model.predict(hidden).filter(last)["predicted"].to_numpy(), abs=0.1
    )


def test_a_prediction_uses_the_persons_other_scores_and_never_the_rows_own(cohort):
    model, visits = cohort
    own, is_third = visits.filter(pl.len().over("id") == 5).head(5), pl.col("wave") == 3
    raised = own.with_columns(depression=pl.when(is_third).then(25).otherwise("depression"))
    before, after = (model.predict(rows).filter(outcome="depression")["predicted"] for rows in (own, raised))
    assert after[2] == pytest.approx(before[2], abs=0.5)
    assert after[3] > before[3] + 1
    assert len(model.predict(own.drop("depression", "anxiety"))) == 10


def test_a_new_person_with_one_row_gets_the_effect_within_people(cohort, strangers):
    model, _ = cohort
    alone = model.what_if(strangers.filter(wave=1).drop("wave"), shift=BETTER)
    followed = model.what_if(strangers, shift=BETTER).filter(time=1)
    assert alone["change"].mean() == pytest.approx(followed["change"].mean(), rel=0.1)
    assert "poor_sleep is compared within people" in alone["note"][0]
    assert alone["change_confounded"].null_count() == len(alone)


def test_the_factor_is_one_for_each_person_and_sharpens_with_their_history(cohort, strangers):
    model, _ = cohort
    stayers = strangers.filter(pl.len().over("id") == 5)
    short, long = (model.factor(stayers.filter(pl.col("wave") <= last)) for last in (1, 5))
    assert long["id"].to_list() == stayers["id"].unique(maintain_order=True).to_list()
    for low, high in (("low", "high"), ("gain_low", "gain_high")):
        assert (long[high] - long[low]).mean() < (short[high] - short[low]).mean()
    assert 0.7 < long["factor"].std() < 1


@pytest.mark.parametrize("kind", [list, np.array, pl.Series, pd.Series])
def test_a_change_may_give_a_value_for_each_row(cohort, kind):
    model, visits = cohort
    rows = visits.head(30).with_columns(pl.when(pl.col("wave") != 2).then("poor_sleep"))
    values = np.arange(30) % 5
    found = model.what_if(rows, set={"poor_sleep": kind(values.tolist())})
    for value in range(5):
        same = np.repeat(values == value, 2)
        assert_frame_equal(
            found.filter(same).drop("note"), model.what_if(rows, set={"poor_sleep": value}).filter(same).drop("note")
        )


def test_values_for_each_row_work_with_one_wave_and_an_empty_one_changes_nothing():
    model, people = iconet.example()
    rows = people.filter(poor_sleep=2).head(3)
    found = model.what_if(rows, shift={"poor_sleep": [1, None, -2]})
    for at, step in enumerate((1, 0, -2)):
        assert_frame_equal(found[2 * at : 2 * at + 2], model.what_if(rows[at], shift={"poor_sleep": step}))
    for values, message in (([1, 2], "each of the 3 rows"), ([1, 2, 9], "9"), ([[1], [2], [3]], "a table")):
        with pytest.raises(iconet.InputError, match=message):
            model.what_if(rows, set={"poor_sleep": values})


def test_forecasts_for_new_people_cover_and_regress_to_the_mean(cohort, strangers):
    model, _ = cohort
    following = strangers.filter(wave=5)
    history = strangers.filter(pl.col("wave") < 5).join(following, "id", "semi", maintain_order="left")
    causes = {name: following[name] for name in model.study.causes}
    found, real = model.forecast(history, set=causes, level=0.9), following["depression", "anxiety"].to_numpy().ravel()
    assert 0.87 < pl.Series(real).is_between(found["low"], found["high"]).mean() < 0.94
    blind = model.forecast(history, level=0.9)
    assert 0.87 < pl.Series(real).is_between(blind["low"], blind["high"]).mean() < 0.94
    assert np.polyfit(found["expected"], real, 1)[0] == pytest.approx(1, abs=0.1)
    near, far = (model.forecast(history, at=at).filter(outcome="depression") for at in (0.1, 20))
    assert 0.9 > np.polyfit(near["last"], near["expected"], 1)[0] > np.polyfit(far["last"], far["expected"], 1)[0]
    assert (far["high"] - far["low"]).mean() > (near["high"] - near["low"]).mean()
    assert (near["change"] == 0).all()
    for_each_row = history.select("id").join(following, "id", maintain_order="left")
    assert_frame_equal(model.forecast(history, set={name: for_each_row[name] for name in causes}, level=0.9), found)


def test_a_forecast_needs_waves_and_a_time_ahead(cohort):
    model, people = iconet.example()
    for ask in (model.forecast, model.backtest):
        with pytest.raises(iconet.InputError, match="needs repeated waves"):
            ask(people)
    for at in (0, -1, "soon", float("nan")):
        with pytest.raises(iconet.InputError, match="how far ahead"):
            cohort[0].forecast(cohort[1], at=at)


def test_nobody_gives_empty_tables(cohort):
    model, visits = cohort
    for ask in (model.forecast, model.predict, model.factor, lambda rows: model.recourse(rows, "depression<5")):
        assert ask(visits.head(0)).columns == ask(visits.head(1)).columns


def test_an_interval_of_whole_scores_holds_the_share_nearest_to_its_level():
    draws = np.repeat([1.0, 2, 3, 4], [38, 19, 5, 2])[None, None, None]
    for level, high in ((0.9, 2), (0.95, 3)):
        assert np.ravel(nearest_interval(np.ones((1, 1)), draws, np.ones((1, 1)), level, (1, 7))).tolist() == [1, high]


def test_plans_are_for_the_latest_wave_and_ranked_by_their_chance_at_the_next(cohort):
    model, visits = cohort
    plans = model.recourse(visits, "depression<8")
    assert plans.filter(rank=1)["id"].to_list() == visits["id"].unique(maintain_order=True).to_list()
    assert plans.select((pl.col("chance_next").diff().over("id") <= 0).all()).item()
    moved = plans.filter(pl.col("plan") != "", pl.col("chance") > 0.9)
    assert moved["chance_next_unchanged"].mean() + 0.05 < moved["chance_next"].mean() < moved["chance"].mean() - 0.1
    assert "among people whose answers changed that way" in moved["note"][0]
    latest = visits.group_by("id", maintain_order=True).last()
    there = plans.filter(pl.col("note") == "already there")
    assert there["id"].to_list() == latest.filter(pl.col("depression") < 8)["id"].to_list()
    assert there["chance_next"].min() < 0.7


def test_nobody_is_their_own_twin(cohort):
    model, visits = cohort
    pairs = model.twins(visits, set={"poor_sleep": 0})
    assert len(pairs) > 8
    assert pairs["id"].n_unique() == 2 * pairs["pair"].n_unique()


def test_an_arm_acts_from_its_start_and_its_effect_may_grow(trial):
    model, table = trial
    found = model.what_if(table.filter(arm=0), set={"arm": 1})
    by_week = found.group_by("time").agg(pl.col("change").mean()).sort("time")["change"].to_list()
    assert by_week[:2] == [0, 0]
    assert by_week[2:] == pytest.approx([1, 3], abs=0.4)
    assert model.forecast(table.filter(arm=0, week=1), set={"arm": 1})["change"].mean() == pytest.approx(1, abs=0.4)


def test_a_stable_cause_is_compared_between_people_and_says_so(trial):
    model, table = trial
    found = model.what_if(table.filter(woman=0), set={"woman": 1})
    assert found["change"].mean() == pytest.approx(2, abs=0.5)
    assert "woman is compared between people" in found["note"][0]
    assert "does not change" in repr(model)


def test_a_lagged_cause_acts_at_the_next_wave_and_flows_along_an_edge(trial):
    model, table = trial
    can_rise = (table["drink"].shift(1) < 3) & (table["week"] > 0)
    for propagate, truth in ((False, 1), (True, 1.25)):
        found = model.what_if(table, shift={"drink": 1}, propagate=propagate).filter(can_rise)
        assert found["change"].mean() == pytest.approx(truth, abs=0.12)
    sober, drunk = (table.with_columns(drink=pl.when(week=3).then(last).otherwise("drink")) for last in (0, 3))
    assert (model.forecast(drunk)["expected"] - model.forecast(sober)["expected"]).mean() == pytest.approx(3, abs=0.4)


def test_a_trials_effect_is_given_at_each_wave_with_errors_that_count_people(trial):
    model, table = trial
    found = model.effect(table, set={"arm": 1}, versus={"arm": 0}, by="week")
    assert found["people"].to_list() == [400] * 4
    assert found["mean_change"][:2].to_list() == [0, 0]
    assert pl.Series([1, 3]).is_between(found["low"][2:], found["high"][2:]).all()
    assert found["note"].to_list() == [found["note"][0]] * 4
    assert "acts from 2" in found["note"][0]
    between, means = model.effect(table, set={"woman": 1}, versus={"woman": 0}), table.group_by("id").mean()
    of_people = OLS(means["mood"].to_numpy(), np.c_[means["woman", "arm", "drink", "worry"], np.ones(400)]).fit()
    assert (between["people"][0], between["se"][0]) == (400, pytest.approx(of_people.bse[0], rel=0.25))


def test_averages_say_what_waves_cannot_give(cohort, trial):
    model, visits = cohort
    assert model.effect(visits, shift=BETTER, by="factor")["people"].sum() == 2 * 300
    assert model.population(visits)["people_changed"].max() <= 300
    assert trial[0].sensitivity(trial[1], set={"woman": 1})["tie_to_explain_away"][0] > 0
    for ask, message in (
        (lambda: model.sensitivity(visits), "compared within people"),
        (lambda: model.mediation(visits, shift=BETTER, through="lonely"), "one row for each person"),
        (lambda: model.effect(visits, shift=BETTER, by="benefit"), "one row for each person"),
        (lambda: model.twins(visits, set={"lonely": visits["poor_sleep"]}), "one value"),
    ):
        with pytest.raises(iconet.InputError, match=message):
            ask()


def test_groups_of_people_have_effects_of_their_own_that_add_up():
    """Sleep is tied to the level and acts on women only, as does the arm. Work acts at one site, which is no cause."""
    rng, person, wave = np.random.default_rng(0), np.arange(2400) // 4, np.arange(2400) % 4
    (woman, site, arm), level = rng.integers(0, 2, (3, 600))[:, person], rng.normal(size=600)[person]
    sleep, work = (2 + level / 2 + rng.normal(size=2400)).round().clip(0, 4), rng.normal(size=2400)
    y = 2 * level + woman * (sleep - 2 * arm * (wave > 0)) + site * work + rng.normal(size=2400)
    columns = {"sleep": sleep, "work": work, "woman": woman, "site": site, "arm": arm, "y": y}
    table = pl.DataFrame({"id": person, "wave": wave} | columns)
    causes = {"sleep": {}, "work": {}, "woman": {"fixed": True}, "arm": {"randomised": True, "starts": 1}}
    model = iconet.fit(table, {"id": "id", "time": "wave", "causes": causes, "outcomes": {"y": {}}}, quiet=True)
    for change, by, truth in (
        ({"set": {"sleep": 3}, "versus": {"sleep": 2}}, "woman", 1),
        ({"shift": {"work": 1}}, "site", 1),
        ({"shift": {"work": 1}}, "woman", 0),
        ({"set": {"arm": 1}, "versus": {"arm": 0}}, "woman", -1.5),
    ):
        found = model.effect(table, **change, by=by, case="y>1")
        second = found.row(1, named=True)
        assert second["difference_low"] < truth < second["difference_high"] < second["difference_low"] + 0.9
        assert found["mean_change"].dot(found["people"]) / 600 == pytest.approx(
            model.effect(table, **change)["mean_change"][0]
        )
    control = table.filter(arm=0, woman=1)["y"]
    assert second["prevalence_before"] == pytest.approx((control > 1).mean(), abs=0.05)
