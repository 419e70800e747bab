"""The example of docs/nhanes.md, on the real file."""

import numpy as np
import polars as pl
import pytest

PHQ = [f"DPQ0{i}0" for i in range(1, 10)]
FREQUENCIES = ["SLQ080", "SLQ090", "SLQ100", "SLQ110", "SLQ120", "SLQ130", "FSD032A", "FSD032B", "FSD032C", "DMDEDUC2"]


def regression_slope(table):
    """Of PHQ-9 on trouble falling asleep, with the study's other causes, among people with every answer."""
    complete = table.filter(pl.all_horizontal(pl.col(PHQ + FREQUENCIES) < 7), pl.col("DMDMARTL") < 77).drop_nulls(
        "INDFMPIR"
    )
    x = complete.select(*FREQUENCIES, "RIDAGEYR", "RIAGENDR", "INDFMPIR", "RIDRETH1", "DMDMARTL")
    return np.linalg.lstsq(x.to_dummies(["RIDRETH1", "DMDMARTL"]).to_numpy(), complete[PHQ].sum_horizontal())[0][0]


def test_sleep_and_depression_in_nhanes(run, root, data):
    path = data / "nhanes/nhanes_2005_2008.csv"
    table = pl.read_csv(path, infer_schema_length=None)
    assert (
        "10,274 scored (60 prorated), 1,055 unscored"
        in run("fit", path, "--study", root / "examples/nhanes/study.toml", "--out", "m.iconet").out
    )
    run("whatif", "m.iconet", path, "--set", "falling_asleep=4", "--out", "w.csv")
    table.gather_every(5).write_csv("some.csv")
    run("population", "m.iconet", "some.csv", "--out", "p.csv", "--plot", "p.png")

    answers = pl.read_csv("w.csv", infer_schema_length=None)
    phq9, days = answers.filter(outcome="phq9"), answers.filter(outcome="bad_mental_days")
    assert phq9["id"].to_list() == table["SEQN"].to_list()
    assert len(phq9) == answers["counterfactual"].count() / 3 == 11_329
    assert days["observed"].to_list() == table["HSQ480"].replace([77, 99], None).to_list()
    valid = table[PHQ].select(pl.all().replace([7, 9], None))
    expected = valid.select(pl.when(pl.sum_horizontal(pl.all().is_null()) <= 2).then(9 * pl.mean_horizontal(pl.all())))
    assert phq9["observed"].to_numpy() == pytest.approx(expected.to_series().to_numpy(), nan_ok=True)
    assert phq9["note"].str.contains("falling_asleep missing").sum() == (table["SLQ080"] > 4).sum()

    assert (phq9["change"] < 0).mean() < 0.01
    linear = regression_slope(table) * (4 - table["SLQ080"].filter(table["SLQ080"] < 7)).mean()
    assert linear / 2 < phq9["change"].mean() < 2 * linear
    assert 0.3 < phq9["change_without_overlap"].mean() / phq9["change"].mean() < 0.7

    run("effect", "m.iconet", path, "--set", "falling_asleep=0", "--case", "phq9>=10", "--out", "e.csv")
    effect, weights = pl.read_csv("e.csv").row(0, named=True), table["WTMEC2YR"] * phq9["observed"].is_not_null()
    assert effect["prevalence_before"] == pytest.approx(
        (weights * (phq9["observed"] >= 10)).sum() / weights.sum(), abs=0.003
    )
    assert 0.5 < effect["risk_ratio_low"] < effect["risk_ratio_high"] < 1
    population = pl.read_csv("p.csv")
    assert len(population) == 9 * 2 * 3
    assert population.filter(cause="falling_asleep", value=4, outcome="phq9")["decreased"].item() < 0.01
