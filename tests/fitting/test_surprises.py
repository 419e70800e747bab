"""One person's answer where straight lines, normal noise or complete rows would mislead, and what a file gives away."""

import json
import zipfile

import numpy as np
import polars as pl
import pytest
from statsmodels.regression.linear_model import OLS

import iconet
from iconet.simulate import SurpriseWorld

PHQ9 = [f"DPQ0{item}0" for item in range(1, 10)]


def fit(table, causes, adjust=(), outcomes=("y",)):
    return iconet.fit(table, causes=causes, adjust=adjust, outcomes=outcomes, quiet=True)


def changes(model, people, outcome="y", **change):
    """Each person's change, and the ends of its interval."""
    answers = model.what_if(people, **change).filter(outcome=outcome)
    return answers.select("change", pl.col("low", "high") - pl.col("observed")).to_numpy().T


def covers(found, truth):
    return (found[1] - 1e-4 <= truth) & (truth <= found[2] + 1e-4)


def with_two_outcomes(causes, mean, rng):
    """y = mean + φ + ε/2, beside a second outcome that shows the factor."""
    factor, own, other = rng.normal(size=(3, len(mean)))
    return pl.DataFrame(causes | {"y": mean + factor + own / 2, "z": factor + other / 2})


def test_a_clear_product_is_found_among_150_people():
    covered, slopes = [], []
    for rng in map(np.random.default_rng, range(25)):
        a, b = rng.normal(size=(2, 150))
        table = with_two_outcomes({"a": a, "b": b}, a * b, rng)
        found = changes(fit(table, ["a", "b"], outcomes=["y", "z"]), table, shift={"a": 1})
        covered.append(covers(found, b))
        slopes.append(np.polyfit(b, found[0], 1)[0])
    assert slopes == pytest.approx([1] * 25, abs=0.35)
    assert np.mean(covered) > 0.88


def test_more_sleep_harms_beyond_the_bottom_of_a_u_among_250_people():
    """Most sleep less than is best, so that a straight line falls."""

    def harm(hours):
        return 0.325 * (hours - 7.5) ** 2

    found = []
    for rng in map(np.random.default_rng, range(10)):
        hours = rng.normal(6.5, 1.3, 250).round().clip(3, 10)
        table = with_two_outcomes({"hours": hours, "age": rng.integers(18, 80, 250)}, harm(hours), rng)
        model = fit(table, ["hours"], ["age"], ["y", "z"])
        found.append(changes(model, table.filter(hours=7), set={"hours": 9}))
    means = np.array([each[0].mean() for each in found])
    assert means.min() > 0
    assert means.mean() == pytest.approx(harm(9) - harm(7), abs=0.15)
    assert np.mean([covers(each, harm(9) - harm(7)).mean() for each in found]) > 0.85


def test_small_samples_of_nhanes_do_not_rule_out_the_whole_files_rise_with_long_sleep(data):
    table = pl.read_csv(data / "nhanes/nhanes_2005_2008.csv", infer_schema_length=None)
    table = table.filter(pl.all_horizontal(pl.col(PHQ9) <= 3), pl.col("SLD010H") <= 12)
    table = table.select("SLD010H", "RIDAGEYR", "RIAGENDR", y=pl.sum_horizontal(PHQ9))
    study = {
        "causes": {"SLD010H": {"range": [1, 12]}, "RIDAGEYR": {"fixed": True}, "RIAGENDR": {"fixed": True}},
        "outcomes": {"y": {"range": [0, 27]}},
    }
    asked = table.filter(SLD010H=7).head(300)
    rise = changes(iconet.fit(table, study, quiet=True), asked, set={"SLD010H": 9})[0].mean()
    assert rise == pytest.approx(0.45, abs=0.2)
    models = (iconet.fit(table.sample(300, seed=seed), study, quiet=True) for seed in range(10))
    highs = np.array([changes(model, asked, set={"SLD010H": 9})[2] for model in models])
    assert (highs.mean(1) > rise).sum() >= 9


