"""Survey weights, strata and clusters."""

import numpy as np
import polars as pl
import pytest

import iconet
from iconet._design import Design

STUDY = {"causes": {"x": {}}, "outcomes": {"y": {}, "z": {}}}


@pytest.fixture(scope="module")
def table():
    """In the population, x does 1 to nine people in ten and nothing to the rest, who make up half the sample."""
    rng, n = np.random.default_rng(0), 3000
    x, common = rng.integers(0, 4, n), np.arange(n) % 2
    y, z = x * common + rng.normal(size=(2, n)) + rng.normal(size=n)
    return pl.DataFrame({"x": x, "y": y, "z": z, "w": 1000 + 8000 * common, "site": np.arange(n) // 100})


@pytest.fixture(scope="module")
def weighted(table):
    return iconet.fit(table, STUDY | {"weight": "w"}, quiet=True)


def test_weights_count_in_fitting_under_both_methods(table, weighted, small):
    def slope(model):
        return model.what_if(table.filter(x=0).with_columns(y=0.3, z=0.3), {"x": 3})["change_common"].mean() / 3

    assert slope(weighted) == pytest.approx(0.9, abs=0.08)
    assert slope(iconet.fit(table, STUDY, quiet=True)) == pytest.approx(0.5, abs=0.08)
    assert slope(iconet.fit(table, STUDY | {"weight": "w"}, **small)) == pytest.approx(0.9, abs=0.15)


def test_a_weight_counts_in_every_average_as_that_many_people_would(table, weighted):
    """Not to the last digit, since a prior counts the people who were asked."""
    some = table.with_columns(w=1 + 2 * (pl.col("x") > 1))
    repeated = pl.concat([some, *[some.filter(w=3)] * 2]).with_columns(w=1)
    for ask, columns in (
        (lambda t: weighted.effect(t, {"x": 0}, case="y>1"), ["mean_change", "prevalence_before", "prevalence_after"]),
        (weighted.population, ["decreased", "increased", "mean_among_changed"]),
        (weighted.sensitivity, ["mean_change"]),
    ):
        assert ask(some)[columns].to_numpy() == pytest.approx(ask(repeated)[columns].to_numpy(), nan_ok=True, abs=0.01)


def test_the_size_of_the_weights_changes_nothing(table, weighted):
    again = iconet.fit(table.with_columns(pl.col("w") / 1024), STUDY | {"weight": "w"}, quiet=True)
    assert again.effect(table, {"x": 0})["low"].to_numpy() == pytest.approx(
        weighted.effect(table, {"x": 0})["low"].to_numpy()
    )


def test_clusters_widen_an_interval_as_far_as_their_own_means_would():
    rng, site = np.random.default_rng(0), np.arange(3000) // 100
    x, own = (np.arange(30) % 2)[site], rng.normal(size=30)[site]
    table = pl.DataFrame({"x": x, "site": site, "y": own + rng.normal(size=3000), "z": own + rng.normal(size=3000)})
    plain, clustered = (
        iconet.fit(table, STUDY | more, quiet=True).effect(table, {"x": 1}, versus={"x": 0}).row(0, named=True)
        for more in ({}, {"clusters": "site"})
    )
    means = table.group_by("site").mean().group_by("x").agg(pl.var("y"))["y"]
    assert clustered["high"] - clustered["low"] == pytest.approx(2 * 2.05 * np.sqrt(means.sum() / 15), rel=0.1)
    assert clustered["high"] - clustered["low"] > 5 * (plain["high"] - plain["low"])


def test_the_error_of_a_total_is_the_textbooks_for_clusters_within_strata():
    units = Design(np.ones(7), np.array([0, 0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 2, 0, 1, 0])).units()
    totals = np.bincount(units.of, [1, 2, 4, 8, 3, 6, 5])[:, None]
    assert (units.errors(totals) ** 2).sum() == pytest.approx(
        3 * np.var([3, 4, 8], ddof=1) + 2 * np.var([3, 6], ddof=1) + 5**2
    )
    assert units.freedom == 3


def test_strata_narrow_the_interval_of_a_prevalence_that_they_explain(table):
    table = table.with_columns(layer=pl.col("y") > 1)
    plain, layered = (
        iconet.fit(table, STUDY | more, quiet=True).effect(table, {"x": 0}, case="y>1.1").row(0, named=True)
        for more in ({}, {"strata": "layer"})
    )
    plain, layered = (row["prevalence_before_high"] - row["prevalence_before_low"] for row in (plain, layered))
    assert layered < plain / 2


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (pl.lit(-1), "holds -1"),
        (pl.lit(0), "only 0"),
        (pl.lit("heavy"), '"heavy"'),
        (pl.when(x=0).then(1), "is empty for"),
    ],
)
def test_an_impossible_weight_is_refused(table, weights, message):
    with pytest.raises(iconet.InputError, match=message):
        iconet.fit(table.with_columns(w=weights), STUDY | {"weight": "w"})


def test_one_person_needs_no_weight_and_an_average_does(table, weighted):
    assert weighted.what_if(table.drop("w").head(1), {"x": 0})["change"].count() == 2
    with pytest.raises(iconet.InputError, match="`weight` is needed for fitting and for averages"):
        weighted.effect(table.drop("w"), {"x": 0})


def test_people_of_no_weight_do_not_count(table):
    spoilt = table.with_columns(
        w=pl.col("w") * (pl.col("w") > 1000), y=pl.when(w=1000).then(50 * pl.col("x")).otherwise("y")
    )
    found = iconet.fit(spoilt, STUDY | {"weight": "w"}, quiet=True).effect(spoilt, {"x": 3}, versus={"x": 0})
    assert found["mean_change"].to_numpy() == pytest.approx(3, abs=0.3)


def test_a_design_with_nothing_to_compare_is_refused(table):
    with pytest.raises(iconet.InputError, match="too few clusters"):
        iconet.fit(table, STUDY | {"strata": "site", "clusters": "site"})


def test_init_points_to_columns_that_look_like_the_design(run, table, tmp_path):
    table.rename({"w": "Survey weight", "site": "PSU"}).write_csv("p.csv")
    run("init", "p.csv", "--causes", "x", "--outcomes", "y")
    assert '# weight = "Survey weight"\n# clusters = "PSU"\n' in (tmp_path / "study.toml").read_text()
