"""Prevalences under survey designs, against R's `survey`. r-survey/figures.R made the people and the figures."""

import json
from pathlib import Path

import polars as pl
import pytest

import iconet

FOLDER = Path(__file__).parent / "r-survey"
SIMULATED, NHANES = (json.loads((FOLDER / f"{name}.json").read_text())["designs"] for name in ("simulated", "nhanes"))


def assert_agrees(table, study, change, design):
    model = iconet.fit(table, study | design["study"], quiet=True)
    found, expected = model.effect(table, change, case=design["case"], by=design["by"]), pl.DataFrame(design["groups"])
    assert found["group"].to_list() == expected["group"].to_list()
    for ours, theirs in (("prevalence_before", "prevalence"), ("prevalence_before_se", "se"), ("prevalence_df", "df")):
        assert found[ours].to_list() == pytest.approx(expected[theirs].to_list(), rel=0.01), ours


@pytest.mark.parametrize("name", SIMULATED)
def test_a_prevalence_its_error_and_its_degrees_of_freedom_are_those_of_r(name):
    study = {"causes": {"x": {"range": [0, 4]}}, "outcomes": {"y": {"range": [0, 27]}}}
    assert_agrees(pl.read_csv(FOLDER / "simulated.csv.gz"), study, {"x": 0}, SIMULATED[name])


@pytest.mark.parametrize("name", NHANES)
def test_frequent_mental_distress_in_nhanes_is_as_r_gives_it(data, name):
    table = pl.read_csv(data / "nhanes/nhanes_2005_2008.csv", infer_schema_length=None).with_columns(
        answered=(pl.col("HSQ480") <= 30).fill_null(False).cast(int),
        region=pl.when(pl.col("SDMVSTRA").is_in([44, 45])).then(1).otherwise(2),
    )
    study = {
        "causes": {"SLQ080": {"range": [0, 4], "missing": [7, 9]}},
        "outcomes": {"HSQ480": {"range": [0, 30], "missing": [77, 99]}},
    }
    assert_agrees(table, study, {"SLQ080": 0}, NHANES[name])
