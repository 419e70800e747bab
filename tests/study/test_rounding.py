"""A codebook holds nobody's exact income or age."""

import re

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import iconet
from iconet.reading import _survey, as_survey
from iconet.study import _sample, as_study, prepare

N = 500
RNG = np.random.default_rng(1)
INCOME = RNG.lognormal(10.3, 0.7, N)
COUNT = np.r_[RNG.integers(0, 20, N - 10), 20, 21, 22, 23, 24, 26, 28, 31, 35, 43]
KINDS = {
    "whole": lambda rng, n: rng.lognormal(10.3, 0.7, n).round(),
    "continuous": lambda rng, n: rng.lognormal(10.3, 0.7, n),
    "signed": lambda rng, n: rng.normal(size=n),
    "odd": lambda rng, n: 2.0 * rng.integers(500, 5000, n) + 1,
    "with one zero": lambda rng, n: np.r_[0, rng.gamma(2, 50, n - 1)],
}


def codebook_of(values, entry=None, role="causes"):
    other = "outcomes" if role == "causes" else "causes"
    table = pl.DataFrame({"x": values, "other": np.random.default_rng(2).normal(size=len(values))})
    return prepare(as_survey(table), as_study({role: {"x": entry or {}}, other: {"other": {}}})).codebook


def variable(values, entry=None, role="causes"):
    return getattr(codebook_of(values, entry, role), role)[0]


@given(
    st.sampled_from(list(KINDS)),
    st.sampled_from([20, 21, 60, 500]),
    st.sampled_from(["causes", "outcomes"]),
    st.integers(0, 99),
)
def test_ends_hold_everyone_and_ten_people_reach_the_reach(kind, people, role, seed):
    values = KINDS[kind](np.random.default_rng(seed), people)
    x, order = variable(values, role=role), np.sort(values)
    assert x.scale.low <= order[0] < order[-1] < x.scale.high
    assert not x.is_beyond(values).any()
    assert order[9] <= x.reach[0] <= x.reach[1] <= order[-10]
    assert not {x.low, x.high, x.span} & {*order[[0, -1]], np.ptp(order)} - {0}
    assert people < 60 or not {*x.reach} & {*order[[9, -10]]}
    if x.step:
        assert not ((np.r_[x.low, x.high, x.reach] - values[0]) % x.step).any()


@given(st.sampled_from(list(KINDS)), st.sampled_from(["causes", "outcomes"]), st.integers(0, 99))
def test_rounding_follows_the_units(kind, role, seed):
    values = KINDS[kind](np.random.default_rng(seed), 200)
    numbers = [
        np.r_[x.scale.low, x.scale.high, x.reach, x.span]
        for x in (variable(values * unit, role=role) for unit in (1, 1000))
    ]
    assert numbers[1] == pytest.approx(1000 * numbers[0])


@pytest.mark.parametrize("values", [INCOME, INCOME.round(), np.r_[[INCOME.max()] * 3, INCOME[:97]]])
@pytest.mark.parametrize("entry", [{}, {"range": [0, 10**6]}])
def test_no_number_in_the_codebook_is_anyones_income(values, entry):
    numbers = re.findall(rb"\d+\.?\d*", msgspec.json.encode(codebook_of(values, entry)))
    assert not {*map(float, numbers)} & {*values}


def test_a_large_survey_rounds_everyones_tails(monkeypatch):
    values = np.r_[[1234] * 5, RNG.integers(2000, 90_000, 2995)]
    whole = variable(values)
    for module in (_survey, _sample):
        monkeypatch.setattr(module, "PART", 600)
    assert variable(values) == whole
    assert (whole.low, whole.high, whole.reach) == (1234, 90_000, (5000, 85_000))


def test_a_floor_or_a_ceiling_that_many_sit_on_stays_exact():
    ages = variable(np.r_[[18] * 12, [83] * 12, 19:83], role="outcomes")
    assert (ages.low, ages.high, ages.reach, ages.span) == (18, 83, (18, 83), 65)


@pytest.mark.parametrize("role", ["causes", "outcomes"])
def test_a_short_scale_keeps_its_ends(role):
    x = variable(np.r_[1, 12, np.arange(N) % 10 + 2], role=role)
    assert (x.low, x.high) == (1, 12)


def test_a_count_has_room_above_its_highest_value_only_as_an_undeclared_outcome():
    outcome = variable(COUNT, role="outcomes")
    assert (outcome.low, outcome.high, outcome.span) == (0, 70, 45)  # 43 + (43 − 20), rounded up
    assert variable(COUNT).high == 45
    assert variable(COUNT, {"range": [0, 43]}, "outcomes").high == 43


def test_that_room_lets_no_refusal_code_through():
    codebook = codebook_of(COUNT, role="outcomes")
    with pytest.raises(iconet.InputError, match="holds 77"):
        codebook.code(as_survey(pl.DataFrame({"x": [77], "other": [0.0]})))
    assert codebook.outcomes[0].is_beyond(np.array([43, 60])).tolist() == [False, True]


def test_the_rest_of_a_split_score_has_rounded_ends_too():
    table = pl.DataFrame({"a": np.arange(N) % 4, "b": COUNT})
    study = as_study({"causes": {"a": {}}, "outcomes": {"y": {"items": ["a", "b"], "check_coding": False}}})
    codebook, coded, *_ = prepare(as_survey(table), study)
    assert codebook.modelled_scales(coded)[0].high == 70


def test_the_highest_scorers_what_if_is_not_cut_off_at_their_own_score():
    rng = np.random.default_rng(3)
    stress = rng.integers(0, 5, 600)
    people = pl.DataFrame({"stress": stress, "drinks": np.exp(1.2 + 0.3 * stress + 0.5 * rng.normal(size=600)).round()})
    model = iconet.fit(people, causes=["stress"], outcomes=["drinks"], quiet=True)
    highest = people["drinks"].max()
    answer = model.what_if(pl.DataFrame({"stress": [2], "drinks": [highest]}), shift={"stress": 1})
    assert answer["low"][0] > highest
