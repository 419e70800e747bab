"""Instruments are found under the names and wordings that files give them, or else named as a near miss."""

import tomllib

import numpy as np
import polars as pl
import pytest

import iconet
from iconet.study import Answers

PHQ = [
    "Little interest in things",
    "Down, depressed, or hopeless",
    "Sleeping too much",
    "Little energy",
    "Poor appetite",
]
PHQ += ["Feeling bad about yourself", "Trouble concentrating", "Speaking so slowly", "Better off dead"]
GAD = ["Nervous or on edge", "Can't control worrying"]


def items(names, low=0, high=3):
    rng = np.random.default_rng(0)
    shares = (0.3 + 0.25 * rng.normal(size=100) + 0.2 * rng.normal(size=(len(names), 100))).clip(0, 1)
    return pl.DataFrame(dict(zip(names, (low + (high - low) * shares).round().astype(int), strict=True)))


def numbered(pattern, size):
    return [pattern.format(n + 1) for n in range(size)]


@pytest.mark.parametrize(
    ("names", "ends", "instrument"),
    [
        (numbered("PHQ9_Q{}", 9), (0, 3), "PHQ-9"),
        (numbered("bl_phq_{}", 9), (0, 3), "PHQ-9"),
        (numbered("phq{}_base", 9), (0, 3), "PHQ-9"),
        ([f"phq9{letter}" for letter in "abcdefghi"], (0, 3), "PHQ-9"),
        (
            [
                f"gad_{n + 1}_{word}"
                for n, word in enumerate(["tense", "stop", "worry", "relax", "still", "cross", "fear"])
            ],
            (0, 3),
            "GAD-7",
        ),
        (numbered("phq{}", 8), (0, 3), "PHQ-8"),
        (numbered("phq4_{}", 4), (0, 3), "PHQ-4"),
        (numbered("promis_anx_{}", 8), (1, 5), "PROMIS-Anxiety-8a"),
        (numbered("wemwbs{}", 14), (1, 5), "WEMWBS"),
        (numbered("pcl5_{:02}", 20), (0, 4), "PCL-5"),
        (numbered("audit_c_{}", 3), (0, 4), "AUDIT-C"),
        (numbered("hads_d{}", 7), (0, 3), "HADS"),
        (PHQ[:8], (0, 3), "PHQ-8"),
        (GAD + PHQ[:2], (0, 3), "PHQ-4"),
        ([*PHQ[:3], "Feeling worn out", *PHQ[4:]], (0, 3), "PHQ-9"),
        ([*PHQ[:8], "Thoughts of ending it"], (0, 3), "PHQ-9"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else None,
)
def test_an_instrument_is_found_and_scores(names, ends, instrument):
    table = items(names, *ends)
    study = tomllib.loads(iconet.draft(table))
    (entry,) = study["outcomes"].values()
    assert (entry["instrument"], entry["items"]) == (instrument, names)
    assert iconet.score(table, study, quiet=True)[:, 1].to_list() == table.sum_horizontal().to_list()


def test_a_reworded_item_is_named():
    assert (
        "CHECK: Not all the wording is that of PHQ-9. By its place, this takes 'Worn out' for item 4"
        in iconet.draft(items([*PHQ[:3], "Worn out", *PHQ[4:]]))
    )


@pytest.mark.parametrize("names", [[*PHQ[:3], *PHQ[4:]], [name for name in numbered("phq_{}", 9) if name != "phq_4"]])
def test_a_near_miss_is_named(names):
    text = iconet.draft(items(names))
    assert "CHECK: 8 columns look like PHQ-9" in text
    assert "outcomes" not in tomllib.loads(text)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("PHQ", {"instrument": "PHQ-9"}),
        ("gad7_total_score", {"instrument": "GAD-7"}),
        ("HADS_A", {"instrument": "HADS", "scale": "anxiety"}),
        ("PSQI global", {"instrument": "PSQI"}),
    ],
)
@pytest.mark.parametrize("is_asked_for", [False, True])
def test_a_named_total_gets_its_instrument_and_a_check(name, keys, is_asked_for):
    text = iconet.draft(items([name, "x"], 0, 20), outcomes=[name] * is_asked_for)
    assert tomllib.loads(text)["outcomes"] == {name: keys}
    assert "CHECK: Taken by its name" in text


@pytest.mark.parametrize(("name", "high"), [("phq9", 3), ("gad", 1), ("phq", 100)])
def test_a_column_outside_the_range_or_far_within_it_is_no_total(name, high):
    assert "outcomes" not in tomllib.loads(iconet.draft(items([name, "x"], 0, high)))


def test_the_pittsburgh_index_goes_from_init_to_a_what_if():
    rng, graded = (
        np.random.default_rng(0),
        [f"PSQI_{n}" for n in [*(f"5{letter}" for letter in "abcdefghij"), 6, 7, 8, 9]],
    )
    table = items([*graded, "stress"]).with_columns(
        PSQI_1=rng.choice(["22:30", "11 pm", "00:15"], 100),
        PSQI_2=rng.integers(5, 90, 100),
        PSQI_3=rng.choice(["06:30", "7:45"], 100),
        PSQI_4=rng.integers(8, 16, 100) / 2,
    )
    study = tomllib.loads(iconet.draft(table, outcomes=["psqi"], causes=["stress"]))
    assert list(study["outcomes"]) == ["psqi"]
    model = iconet.fit(table, study, quiet=True)
    assert model.fitted.codebook.outcomes[0].scale.high == 21
    assert model.what_if(table, shift={"stress": 1})["change"].mean() > 0.5
    typed = Answers.read(model.fitted.codebook, iconet.Survey(table.head(1)))
    assert typed.coded(model.fitted.codebook).observed[0, 0] == iconet.score(table, study, quiet=True)["psqi"][0]
    with pytest.raises(iconet.InputError, match="no sum of its items"):
        iconet.fit(table, study | {"causes": {"PSQI_4": {}}})
    parts = tomllib.loads(iconet.draft(table, outcomes=["stress"], causes=["psqi_duration", "psqi_quality"]))
    assert iconet.fit(table, parts, quiet=True).what_if(table, {"psqi_quality": "Very good"})["change"].mean() < 0


def test_a_long_question_is_kept_as_the_label():
    question = "All in all, and thinking only of the last two weeks or so, how satisfied are you with your health?"
    (cause,) = tomllib.loads(iconet.draft(items([question, "y"]), outcomes="y", causes=[question]))["causes"].values()
    assert cause["label"] == question


@pytest.mark.parametrize(("name", "odd"), [("age", 323), ("Age at entry", 132), ("pulse", 720)])
def test_a_likely_slip_gets_a_check(name, odd):
    table = pl.DataFrame({name: [*range(18, 80), odd]})
    assert f"CHECK: It holds {odd}, far from" in iconet.draft(
        table.sample(fraction=1, shuffle=True, seed=0), causes=[name]
    )
    assert "It holds" not in iconet.draft(table.head(-1), causes=[name])
