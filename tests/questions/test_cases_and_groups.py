import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import iconet
from iconet.questions._case import Case


def mood(table, sleep):
    """Poor sleep does twice as much to women."""
    return (2 + (0.5 + 0.5 * table["woman"]) * sleep + 2 * table["trait"] + 2 * table["noise"]).round().clip(0, 20)


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 5000
    hidden = pl.DataFrame(rng.normal(size=(n, 3)), ["trait", "noise", "more"], orient="row")
    table = hidden.with_columns(sleep=rng.integers(0, 5, n), woman=rng.integers(0, 2, n), site=rng.integers(0, 3, n))
    return table.with_columns(mood=mood(table, table["sleep"]), worry=pl.col("trait") + pl.col("more"))


@pytest.fixture(scope="module")
def fitted(table):
    return iconet.fit(table, causes=["sleep"], adjust=["woman"], outcomes=["mood", "worry"], quiet=True)


def holds(row, name, truth):
    return row[f"{name}_low"] <= truth <= row[f"{name}_high"] and row[f"{name}_high"] - row[f"{name}_low"] < 0.6 * abs(
        truth
    )


def test_prevalence_and_its_measures_hold_the_truth(fitted, table):
    mine, other = fitted.effect(table, {"sleep": 0}, case="mood >= 7").to_dicts()
    before, after = (table["mood"] >= 7).mean(), (mood(table, 0) >= 7).mean()
    assert mine["prevalence_before"] == pytest.approx(before)
    truths = {
        "prevalence_after": after,
        "risk_difference": after - before,
        "risk_ratio": after / before,
        "attributable_fraction": 1 - after / before,
    }
    assert [name for name, truth in truths.items() if not holds(mine, name, truth)] == []
    assert other["risk_ratio"] is None


def test_prevalence_comes_from_chances_and_not_from_mean_answers(fitted, table):
    unscored = table.with_columns(mood=None, worry=None)
    assert fitted.what_if(unscored, {"sleep": 0}).filter(outcome="mood")["counterfactual"].max() < 4
    found = fitted.effect(unscored, {"sleep": 0}, case="mood>=7")["prevalence_after"][0]
    assert found == pytest.approx((mood(table, 0) >= 7).mean(), abs=0.015)


def test_with_versus_before_is_that_setting(fitted, table):
    found = fitted.effect(table, {"sleep": 0}, versus={"sleep": 4}, case="mood>6").row(0, named=True)
    assert holds(found, "prevalence_before", (mood(table, 4) > 6).mean())


@given(st.sampled_from([">=", ">", "<=", "<", "=="]), st.integers(1, 12), st.sampled_from(["", " "]))
def test_a_case_means_what_python_would(fitted, sign, number, space):
    case, scores = Case.of(f"{space}MOOD{space}{sign}{space}{number}", fitted.fitted.codebook, "case"), np.arange(21.0)
    assert (case.holds(scores + 1e-6) == eval(f"scores {sign} {number}")).all()


@given(st.text("mood<>=≥ 1.-e\n", max_size=10))
def test_any_text_is_a_case_or_a_clear_error(fitted, text):
    try:
        assert Case.of(text, fitted.fitted.codebook, "case").outcome == 0
    except iconet.InputError as error:
        assert str(error).endswith((".", "?"))  # noqa: PT017


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("mood", "reads like"),
        ("mod>=3", "Did you mean 'mood'"),
        ("mood>=99", "everyone or for nobody"),
        ("mood>=0", "everyone or"),
    ],
)
def test_an_impossible_case_is_refused(fitted, table, case, message):
    with pytest.raises(iconet.InputError, match=message):
        fitted.effect(table, {"sleep": 0}, case=case)


def test_groups_are_compared_with_the_first(fitted, table):
    men, women = fitted.effect(table, {"sleep": 0}, by="woman", case="mood>=7").filter(outcome="mood").to_dicts()
    true = [(mood(table, 0) - table["mood"]).filter(table["woman"] == sex).mean() for sex in (0, 1)]
    assert men["difference"] is None
    assert women["difference"] == pytest.approx(women["mean_change"] - men["mean_change"])
    assert holds(women, "difference", true[1] - true[0])
    assert women["difference_in_risk_difference"] == pytest.approx(women["risk_difference"] - men["risk_difference"])


def test_a_difference_that_a_small_model_has_no_term_for_is_still_in_the_interval(table):
    small = table.head(250)
    model = iconet.fit(small, causes=["sleep"], adjust=["woman"], outcomes=["mood", "worry"], quiet=True)
    assert model.form == ("straight-line effects",)
    women = model.effect(small, {"sleep": 4}, versus={"sleep": 0}, by="woman").row(1, named=True)
    assert women["difference_low"] < 1.8 < women["difference_high"]
    assert women["difference"] > 0.8


def test_people_are_grouped_by_bands_of_the_factor(fitted, table):
    found = fitted.effect(table, {"sleep": 0}, by="factor").filter(outcome="mood")
    assert found["group"].to_list() == ["low factor", "middle factor", "high factor"]
    assert found["people"].sum() == len(table)
    assert found["difference_high"][2] < 0  # The floor leaves the low group little to lose.


def test_with_no_outcomes_groups_that_the_model_does_not_know_are_said_to_be_so(fitted, table):
    found = fitted.effect(table.with_columns(mood=None, worry=None), {"sleep": 0}, by="site")
    assert found["note"].str.contains("does not know these groups.*rests on the model").all()
    assert found["low", "difference_low", "p_groups"].count().row(0) == (0, 0, 0)


def test_too_many_groups_are_refused(fitted, table):
    with pytest.raises(iconet.InputError, match="5,000 groups"):
        fitted.effect(table.with_row_index("row"), {"sleep": 0}, by="row")


def test_the_command_prints_each_figure_with_its_interval(run, fitted, table):
    fitted.save("m.iconet")
    table.write_csv("p.csv")
    printed = run(
        "effect", "m.iconet", "p.csv", "--set", "sleep=0", "--case", "mood>=7", "--by", "woman", "--level", "0.9"
    ).out
    assert all(words in printed for words in ("attributable fraction", "difference in risk difference", "90% interval"))


def test_groups_that_are_codes_come_with_their_words(default_model, people):
    found = default_model.effect(people, {"smokes": 0}, by="sleep").filter(outcome="phq9")
    assert found.select("group", "answer").rows()[::4] == [(0, "Never"), (4, "Always")]