def test_effects_that_vary_widely_in_ihdp_are_found(data):
    values = np.loadtxt(data / "effects/ihdp_npci_9.csv", delimiter=",")
    covariates = {f"x{j}": column for j, column in enumerate(values[:, 5:].T)}
    table = pl.DataFrame({"treated": values[:, 0], "y": values[:, 1]} | covariates)
    model, truth = fit(table, ["treated"], list(covariates)), values[:, 4] - values[:, 3]
    found = changes(model, table, set={"treated": 1})[0] - changes(model, table, set={"treated": 0})[0]
    average = model.effect(table, set={"treated": 1}, versus={"treated": 0}).row(0, named=True)
    assert "interactions between causes" in model.form
    assert np.sqrt(np.mean((found - truth) ** 2)) < truth.std() / 2
    assert found.mean() == pytest.approx(truth.mean(), abs=2)
    assert average["low"] < truth.mean() < average["high"]


def test_in_a_trial_of_129_the_effect_grows_with_an_adjusted_trait():
    """It is 1.5 at the trait's high end, and where a regression gives the product a t under 4, the answer is shrunk."""
    found, t = [], []
    for rng in map(np.random.default_rng, range(20)):
        treated, (trait, noise) = rng.integers(0, 2, 129), rng.normal(size=(2, 129))
        table = pl.DataFrame({"treated": treated, "trait": trait, "y": treated * (0.3 + 0.8 * trait) + noise})
        person = pl.DataFrame({"treated": [0], "trait": [1.5], "y": [0.0]})
        found.append(changes(fit(table, ["treated"], ["trait"]), person, set={"treated": 1})[:, 0])
        t.append(OLS(table["y"].to_numpy(), np.c_[np.ones(129), treated, trait, treated * trait]).fit().tvalues[-1])
    assert np.mean(np.array(found)[np.array(t) > 4, 0]) == pytest.approx(1.5, abs=0.4)
    assert covers(np.transpose(found), 1.5).mean() >= 0.85


@pytest.mark.parametrize("surprise", ["spike at zero", "outliers", "step", "one group"])
def test_intervals_hold_the_truth_in_a_world_with_a_surprise(surprise):
    """People share the fit's error, so it takes many fits to see the coverage."""
    covered = []
    for seed in range(20):
        world = SurpriseWorld(seed, surprise)
        people = world.draw(500, seed)
        table, changed = world.table(people), people.causes.copy()
        changed[:, 0] = 5
        truth = world.outcomes(people, changed) - world.outcomes(people, people.causes)
        found = changes(iconet.fit(table, world.study, quiet=True), table, "y1", set={"x1": 5})
        covered.append(covers(found, truth[:, 0])[people.causes[:, 0] != 5].mean())
    assert np.mean(covered) > 0.9


