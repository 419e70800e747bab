"""Faults that users have reported of similar tools, each named after its report."""

import networkx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import iconet
from iconet.simulate import GraphWorld


@pytest.fixture(scope="module")
def items():
    return GraphWorld(8, 3, "linear").table(2000, 4, 0)


def edges(table, **options):
    return iconet.discover(table, quiet=True, **{"bootstrap": 0} | options).edges


def test_dowhy_1241_a_bounded_score_stays_on_its_scale(default_model, people):
    for income in (-8, 8):
        answers = default_model.what_if(people, set={"income": income}).filter(outcome="phq9")
        values = answers.select("counterfactual", "low", "high").to_numpy()
        assert 0 <= values.min() <= values.max() <= 27
        assert (values.max() == 27) if income < 0 else (values.min() == 0)


def test_dowhy_1146_a_nominal_cause_in_text_is_set_by_its_label(default_model, people):
    northerners = people.filter(region="north")
    south, west = (default_model.what_if(northerners, set={"region": to}) for to in ("south", "west"))
    assert south.filter(outcome="strain")["change"].mean() == pytest.approx(1.2, abs=0.35)
    assert west.filter(outcome="strain")["change"].mean() == pytest.approx(0, abs=0.35)


def test_dowhy_1300_people_with_gaps_are_kept_and_answered(default_model, people):
    answers = default_model.what_if(people, set={"smokes": 0})
    assert len(people.drop_nulls()) < 0.85 * len(people)
    assert default_model.fitted.codebook.people == len(people)
    assert answers["id"].unique(maintain_order=True).to_list() == people["person"].to_list()
    assert answers["counterfactual"].is_finite().sum() == 3 * len(people)


def test_dowhy_788_1288_1307_the_same_call_gives_the_same_numbers(default_model, fit_again, people):
    answers = default_model.what_if(people, set={"sleep": 0})
    assert_frame_equal(fit_again("factor").what_if(people, set={"sleep": 0}), answers, check_exact=True)
    few = default_model.what_if(people[900:905], set={"sleep": 0})
    assert_frame_equal(few, answers[2700:2715], check_exact=True)


def test_dowhy_1344_a_change_far_outside_the_data_is_refused_or_noted(default_model, people):
    with pytest.raises(iconet.InputError, match="pain cannot be 4"):
        default_model.what_if(people, set={"pain": 4})
    notes = default_model.what_if(people.drop_nulls(), set={"income": 9})["note"]
    assert notes.str.contains("reached by under 10 people").all()


def test_dowhy_1223_an_undecided_edge_is_shown_and_can_be_settled_in_the_study(tmp_path):
    first, second, third = np.random.default_rng(0).normal(size=(3, 500))
    table = pl.DataFrame({"a": first, "b": first + second, "y": first + second + third})
    study = {"causes": {"a": {}, "b": {}}, "outcomes": {"y": {}}}
    graph = iconet.discover(table, study, quiet=True)
    assert graph.edges.filter(source="a", target="b")["direction"].to_list() == ["undecided"]
    graph.write_study(tmp_path / "s.toml")
    assert "CHECK: a — b" in (tmp_path / "s.toml").read_text("utf-8")
    settled = iconet.fit(table, study | {"edges": [["a", "b"]]}, quiet=True)
    assert settled.effect(table, shift={"a": 1})["mean_change"][0] == pytest.approx(1, abs=0.2)


def test_causalnex_118_the_graph_ignores_a_columns_unit(items):
    found = edges(items)
    assert len(found) > 5
    assert_frame_equal(edges(items.with_columns(pl.nth(0) * 1000.5, pl.nth(3) / 700)), found)


@pytest.mark.parametrize("options", [{}, {"search": "notears"}, {"search": "notears", "threshold": 0}])
def test_notears_13_the_graph_has_no_cycle(items, options):
    graph = networkx.DiGraph(edges(items, **options).filter("directed").select("source", "target").rows())
    assert graph.edges
    assert networkx.is_directed_acyclic_graph(graph)


def test_causal_learn_82_the_graph_ignores_the_order_of_the_columns(items):
    assert_frame_equal(edges(items[items.columns[::-1]], bootstrap=5), edges(items, bootstrap=5))


def test_causal_learn_155_218_a_constant_or_copied_column_is_named_and_the_rest_goes_on(items, capsys):
    found = iconet.discover(items.with_columns(zconstant=2, zcopy=pl.nth(0)), bootstrap=0).edges
    told = capsys.readouterr().err
    assert "zconstant" in told
    assert "zcopy" in told
    assert_frame_equal(found, edges(items))


def test_dice_260_441_226_plans_keep_to_their_constraints_and_no_plan_is_an_answer(people, study):
    levers = {"sleep": study["causes"]["sleep"] | {"better": "lower", "max_steps": 2}, "smokes": {"better": "lower"}}
    model = iconet.fit(people, study | {"causes": study["causes"] | levers}, quiet=True)
    asked = people.drop_nulls()
    plans = model.recourse(asked, "phq9<5").filter(pl.col("plan") != "").join(asked, left_on="id", right_on="person")
    assert len(plans) > 100
    for person in plans.to_dicts():
        for cause, value in (change.split("=") for change in person["plan"].split(", ")):
            assert cause in levers
            assert 0 < person[cause] - float(value) <= 2
    hopeless = model.recourse(asked.filter(pl.col("strain") > 14), "strain<3")
    assert hopeless["note"].str.contains("no plan reaches the goal").to_list() == [True] * len(hopeless["id"].unique())
