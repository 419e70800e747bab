"""A fit stops where two columns were almost never answered together, and not for ordinary gaps."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import iconet
from iconet.reading import as_survey
from iconet.study import as_study, prepare

N = 2000
ROW = np.arange(N)
SLEEP, INCOME, AGE, MOOD, WORRY = np.random.default_rng(0).normal(size=(5, N))
APART = "sleep and income were almost never answered together"


def prepared(columns, fixed=("income",), **keys):
    table = pl.DataFrame({"sleep": SLEEP, "income": INCOME, "age": AGE, "mood": MOOD, "worry": WORRY} | columns)
    causes = {name: {"fixed": name in fixed} for name in ("sleep", "income", "age")}
    return prepare(as_survey(table), as_study({"causes": causes, "outcomes": {"mood": {}, "worry": {}}} | keys)).coded


def only(people, values):
    return np.where(people, values, np.nan)


def halves(both):
    """Everyone answers one of the two, and the first so many answer both."""
    return {"sleep": only((ROW % 2 == 0) | (both > ROW), SLEEP), "income": only((ROW % 2 == 1) | (both > ROW), INCOME)}


@pytest.mark.parametrize("both", [0, 10, 30])
@pytest.mark.parametrize("fixed", [(), ("income",), ("sleep", "income")])
def test_two_columns_that_a_handful_answered_together_are_named(both, fixed):
    with pytest.raises(iconet.InputError, match=f"{APART}.* income is known for {both}, .*leave one out"):
        prepared(halves(both), fixed)


def test_a_planned_design_with_a_fair_overlap_is_fitted():
    assert prepared(halves(200)).complete.sum() == 200


def test_a_trait_that_few_of_the_causes_people_have_is_refused():
    with pytest.raises(iconet.InputError, match=APART):
        prepared({"income": only(ROW < 30, INCOME)})


def test_a_cause_that_few_answered_can_be_adjusted_for_traits_that_all_have():
    assert prepared({"sleep": only(ROW < 30, SLEEP)}, ("income", "age")).complete.sum() == 30


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({"worry": only(ROW >= 600, WORRY)}, {}),
        ({"w": np.where(ROW < 600, 0.0, 1)}, {"weight": "w"}),
        ({"w": np.where(ROW < 600, 0.001, 1)}, {"weight": "w"}),
    ],
)
def test_people_without_the_outcome_or_without_weight_do_not_count(columns, keys):
    with pytest.raises(iconet.InputError, match=APART):
        prepared(halves(600) | columns, **keys)


def test_causes_of_different_outcomes_need_not_be_answered_together():
    outcomes = {"mood": {"causes": ["sleep"]}, "worry": {"causes": ["income"]}}
    assert not prepared(halves(0), (), outcomes=outcomes).complete.any()


@pytest.mark.parametrize("strays", [0, 10])
@pytest.mark.parametrize("fixed", [(), ("income",), ("sleep",)])
def test_a_question_that_only_one_group_was_asked_is_refused(strays, fixed):
    works = ROW % 3 == 0
    with pytest.raises(iconet.InputError, match=r"income was answered almost only by people whose sleep is 1.*`keep`"):
        prepared({"sleep": works * 1, "income": only(works | (strays > ROW), INCOME)}, fixed)


def test_two_adjusted_traits_may_follow_a_skip_pattern():
    works = ROW % 2 == 0
    assert prepared({"age": works * 1, "income": only(works, INCOME)}, ("age", "income")).complete.sum() == N / 2


@given(st.sampled_from([40, 100, 1000]), st.sampled_from([0.05, 0.3]), st.integers(0, 999))
def test_ordinary_gaps_and_rare_answers_are_fitted(people, gaps, seed):
    rng = np.random.default_rng(seed)
    columns = {f"x{j}": rng.integers(0, 5, people) for j in range(8)} | {"rare": rng.permutation(people) < 12}
    table = pl.DataFrame({name: only(rng.random(people) > gaps, values) for name, values in columns.items()})
    survey = as_survey(table.with_columns(y=only(rng.random(people) > 0.1, rng.normal(size=people))))
    assert prepare(survey, as_study(None, list(columns), [], ["y"])).codebook.people == people


def test_the_nhanes_example_has_evidence_for_every_pair(data, root):
    survey = iconet.read(data / "nhanes/nhanes_2005_2008.csv")
    assert prepare(survey, as_study(root / "examples/nhanes/study.toml")).codebook.people == survey.size
