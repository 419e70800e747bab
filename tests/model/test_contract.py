"""What must hold for any people asked about, whatever they scored."""

import subprocess
import sys
from textwrap import dedent

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import iconet


@pytest.fixture(scope="module")
def varied_model(people, study):
    """Its `ease` has a spike at zero, and its `strain` lists its causes."""
    is_shut = pl.Series(np.random.default_rng(0).normal(size=len(people))) + (pl.col("age") - 50) / 20 > 0.4
    outcomes = study["outcomes"] | {"strain": {"causes": ["income", "region"]}}
    causes = study["causes"] | {"pain": {"range": [0, 3], "better": "lower"}}
    table = people.with_columns(ease=pl.col("ease") * ~is_shut)
    model = iconet.fit(table, study | {"outcomes": outcomes, "causes": causes}, quiet=True)
    assert "a second part for the spike at zero" in model.form
    return model


@pytest.fixture(scope="module", params=["default_model", "paper_model", "varied_model"])
def model(request):
    return request.getfixturevalue(request.param)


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


@pytest.mark.parametrize("model", ["default_model", "paper_model"], indirect=True)
def test_the_same_data_and_seed_give_the_same_answers(model, people, fit_again):
    again = fit_again(model.fitted.method_name)
    assert_frame_equal(again.population(people), model.population(people), check_exact=True)


def test_a_reloaded_model_answers_as_before(model, people, tmp_path):
    model.save(tmp_path / "m.iconet")
    again = iconet.load(tmp_path / "m.iconet")
    assert (str(again), again.study) == (str(model), model.study)
    for ask in (lambda m: m.what_if(people, set={"sleep": 0}), lambda m: m.predict(people), lambda m: m.factor(people)):
        assert_frame_equal(ask(again), ask(model), check_exact=True)


@pytest.mark.parametrize("model", ["default_model", "varied_model"], indirect=True)
def test_scenarios_give_back_the_scores_that_they_came_from(model):
    method = model.fitted.estimator
    # The last person's scores are as unlikely as can be: the healthiest causes, and the worst and best outcomes.
    causes, scores = (
        np.array([[2, 0, 1, 0, 1, 40], [2, 0, 1, 0, 1, 40], [0, 3, 0, 0, 0, 40]], float),
        np.array([[6, 11, 0], [6, 11, 55], [27, -9, 100.0]]),
    )
    back = method.outcomes(method.abduce(causes, scores), causes)
    assert back.mean(-1) == pytest.approx(scores, abs=0.2)


def in_a_fresh_process(code, *arguments):
    done = subprocess.run([sys.executable, "-c", dedent(code), *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_importing_and_fitting_leave_the_settings_of_jax_alone():
    """Here, earlier fits would already have changed them."""
    in_a_fresh_process("""
        import jax

        before = dict(jax.config.values)
        import iconet
        from iconet.simulate import PaperWorld

        world = PaperWorld(0.5, 0)
        table = world.table(world.draw(60, 0))
        iconet.fit(table, causes=["x1"], outcomes=["y1"])
        iconet.fit(table, world.study, method="paper", base_epochs=1, epochs=1, base_layers=(2,), decoder_layers=(2,))
        changed = {name for name, value in before.items() if jax.config.values[name] != value}
        assert not changed, changed
    """)


def test_opening_a_model_and_asking_it_anything_imports_no_jax(root, varied_model, people, tmp_path):
    varied_model.save(tmp_path / "m.iconet")
    people.head(60).write_csv(tmp_path / "people.csv")
    code = """
        import sys
        from pathlib import Path

        import iconet

        old, new = map(Path, sys.argv[1:])
        kinds = "edges", "weighted-with-gaps", "overlap", "paper"
        for path in [new / "m.iconet", *(old / f"{kind}.iconet" for kind in kinds)]:
            model, people = iconet.load(path), path.parent / "people.csv"
            model.what_if(people, set={"pain": 0})
            model.predict(people)
            model.factor(people)
            model.effect(people, set={"pain": 0})
            model.population(people)
            if path.stem != "paper":
                model.sensitivity(people, shift={"income": 1})
            if path.parent == new:
                model.recourse(people, "phq9<5")
            assert "jax" not in sys.modules, path
    """
    in_a_fresh_process(code, root / "tests/fitting/format-1", tmp_path)


def test_the_evidence_alone_is_that_of_abduction(model, people):
    coded = model.fitted.codebook.code(iconet.Survey(people.drop_nulls().head(300)))
    estimator, rows = model.fitted.estimator, (coded.causes, coded.modelled)
    assert estimator.log_evidence(*rows) == pytest.approx(estimator.abduce(*rows).log_evidence)