CONFOUNDING = {
    "a U": lambda a, b: (a**2 - 1) / np.sqrt(2),
    "a product": lambda a, b: a * b,
    "five groups in no order": lambda a, b: np.array([1, -1, 1.5, -1.5, 0])[a - 1],
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", CONFOUNDING)
def test_a_confounder_with_gaps_leaves_no_false_effect(kind, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(1, 6, 2000) if "groups" in kind else rng.normal(size=2000), rng.normal(size=2000)
    exposure, y = CONFOUNDING[kind](a, b) + rng.normal(size=(2, 2000))
    table = pl.DataFrame({"x": exposure, "a": np.where(rng.random(2000) < 0.2, np.nan, a), "b": b, "y": y})
    model = fit(table.fill_nan(None), ["x"], ["a", "b"])
    found = changes(model, table.fill_nan(None), shift={"x": 1})
    assert found[0].mean() == pytest.approx(0, abs=0.075)  # 3 standard errors
    assert covers(found, 0).mean() > 0.9


def test_a_cause_left_off_one_outcomes_list_does_not_bias_the_other_outcome():
    rng = np.random.default_rng(0)
    a, other, factor, *noise = rng.normal(size=(5, 1500))
    b = 0.6 * a + 0.8 * other
    table = pl.DataFrame({"a": a, "b": b, "y": -a + factor + noise[0] / 2, "z": b - a + factor + noise[1] / 2})
    study = {"causes": {"a": {}, "b": {}}, "outcomes": {"y": {}, "z": {"causes": ["b"]}}}
    model = iconet.fit(table, study, quiet=True)
    assert changes(model, table, shift={"a": 1})[0].mean() == pytest.approx(-1, abs=0.1)
    assert changes(model, table, "z", shift={"b": 1})[0].mean() == pytest.approx(1, abs=0.1)


def with_one_apart(score, seed=0, lone=("region", "income")):
    """The first person alone lives on the island, has by far the highest income, or is a twin."""
    rng = np.random.default_rng(seed)
    income, region = rng.lognormal(10.3, 0.5, 400).round(2), rng.choice(["north", "south", "western"], 400)
    columns = {"income": income, "region": region, "twin": rng.integers(0, 2, 400) * ("twin" not in lone)}
    for name in lone:
        columns[name][0] = {"income": 187_654.32, "region": "island", "twin": 1}[name]
    y = (20 - 4 * np.log(income / 30_000) + 3 * (region == "south") + 5 * rng.normal(size=400)).round(3)
    y[0] = score
    return pl.DataFrame(columns | {"y": y})


def numbers_in(entry):
    if isinstance(entry, dict | list):
        return [
            number for each in (entry.values() if isinstance(entry, dict) else entry) for number in numbers_in(each)
        ]
    return [entry] if isinstance(entry, int | float) else []


def test_the_model_file_holds_neither_a_lone_level_nor_anyones_extreme_value(tmp_path):
    table = with_one_apart(41.237)
    fit(table, ["income", "region", "twin"]).save(tmp_path / "m.iconet")
    with zipfile.ZipFile(tmp_path / "m.iconet") as archive:
        manifest = archive.read("manifest.json").decode()
        arrays = {name: np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")}
    assert "south" in manifest
    assert "island" not in manifest

    arrays["manifest"] = np.array(numbers_in(json.loads(manifest)))
    # A value could also be kept in SDs from the mean, by the model or by anything else in the file.
    location, scale = (arrays[f"estimator/basis.{name}.npy"][0] for name in ("location", "scale"))
    assert location == pytest.approx(table["income"].mean(), rel=0.1)
    knots = arrays["estimator/basis.ramp_knots.npy"] * scale + location
    extremes = [end for name in ("income", "y") for end in (table[name].min(), table[name].max())]
    for name, array in (arrays | {"knots in the study's units": knots}).items():
        assert not np.isclose(array[..., None], extremes, rtol=1e-6).any(), name
    assert knots.max() < 0.9 * table["income"].max()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("lone", ["region", "twin"])
def test_a_lone_persons_score_cannot_be_read_from_what_the_saved_model_predicts_for_them(tmp_path, lone, seed):
    predicted = []
    for score in (3, 23):
        table = with_one_apart(score, seed, [lone])
        fit(table, ["income", "region", "twin"]).save(tmp_path / "m.iconet")
        predicted.append(iconet.load(tmp_path / "m.iconet").predict(table.head(1))["predicted"].item())
    assert abs(predicted[1] - predicted[0]) < 20 / 5


def test_many_continuous_causes_with_straight_lines_get_no_false_steps():
    errors = []
    for rng in map(np.random.default_rng, range(6)):
        causes = {f"x{j}": rng.normal(size=300) for j in range(10)}
        factor, own, other = 0.7 * rng.normal(size=(3, 300))
        table = pl.DataFrame(causes | {"y": causes["x0"] / 2 + factor + own, "z": causes["x0"] / 4 + factor + other})
        model = fit(table, list(causes), outcomes=["y", "z"])
        assert "curved effects" not in model.form
        errors.append(np.abs(changes(model, table, shift={"x0": 1})[0] - 0.5).mean())
    assert np.mean(errors) < 0.1


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_the_factor_is_not_turned_round_in_one_arm_of_a_trial(seed):
    rng = np.random.default_rng(seed)
    arm, trait = rng.integers(0, 2, 3000), rng.normal(size=3000)
    y, z = trait - arm + 0.5 * rng.normal(size=(2, 3000))
    table = pl.DataFrame({"arm": arm, "y": y, "z": z})
    changes = fit(table, ["arm"], outcomes=["y", "z"]).what_if(table.filter(arm=0), {"arm": 1})["change"]
    assert (changes + 1).abs().mean() < 0.15
