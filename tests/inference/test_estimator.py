"""The doubly robust estimator, on simulated people, against the analysis that a trialist would run by hand."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.special import expit

import iconet

ARMS = {"set": {"arm": 1}, "versus": {"arm": 0}}


def fit(table, causes, outcomes, adjust=(), **options):
    return iconet.fit(table, causes=causes, adjust=adjust, outcomes=outcomes, quiet=True, **options)


def row(answer, outcome="y"):
    return answer.filter(outcome=outcome).row(0, named=True)


def holds(found, truth, widest):
    return found["low"] < truth < found["high"] and found["high"] - found["low"] < widest


@settings(max_examples=8)
@given(st.integers(0, 2**16), st.integers(30, 450), st.sampled_from([[], ["time"], ["time", "sparse"]]))
def test_with_one_binary_cause_the_effect_is_the_raw_difference_with_welchs_error(seed, n, others):
    rng = np.random.default_rng(seed)
    arm = (np.arange(n) % 3 == 0).astype(int)
    trait = arm + rng.normal(size=n)
    table = pl.DataFrame({"arm": arm, "y": (trait > 0.5).astype(int), "time": 0.3 * rng.normal(size=n) - trait})
    table = table.with_columns(sparse=pl.Series(trait + rng.normal(size=n)).set(pl.Series(np.arange(n) % 4 == 1), None))
    found = row(fit(table, ["arm"], ["y", *others], seed=seed).effect(table, **ARMS, case="y=1"))

    treated, controls = (table.filter(arm=each)["y"] for each in (1, 0))
    error = np.sqrt(treated.var() / len(treated) + controls.var() / len(controls))
    odds = [each.mean() / (1 - each.mean()) for each in (treated, controls)]
    for name, value in {"mean_change": treated.mean() - controls.mean(), "se": error}.items():
        assert found[name] == pytest.approx(value, abs=1e-6)
        assert found["risk_difference" if name == "mean_change" else "risk_difference_se"] == pytest.approx(
            value, abs=1e-6
        )
    assert found["odds_ratio"] == pytest.approx(odds[0] / odds[1], rel=1e-4)
    assert found["standardised"] == pytest.approx(found["mean_change"] / table["y"].std())
    assert (found["p"] < 0.05) == (found["low"] * found["high"] > 0)


@pytest.fixture(scope="module")
def dropout():
    """No effect. Of the treated who score high at the first wave, 70% miss the second."""
    rng, n = np.random.default_rng(0), 1000
    arm, trait = rng.integers(0, 2, n), rng.normal(size=n)
    first, second = 20 + 8 * trait + 4 * rng.normal(size=(2, n))
    leaves = pl.Series((arm == 1) & (first > 20) & (rng.random(n) < 0.7))
    table = pl.DataFrame({"arm": arm, "first": first, "y": pl.Series(second).set(leaves, None)})
    return table, fit(table, ["arm"], ["first", "y"])


def test_dropout_that_follows_an_earlier_score_gives_what_sequential_regression_does(dropout):
    table, model = dropout
    found, stayed = row(model.effect(table, **ARMS)), table.drop_nulls()
    slopes = np.linalg.lstsq(np.c_[stayed["arm", "first"].to_numpy(), np.ones(len(stayed))], stayed["y"].to_numpy())[0]
    first = table.filter(arm=1)["first"].mean() - table.filter(arm=0)["first"].mean()
    assert stayed.filter(arm=1)["y"].mean() - stayed.filter(arm=0)["y"].mean() < -2
    assert found["mean_change"] == pytest.approx(slopes[0] + slopes[1] * first, abs=found["se"] / 2)
    assert holds(found, 0, 3)
    assert (found["people"], found["people_with_outcome"]) == (1000, len(stayed))


def test_a_response_counts_from_the_baseline_and_allows_for_dropout(dropout):
    table, model = dropout
    found = row(model.effect(table, **ARMS, case="y drops 20%", baseline="first"))
    controls = table.filter(arm=0)
    assert found["prevalence_before"] == pytest.approx((controls["y"] <= 0.8 * controls["first"]).mean(), abs=0.01)
    assert found["risk_difference_low"] < 0 < found["risk_difference_high"]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"case": "y drops 50%"}, "name the column of the earlier scores"),
        ({"case": "y>20", "baseline": "first"}, "goes with a response"),
        ({"case": "y drops 5", "baseline": "y"}, "cannot be 'y' itself"),
        ({"case": "y drops 5", "baseline": "frist"}, "Did you mean 'first'"),
    ],
)
def test_a_response_that_cannot_be_counted_is_refused(dropout, asked, message):
    with pytest.raises(iconet.InputError, match=message):
        dropout[1].effect(dropout[0], **ARMS, **asked)


@pytest.fixture(scope="module")
def gaps():
    """People with a high score skip the cause, whose effect is −1."""
    rng, n = np.random.default_rng(2), 3000
    arm, trait = rng.integers(0, 2, n), rng.normal(size=n)
    y, z = trait - arm + 0.5 * rng.normal(size=(2, n))
    skips = pl.Series(rng.random(n) < expit(1.5 * y - 0.5))
    table = pl.DataFrame({"arm": pl.Series(arm).set(skips, None), "y": y, "z": z})
    return table, fit(table, ["arm"], ["y", "z"])


def test_gaps_in_a_cause_that_follow_the_outcome_leave_no_bias(gaps):
    table, model = gaps
    assert table.filter(arm=1)["y"].mean() - table.filter(arm=0)["y"].mean() > -0.87
    assert holds(row(model.effect(table, **ARMS)), -1, 0.5)


def test_the_order_of_the_rows_changes_nothing(gaps):
    table, model = gaps
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    assert_frame_equal(model.effect(shuffled, **ARMS), model.effect(table, **ARMS), rel_tol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_confounding_through_a_product_is_removed_in_a_small_sample(seed):
    rng, n = np.random.default_rng(seed), 280
    a, b = rng.normal(size=(2, n))
    arm = (rng.random(n) < expit(1.2 * a * b)).astype(int)
    table = pl.DataFrame({"arm": arm, "a": a, "b": b, "y": -a * b + rng.normal(size=n)})
    assert holds(row(fit(table, ["arm"], ["y"], ["a", "b"]).effect(table, **ARMS)), 0, 0.7)


def test_a_cause_that_the_search_dropped_is_still_estimated_and_adjusted_for(tmp_path):
    rng, n = np.random.default_rng(2), 400
    x = rng.normal(size=(n, 3)) + 0.7 * rng.normal(size=(n, 1))
    table = pl.DataFrame(x, ["a", "b", "c"], orient="row").with_columns(y=x @ [0.8, 0.06, 0.06] + rng.normal(size=n))
    fit(table, ["a", "b", "c"], ["y"], discover=True).save(tmp_path / "m.iconet")
    model = iconet.load(tmp_path / "m.iconet")
    assert model.study.outcomes["y"].causes == ("a",)
    slopes = np.linalg.lstsq(np.c_[x, np.ones(n)], table["y"].to_numpy())[0]
    for cause, slope in zip("abc", slopes, strict=False):
        found = row(model.effect(table, shift={cause: 0.5}))
        assert found["mean_change"] == pytest.approx(slope / 2, abs=found["se"] / 2)
        assert 0.015 < found["se"] < 0.04
    assert model.population(table).filter(cause="b")["note"].str.contains("the search left this cause out").all()

    stated = iconet.fit(table, model.study, quiet=True)
    assert row(stated.effect(table, shift={"b": 0.5}))["note"].startswith("0 by assumption")
    assert_frame_equal(
        *(stated.effect(table, shift=own)["mean_change", "se"] for own in ({"a": 1}, {"a": 1, "b": 1})), rel_tol=0.2
    )


def test_two_dummies_that_exclude_each_other_cannot_both_be_set_without_a_note():
    rng = np.random.default_rng(0)
    job = rng.integers(0, 3, 600)
    table = pl.DataFrame({"a": job == 1, "b": job == 2, "y": job + rng.normal(size=600)}).cast(pl.Float64)
    result = fit(table, ["a", "b"], ["y"]).detailed.effect(table, {"a": 1, "b": 1})
    assert "nobody at hand shows this change" in result.table["note"].item()


def test_a_level_of_three_people_is_as_uncertain_as_three_scores_and_says_so():
    rng, n = np.random.default_rng(0), 500
    x = np.where(np.arange(n) < 3, 3, rng.integers(0, 3, n))
    table = pl.DataFrame({"x": x, "y": 0.2 * x + rng.normal(size=n)})
    result = fit(table, ["x"], ["y"]).detailed.effect(table, {"x": 3})
    assert result.table["se"].item() > 0.25
    assert "little support" in result.table["note"].item()


def test_a_table_filtered_on_an_outcome_is_answered_by_the_model(gaps):
    table, model = gaps
    high = table.drop_nulls().filter(pl.col("y") > -0.5)
    found = row(model.effect(high, **ARMS))
    assert high.filter(arm=1)["y"].mean() - high.filter(arm=0)["y"].mean() > -0.4
    assert holds(found, -1, 0.5)
    assert "picked by their scores" in found["note"]


def test_an_answers_words_name_a_case_and_a_change_that_adds_cases_has_no_attributable_fraction():
    rng = np.random.default_rng(0)
    arm = rng.integers(0, 2, 400)
    table = pl.DataFrame({"arm": arm, "ill": np.where(rng.random(400) < 0.1 + 0.4 * arm, "yes", "no")})
    model = fit(table, ["arm"], ["ill"])
    more = row(model.effect(table, **ARMS, case="ill=yes"), "ill")
    assert more["prevalence_after"] == pytest.approx((table.filter(arm=1)["ill"] == "yes").mean())
    assert more["attributable_fraction"] is None
    fewer = row(model.effect(table, {"arm": 0}, case="ill = Yes"), "ill")
    assert fewer["attributable_fraction"] == pytest.approx(
        1 - more["prevalence_before"] / (table["ill"] == "yes").mean()
    )
