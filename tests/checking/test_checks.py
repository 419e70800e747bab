"""Each check passes on sound data, and does not on data built to break it."""

import re

import numpy as np
import polars as pl
import pytest

import iconet

BETTER = {"better": "lower"}
STUDY = {"causes": {"a": BETTER, "b": BETTER}, "outcomes": {"y": BETTER, "z": BETTER}}


def survey(people=4000, a=0.3, b=0.2, shared=1.0, gain=0.35, alike=0.0, noise=None):
    rng = np.random.default_rng(0)
    first, second = rng.integers(0, 5, (2, people))
    second, factor = np.where(rng.random(people) < alike, first, second), rng.normal(size=people)
    effect = (a * (first - 2) + b * (second - 2)) * np.exp(gain * factor)
    y, z = effect + shared * factor + (noise or (lambda own: 0.6 * own))(rng.normal(size=(2, people)))
    return pl.DataFrame({"a": first, "b": second, "y": y, "z": z})


def verdicts(table, study=STUDY, **options):
    model = iconet.fit(table, study, **{"quiet": True} | options)
    return dict(model.check(table).select("check", "verdict").rows())


def test_sound_data_pass_every_check(run):
    survey().write_csv("p.csv")
    iconet.fit("p.csv", STUDY, quiet=True).save("m.iconet")
    printed = run("check", "m.iconet", "p.csv", "--out", "c.csv").out
    assert pl.read_csv("c.csv")["verdict"].to_list() == ["pass"] * 9
    assert "cannot be tested" in printed


def listing_only(*causes):
    return {"outcomes": {"y": {}, "z": {"causes": list(causes)}}}


@pytest.mark.parametrize("shape", ["line", "U"])
def test_a_real_cause_left_off_a_list_is_named_and_stays_out_of_the_factor(shape):
    table = survey(1000, a=0.3 if shape == "line" else 0, gain=0)
    if shape == "U":
        table = table.with_columns(pl.col("z") + 0.25 * (pl.col("a") - 2) ** 2)
    found = iconet.fit(table, STUDY | listing_only("b"), quiet=True).check(table).rows_by_key("check", unique=True)
    verdict, detail = found["held-out fit"]
    assert verdict == "fail"
    assert re.findall(r"(\w+) explains a further \d+% of (\w+)", detail) == [("a", "z")]
    assert found["factor independent of causes"][0] == "pass"


def test_a_mere_correlate_may_be_left_off_a_list_even_above_a_floor():
    a, b, *noise = np.random.default_rng(0).normal(size=(5, 2000))
    table = pl.DataFrame({"a": a, "b": b, "c": a + b + 0.3 * noise[0], "y": a + b + noise[1], "z": a + b + noise[2]})
    table = table.with_columns((pl.col("y", "z") * 2 - 1).round().clip(0, 12))
    study = {"causes": {name: {} for name in "abc"}} | listing_only("a", "b")
    assert verdicts(table, study)["held-out fit"] == "pass"


def test_a_cause_that_discovery_rightly_drops_is_not_missed():
    table = survey(1000, a=0, b=0.4, gain=0, alike=0.5)
    model = iconet.fit(table, STUDY, discover=True, quiet=True)
    assert [outcome.causes for outcome in model.study.outcomes.values()] == [("b",), ("b",)]
    assert model.check(table).filter(check="held-out fit")["verdict"].item() == "pass"


def test_noise_with_two_humps_is_not_calibrated():
    assert verdicts(survey(shared=0, gain=0, noise=lambda own: 3 * np.sign(own) + 0.1 * own))["calibration"] == "fail"


def test_outcomes_that_share_nothing_have_no_factor():
    found = verdicts(survey(shared=0, gain=0))
    assert (found["shared factor"], found["factor changes effects"]) == ("fail", "skipped")


def test_a_floor_is_not_taken_for_a_factor_that_changes_effects():
    found = verdicts(survey(gain=0).with_columns((pl.col("y", "z") * 3).round().clip(0, 12)))
    assert found.pop("factor changes effects") == "warn"
    assert set(found.values()) == {"pass"}


