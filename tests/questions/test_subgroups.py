"""`effect` in groups, on simulated people."""

import numpy as np
import polars as pl
import pytest

import iconet

ARMS = {"set": {"arm": 1}, "versus": {"arm": 0}}


@pytest.fixture(scope="module")
def table():
    """The arm does nothing in the north and −1.7 in the south, and more for older people. The study omits the site."""
    rng, n = np.random.default_rng(0), 2400
    arm, south, age, sleep = rng.integers(0, 2, n), rng.random(n) < 0.4, rng.integers(18, 81, n), rng.integers(0, 5, n)
    y, z = 0.3 * sleep + rng.normal(size=n) + rng.normal(size=(2, n))
    y += arm * (-1.7 * south - (age - 49) / 25)
    columns = {"arm": arm, "site": np.where(south, "south", "north"), "age": age, "sleep": sleep, "y": y, "z": z}
    return pl.DataFrame(columns | {"w": rng.uniform(1, 3, n), "coin": rng.integers(0, 2, n), "score": rng.random(n)})


@pytest.fixture(scope="module")
def fitted(table):
    causes = {"arm": {"randomised": True}, "sleep": {}, "age": {"fixed": True}}
    return iconet.fit(
        table, {"weight": "w", "causes": causes, "outcomes": {"y": {"better": "lower"}, "z": {}}}, quiet=True
    )


def test_a_moderator_outside_the_model_is_found_and_a_coin_is_not(fitted, table):
    north, south = fitted.effect(table, **ARMS, by="site").filter(outcome="y").to_dicts()
    assert north["low"] < 0 < north["high"]
    assert -2.1 < south["difference_low"] < -1.7 < south["difference_high"] < -1.3
    assert south["p_groups"] < 1e-10
    assert fitted.effect(table, **ARMS, by="coin")["p_groups"][0] > 0.05


@pytest.mark.parametrize("by", ["site", "age", "sleep", "factor", ["sleep", "site"]], ids=str)
@pytest.mark.parametrize("change", [ARMS, {"at_most": {"sleep": 2}}], ids=["arms", "cap"])
def test_groups_add_up_to_the_whole(fitted, table, by, change):
    table = table.head(600).with_columns(w=1)
    groups, whole = (fitted.effect(table, **change, by=own, case="y>1") for own in (by, None))
    for name in ("mean_change", "risk_difference"):
        added = groups.group_by("outcome", maintain_order=True).agg(pl.col(name).dot("people") / len(table))
        assert added[name].to_numpy() == pytest.approx(whole[name].fill_null(0).to_numpy(), abs=1e-6)


def test_a_group_in_which_nobody_moves_stays_at_zero(fitted, table):
    found = fitted.effect(table, at_most={"sleep": 2}, by=["sleep", "site"]).filter(people_changed=0)
    assert found["group"].head(2).to_list() == ["sleep: 0, site: north", "sleep: 0, site: south"]
    assert found.select(pl.col("mean_change", "low", "high").abs().max()).row(0) == pytest.approx((0, 0, 0), abs=1e-9)


def test_many_values_are_cut_into_thirds_or_where_asked(fitted, table):
    for column in ("age", "score"):
        people = fitted.effect(table, **ARMS, by=column).filter(outcome="y")["people"]
        assert people.to_list() == pytest.approx([800] * 3, abs=45)
    found = fitted.effect(table, **ARMS, by="age", cuts=[60, 40]).filter(outcome="y")
    assert found["group"].to_list() == ["under 40", "40 to under 60", "60 or more"]
    assert found["people"][1] == table["age"].is_between(40, 59).sum()
    assert found["mean_change"].is_sorted(descending=True)
    assert len(fitted.effect(table, **ARMS, by=["age", "site"], cuts={"age": [50]})) == 8


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"by": "site", "cuts": [1]}, "needs numbers"),
        ({"by": ["age", "site"], "cuts": [50]}, "says which"),
        ({"by": "age", "cuts": {"sleep": [1]}}, "not in `by`"),
        ({"by": "age", "cuts": ["old"]}, "are numbers"),
        ({"by": 3}, "a list of names"),
        ({"by": ["benefit", "site"]}, "stands alone"),
        ({"by": "factor", "cuts": [0]}, "always gives thirds"),
    ],
)
def test_an_impossible_grouping_is_refused(fitted, table, asked, message):
    with pytest.raises(iconet.InputError, match=message):
        fitted.effect(table, **ARMS, **asked)


def test_a_group_with_one_arm_only_gets_no_interval(fitted, table):
    site = pl.when((pl.col("arm") == 1) & (pl.col("score") < 0.02)).then(pl.lit("west")).otherwise("site")
    west = fitted.effect(table.with_columns(site=site), **ARMS, by="site").filter(group="west")
    assert west["low", "se", "p", "difference_low"].count().row(0) == (0, 0, 0, 0)
    assert west["note"].str.contains("nobody in this group shows the change").all()


