"""The paper's choice of inputs."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import iconet
from iconet.discovery import Rule, with_inputs
from iconet.drafting import rewritten

SMALL = ["--method", "paper", "--base-epochs", "10", "--epochs", "20", "--decoder-layers", "40", "40"]
STUDY = """[outcomes.a]
items = ["a1", "a2", "a3", "a4"]  # first scale
[outcomes.b]
causes = [
    "weak",  # perhaps
    "idle",
]
[causes.strong]
[causes.weak]
[causes.idle]  # from the pilot
label = "Idle"  # reworded
[causes.age]
fixed = true
"""


@pytest.fixture(scope="module")
def table():
    strong, weak, idle, age, *own = np.random.default_rng(0).normal(size=(9, 4000))
    items = {"a1": strong + own[0], "a2": 0.3 * weak + 1.1 * own[1], "a3": 3 * own[2], "a4": own[3]}
    return pl.DataFrame({"strong": strong, "weak": weak, "idle": idle, "age": age, "b": weak + own[4], **items})


@pytest.mark.parametrize(
    ("rule", "inputs"),
    [
        (Rule(0.05, 2), ("strong", "weak", "a3", "a1")),
        (Rule(0.4, 1), ("strong", "a3")),
        (Rule(0.05, 9), ("strong", "weak", "a3", "a1", "a2")),
        (Rule(0.05, 1, skip_hub=True), ("weak", "a3")),
    ],
)
def test_inputs_are_the_direct_causes_of_the_items_and_the_most_correlated_items(table, rule, inputs):
    study = iconet.Study.from_dict(tomllib.loads(STUDY))
    assert with_inputs(iconet.Survey(table), study, {"a": rule, "b": Rule(0.05, 1)}).outcomes["a"].causes == inputs


def test_the_command_runs_all_three_phases_and_writes_the_study_that_it_chose(run, table):
    table.write_csv("p.csv")
    Path("s.toml").write_text(STUDY)
    run("fit", "p.csv", "--study", "s.toml", "--discover", "--top-items", "1", *SMALL, "--out", "m.iconet")
    chosen, text = iconet.load("m.iconet").study, Path("m-study.toml").read_text()
    assert iconet.Study.load("m-study.toml") == chosen
    assert ([*chosen.causes], [*chosen.scales]) == (["strong", "weak", "age", "a3"], ["idle"])
    assert [line.partition("#")[2] for line in STUDY.splitlines() if line.partition("#")[2] not in text] == []


@pytest.mark.parametrize(
    "text",
    [
        None,
        'outcomes = { a = { items = ["a1", "a2", "a3"] } }\ncauses = { idle = {}, strong = {} }',
        'outcomes.a.items = ["a1", "a2", "a3"]\ncauses.idle.label = "x"\ncauses.strong.label = "y"',
        '[causes]\nidle = {} # no\nstrong = {}\n[outcomes]\na = { items = ["a1", "a2", "a3"] }',
        '[causes.idle]\r\n[outcomes.a]\r\nitems = ["a1", "a2", "a3"]\r\n[causes.strong]',
        '[outcomes.a]\nitems = ["a1", "a2", "a3"]',
    ],
)
def test_a_study_is_rewritten_in_any_of_tomls_spellings(table, text):
    study = iconet.Study.from_dict(tomllib.loads(text or STUDY))
    chosen = with_inputs(iconet.Survey(table), study, dict.fromkeys("ab", Rule(0.05, 1)))
    assert iconet.Study.from_dict(tomllib.loads(rewritten(text, chosen))) == chosen


def test_with_no_causes_listed_the_rest_of_the_form_is_searched(data, small):
    form = {"instrument": "WHOQOL-BREF", "items": [f"Q{number}" for number in range(1, 27)]}
    study = {"outcomes": {scale: form | {"scale": scale} for scale in ("physical", "social")}}
    model = iconet.fit(data / "whoqol/rogers_whoqol_bai_bdi.csv", study, discover=True, **small)
    inputs = {*model.study.outcomes["social"].causes}
    assert len(inputs & {"Q20", "Q21", "Q22"}) == 2 < len(inputs)
    assert all(cause.declared and cause.words_for(1) for cause in model.fitted.codebook.causes)