def test_causes_that_nearly_coincide_and_effects_that_run_the_wrong_way_are_found():
    assert verdicts(survey(alike=0.97))["causes distinct"] == "fail"
    assert verdicts(survey(b=-0.2))["direction of effects"] == "fail"


def test_effects_that_are_noise_fail_the_placebo_and_the_halves():
    found = verdicts(survey(200, a=0, b=0))
    assert (found["placebo cause"], found["two halves agree"]) == ("fail", "fail")


def test_what_cannot_be_checked_is_skipped(small):
    found = verdicts(survey(600), {"causes": {"a": {}}, "outcomes": {"y": {}, "z": {}}}, **small)
    assert [name for name in found if found[name] == "skipped"] == [
        "calibration",
        "factor changes effects",
        "direction of effects",
    ]
    assert found["shared factor"] == "pass"


def test_every_kind_of_column_and_gap_can_be_checked(default_model, people):
    assert "fail" not in default_model.check(people.to_pandas())["verdict"].tolist()
    with pytest.raises(iconet.InputError, match="need 60 people"):
        default_model.check(people.head(50))


def test_a_model_that_predicts_no_better_than_the_mean_gets_a_warning():
    assert verdicts(survey(200, a=0, b=0))["held-out fit"] == "warn"


def checked(table, **keys):
    study = {"causes": {"a": BETTER, "b": BETTER}, "outcomes": dict.fromkeys(table.columns[2:6], BETTER)}
    model = iconet.fit(table, study | keys, quiet=True)
    return model.check(table).rows_by_key("check", unique=True)


@pytest.fixture(scope="module")
def hundred():
    noise = np.random.default_rng(1).normal(size=(2, 100))
    table = survey(100, a=0.8, gain=0).with_columns(u=pl.col("y") + noise[0], v=pl.col("z") + noise[1])
    return table.with_columns(row=np.arange(100), site=np.arange(100) % 4)


def test_an_outcome_that_few_have_is_left_out_and_the_others_are_checked(hundred):
    found = checked(hundred.with_columns(z=pl.when(pl.col("row") < 52).then("z")))
    verdict, detail = found["held-out fit"]
    assert verdict == found["calibration"][0] == found["shared factor"][0] == "pass"
    assert re.findall(r"% of (\w)", detail) == ["y", "u", "v"]
    assert "z (known for 52 people)" in detail
    assert found["calibration"][1].endswith("Left out: z.")


@pytest.mark.parametrize(
    ("column", "why"),
    [
        ({"b": pl.when(pl.col("row") < 40).then("b")}, "b (known for 40 people)"),
        ({"b": ((pl.col("site") == 0) & (pl.col("row") < 40)).cast(int)}, "b (the same for everyone in one half)"),
        ({"y": ((pl.col("site") == 0) & (pl.col("row") < 40)).cast(int)}, "y (the same for everyone in one half)"),
    ],
)
def test_what_a_half_could_not_fit_is_left_out(hundred, column, why):
    found = checked(hundred.with_columns(**column), clusters="site")
    assert why in found["held-out fit"][1]
    assert found["placebo cause"][0] == "pass"


def test_with_one_outcome_left_the_factor_is_not_judged(hundred):
    found = checked(hundred.select("a", "b", "y", z=pl.when(pl.col("row") < 52).then("z")))
    assert found["shared factor"][0] == found["factor changes effects"][0] == "skipped"


def test_a_score_is_left_out_with_its_item_and_another_keeps_its_own(hundred):
    table = hundred.with_columns(pl.col("u", "v").round().clip(-2, 2) + 2, a=pl.when(pl.col("row") < 52).then("a"))
    sums = {"first": {"items": ["a", "u"], "max_gaps": 1}, "second": {"items": ["b", "v"]}}
    detail = checked(table, outcomes={name: keys | {"range": [0, 4]} for name, keys in sums.items()})["held-out fit"][1]
    assert re.findall(r"% of (\w+)", detail) == ["second"]
    assert "first (a is one of its items)" in detail