def test_groups_that_are_single_clusters_get_no_error_and_no_test(table):
    table = table.head(400).with_columns(clinic=pl.int_range(400) % 8)
    model = iconet.fit(table, {"clusters": "clinic", "causes": {"arm": {}}, "outcomes": {"y": {}}}, quiet=True)
    found = model.effect(table.with_columns(pl.col("clinic").alias("^c.*$")), **ARMS, by="^c.*$")
    assert found["mean_change", "se", "low", "p_groups"].count().row(0) == (8, 0, 0, 0)
    assert found["note"].str.contains("no more clusters than strata").all()


def test_groups_that_confound_the_change_are_adjusted_for_and_said_not_to_add_up(fitted, table):
    rng = np.random.default_rng(1)
    clinic = (rng.random(len(table)) < 0.2 + 0.6 * table["arm"].to_numpy()).astype(int)
    found = fitted.effect(table.with_columns(clinic=clinic, z=pl.col("z") + 2 * clinic), **ARMS, by="clinic")
    assert found.filter(outcome="z")["mean_change"].abs().max() < 0.3
    assert found.filter(outcome="z")["note"].str.contains("do not add up").all()


def test_those_predicted_to_gain_most_do_and_nobody_does_where_all_are_alike(fitted, table):
    found = fitted.effect(table, **ARMS, by="benefit")
    y, z = found.filter(outcome="y"), found.filter(outcome="z")
    assert y["group"].to_list() == ["low benefit", "middle benefit", "high benefit"]
    assert y["mean_change"].to_numpy() == pytest.approx(y["predicted_change"].to_numpy(), abs=0.35)
    assert y["difference_high"][2] < -1
    assert z["p_groups"][0] > 0.05
    assert len(fitted.effect(table.with_columns(benefit=pl.col("coin")), **ARMS, by="benefit")) == 4


def test_the_confounded_mean_is_that_of_sensitivity_at_the_yardstick_and_a_trial_has_none(fitted, table):
    found = fitted.detailed.effect(table, shift={"sleep": 1})
    tied = fitted.sensitivity(table, shift={"sleep": 1}, tie=found.yardstick.tie)
    assert found.table["mean_confounded"].to_numpy() == pytest.approx(tied["tied_change"].to_numpy(), abs=1e-4)
    assert (found.table["mean_confounded"] < found.table["mean_change"]).all()
    assert fitted.effect(table, **ARMS)["mean_confounded"].count() == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_means_sign_never_contradicts_its_shares_without_a_word(fitted, table, seed):
    found = fitted.population(table.sample(300, seed=seed).with_columns(z=pl.col("z") + 1 - 0.5 * pl.col("sleep")))
    at_odds = found.filter(pl.col("mean_among_changed") * (pl.col("increased") - pl.col("decreased")) < 0)
    assert len(at_odds)
    assert at_odds["note"].str.contains("point different ways").all()
    assert (found["p_adjusted"] >= found["p"]).all()


def test_the_command_takes_several_columns_and_their_cuts(run, fitted, table):
    fitted.save("m.iconet")
    table.write_csv("p.csv")
    printed = run("effect", "m.iconet", "p.csv", "--shift", "sleep=-1", "--by", "age,site", "--cuts", "age=50").out
    assert all(words in printed for words in ("age: under 50, site: south", "confounded is", "the groups differ"))
    assert (
        "takes numbers"
        in run("effect", "m.iconet", "p.csv", "--set", "arm=1", "--by", "age", "--cuts", "x", status=2).err
    )


@pytest.mark.parametrize("outcomes", [{}, {"y": None, "z": None}], ids=["doubly robust", "from the model"])
def test_a_value_for_each_row_gives_what_the_same_rule_does(table, outcomes):
    table = table.head(600)
    study = {"keep": {"coin": 1}, "causes": {"sleep": {}, "age": {}}, "outcomes": {"y": {}, "z": {}}}
    model = iconet.fit(table, study, quiet=True)
    table = table.with_columns(table["age"].set(table["score"] < 0.1, None), **outcomes)
    rule, each = (
        model.effect(table, **change, by="site", case="y>1")["people_changed", "mean_change", "risk_difference"]
        for change in ({"at_most": {"sleep": 2}}, {"set": {"sleep": table["sleep"].clip(None, 2)}})
    )
    assert each.to_numpy() == pytest.approx(rule.to_numpy(), nan_ok=True)
    with pytest.raises(iconet.InputError, match="each of the 600 rows"):
        model.effect(table, {"sleep": [1, 2]})
