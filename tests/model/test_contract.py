"""What must hold for any people asked about, whatever they scored."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import iconet


def as_given(values):
    return values


def or_gap(values):
    return st.none() | values


def person(maybe):
    return st.fixed_dictionaries(
        {
            "person": st.just("x"),
            "sleep": maybe(st.integers(0, 4)),
            "income": maybe(st.floats(-30, 30).map(lambda value: round(value, 2) + 0.001)),
            "smokes": maybe(st.integers(0, 1)),
            "region": maybe(st.sampled_from(["north", "south", "west"])),
            "pain": maybe(st.integers(0, 3)),
            "age": maybe(st.integers(10, 90)),
            **{f"q{i}": maybe(st.integers(0, 3)) if i < 4 else st.integers(0, 3) for i in range(1, 10)},
            "strain": maybe(st.floats(-1e4, 1e4).map(lambda value: round(value, 2) + 0.001)),
            "ease": maybe(st.floats(0, 100)),
        }
    )


STRANGERS = st.lists(person(as_given) | person(or_gap), min_size=1, max_size=6).map(pl.DataFrame)
CHANGES = st.one_of(
    st.builds(lambda value: {"set": {"sleep": value}}, st.integers(0, 4)),
    st.builds(lambda value: {"shift": {"income": value, "sleep": -1}}, st.floats(-50, 50)),
    st.builds(lambda value: {"set": {"region": value}, "at_most": {"pain": 1}}, st.sampled_from(["north", "south"])),
)


def answered(model, answers):
    """The paper's method turns down incomplete rows, and says so. The default method turns down nobody."""
    turned_down = answers["note"].str.contains("needs complete rows") & (model.fitted.method_name == "paper")
    assert answers.filter(turned_down)["counterfactual"].is_null().all()
    return answers.filter(~turned_down)


@given(STRANGERS, st.sampled_from([{}, {"shift": {"sleep": 0, "income": 0}}, {"at_most": {"sleep": 4}}]))
def test_changing_nothing_returns_exactly_the_observed_score_or_the_papers_factual_one(model, strangers, change):
    answers = answered(model, model.what_if(strangers, **change))
    assert answers["change"].to_list() == [0] * len(answers)
    seen = answers.drop_nulls("observed")
    start = "factual" if model.fitted.method_name == "paper" else "observed"
    assert seen["counterfactual"].to_list() == seen[start].to_list()


def test_people_already_at_a_value_do_not_move(model, people):
    answers = answered(model, model.what_if(people.filter(sleep=2), set={"sleep": 2}))
    assert len(answers) > 400
    assert answers["change"].to_list() == [0] * len(answers)


@given(STRANGERS, CHANGES)
def test_answers_are_finite_and_inside_the_scale(model, strangers, change):
    for answers in (
        model.what_if(strangers, **change),
        model.predict(strangers).rename({"predicted": "counterfactual"}),
    ):
        assert len(answers) == 3 * len(strangers)
        answers = answered(model, answers)
        assert answers["counterfactual"].is_finite().sum() == len(answers)
        assert answers.filter(outcome="phq9")["counterfactual"].is_between(0, 27).all()
        assert answers.filter(outcome="ease")["counterfactual"].is_between(0, 100).all()


@given(STRANGERS, CHANGES, st.integers(0, 700))
def test_an_answer_does_not_depend_on_the_other_rows(model, people, strangers, change, others):
    crowd = pl.concat([people.head(others), strangers, people.tail(7)], how="diagonal_relaxed")
    alone = pl.concat(model.what_if(strangers[[i]], **change) for i in range(len(strangers)))
    assert_frame_equal(model.what_if(crowd, **change).slice(3 * others, len(alone)), alone, check_exact=True)


def test_the_same_data_and_seed_give_the_same_answers(model, people, fit_again):
    again = fit_again(model.fitted.method_name)
    assert_frame_equal(again.population(people), model.population(people), check_exact=True)


def test_a_reloaded_model_answers_as_before(model, people, tmp_path):
    model.save(tmp_path / "m.iconet")
    again = iconet.load(tmp_path / "m.iconet")
    assert (str(again), again.study) == (str(model), model.study)
    for ask in (lambda m: m.what_if(people, set={"sleep": 0}), lambda m: m.predict(people), lambda m: m.factor(people)):
        assert_frame_equal(ask(again), ask(model), check_exact=True)


def test_scenarios_give_back_the_scores_that_they_came_from(default_model):
    method = default_model.fitted.estimator
    # The second person's scores are as unlikely as can be: the healthiest causes, and the worst and best outcomes.
    causes, scores = (
        np.array([[2, 0, 1, 0, 1, 40], [0, 3, 0, 0, 0, 40]], float),
        np.array([[6, 11, 55], [27, -9, 100.0]]),
    )
    back = method.outcomes(method.abduce(causes, scores), causes)
    assert back.mean(-1) == pytest.approx(scores, abs=0.2)


def test_fitting_leaves_the_settings_of_jax_alone(model, fit_again):
    import jax

    before = dict(jax.config.values)
    fit_again(model.fitted.method_name)
    assert dict(jax.config.values) == before
