"""Words that have an order: well-known scales, times, durations and bands."""

import tomllib

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import iconet
from iconet.reading import as_survey
from iconet.study import as_study, ordered, prepare, unit_of
from iconet.study._amounts import amount_of


def coded(answers, drafted=False, **about):
    """The cause, and the codes of the answers."""
    table = pl.DataFrame({"x": answers * 30, "y": np.random.default_rng(0).normal(size=30 * len(answers))})
    survey = iconet.Survey(table, **about)
    study = tomllib.loads(iconet.draft(survey, outcomes="y", causes="x")) if drafted else None
    codebook, people, *_ = prepare(survey, as_study(study) if study else as_study(None, ["x"], [], ["y"]))
    return codebook.causes[0], people.causes[: len(answers), 0].tolist()


@pytest.mark.parametrize("drafted", [False, True])
@pytest.mark.parametrize(
    "answers",
    [
        "Never / Sometimes / Always",
        "Strongly disagree / Neutral / Strongly agree",
        "No / Maybe / Yes",
        "Very bad / Fairly bad / Fairly good / Very good",
        "Not during the past month / Less than once a week / Once or twice a week / Three or more times a week",
        "Less than 5 hours / 5-6 hours / 6–7 hours / More than 7 hours",
        "Under 30 minutes / 30-60 minutes / 1-2 hours / 2+ hours",
        "None / Less than an hour / 1 to 2 hours / 3 hours or more",
        "Under 18 / 18-24 / 25-64 / 65 years or older",
        "<$10,000 / $10,000 to $49,999 / $50k - $100k / $100,001 and over",
        "Never / Monthly or less / 2-4 times a month / Twice a week / Daily",
        "Before 10pm / 10-11pm / 11pm-midnight / After midnight",
        "Never / 1-2 days per week / 3-4 days a week / Every day",
        "0 days / 1-2 days / 3-4 days / Every day",
        "Under 30 minutes a day / 30-60 minutes per day / 1-3 hours a day",
        "0 / 1 / 2 / 3 or more",
        "0 / 1-2 drinks / 3-5 drinks / 6+",
        "1 month / 6 months / 1 year / 2 years",
    ],
)
def test_ordered_answers_are_steps_with_no_hole(answers, drafted):
    cause, codes = coded(answers.split(" / "), drafted)
    assert not cause.nominal
    assert codes == list(range(len(codes)))


@pytest.mark.parametrize(
    "answers", ["Site 1 / Site 2 / Site 3", "1-2 cats / 3-4 dogs / 5+ fish", "2 pills / 3 drops / 4-5 weeks"]
)
def test_numbers_in_names_give_no_order(answers):
    assert coded(answers.split(" / "))[0].nominal


@pytest.mark.parametrize("drafted", [False, True])
@pytest.mark.parametrize(
    ("answers", "codes"),
    [
        (["06:00", "07:30", "7:45", "9:00 AM"], [6, 7.5, 7.75, 9]),
        (["22:00", "11:30 pm", "00:15", "1 a.m."], [22, 23.5, 24.25, 25]),
        (["22h30", "23h", "23h45", "0h15"], [22.5, 23, 23.75, 24.25]),
        (["7am", "8 AM", "9.30am", "12pm"], [7, 8, 9.5, 12]),
        (["6 hours", "7.5 hrs", "7h45", "8"], [6, 7.5, 7.75, 8]),
        (["10", "20 min", "45", "1 hour"], [10, 20, 45, 60]),
    ],
)
def test_times_and_durations_are_numbers(answers, codes, drafted):
    cause, found = coded(answers, drafted)
    assert found == codes
    assert [cause.value_of(answer) for answer in answers] == [cause.value_of(code) for code in codes] == codes


def test_a_model_keeps_the_codes_that_it_was_fitted_with():
    table = pl.DataFrame({"x": ["Never", "Sometimes", "Always"] * 20, "y": np.arange(60.0) % 7})
    codebook = prepare(as_survey(table), as_study(None, ["x"], [], ["y"])).codebook
    assert codebook.code(as_survey(table.filter(x="Always"))).causes[0, 0] == 2
    with pytest.raises(iconet.InputError, match="Often"):
        codebook.code(as_survey(table.with_columns(x=pl.lit("Often"))))


def test_an_instruments_item_and_a_declared_range_keep_their_holes():
    table = pl.DataFrame(
        {"a": ["Not at all", "Nearly every day"], "b": ["Never", "Always"], "c": ["Sometimes", "Never"]}
    )
    scales = {"phq": {"instrument": "PHQ-2", "items": ["a", "a "]}, "own": {"items": ["b", "c"], "range": [0, 3]}}
    assert iconet.score(table, {"scales": scales}, quiet=True)["phq", "own"].rows() == [(0, 1), (6, 3)]


@pytest.mark.parametrize("drafted", [False, True])
def test_letters_for_codes_are_ordered_by_their_labels(drafted):
    cause, codes = coded(["n", "s", "o"], drafted, value_labels={"x": {"n": "Never", "s": "Sometimes", "o": "Often"}})
    assert (codes, cause.value_of("Often"), cause.value_of("o")) == ([0, 1, 2], 2, 2)


def test_an_outcome_needs_an_order_and_is_told_so():
    table = pl.DataFrame({"x": np.arange(90) % 4, "y": ["No", "Maybe", "Yes"] * 30, "z": ["red", "green", "blue"] * 30})
    assert tomllib.loads(iconet.draft(table, outcomes="y"))["outcomes"]["y"]["answers"] == {
        "No": 0,
        "Maybe": 1,
        "Yes": 2,
    }
    with pytest.raises(iconet.InputError, match="Nothing shows the order of these words, and a score or an outcome"):
        iconet.fit(table, causes=["x"], outcomes=["z"])


PIECE = st.sampled_from(
    ["1", "25", "0", ":", "30", "-", " ", ",", ".", "h", "pm", "min", "or", "+", "<", "a week", "to", "k"]
)


@given(st.lists(st.lists(PIECE, max_size=6).map("".join), min_size=1, max_size=4))
def test_any_text_is_an_amount_or_none(texts):
    assert all(amount is None or np.isfinite(amount.value) for amount in map(amount_of, texts))
    assert set(ordered(texts) or ()) <= set(texts)
    assert (unit_of(dict.fromkeys(texts, 1)) or ["hours"])[0] in ("time of day", "hours", "minutes")
