"""Changes that flow along the study's edges."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import iconet
from iconet.simulate import FlowWorld


@pytest.fixture(scope="module")
def world():
    return FlowWorld("chain", 0, ordinal=True, gain=0.4)


@pytest.fixture(scope="module")
def table(world):
    return world.table(world.draw(3000, 0))


@pytest.fixture(scope="module")
def chain(world, table):
    return iconet.fit(table, world.study, quiet=True)


def error(model, world, step=1):
    """As a share of the error of answering with no change."""
    asked = world.draw(300, 1)
    best = world.best_total(
        asked, 0, (asked.causes[:, 0] + step).clip(*world.cause_ranges[0] or (-np.inf, np.inf))
    ).ravel()
    answers = model.what_if(world.table(asked), shift={"x1": step})
    return (answers["observed"] + answers["change"] - best).abs().mean() / (answers["observed"] - best).abs().mean()


def test_a_change_flows_down_a_chain_of_ordinal_causes(chain, world):
    assert error(chain, world) < 0.2


def test_a_change_flows_through_continuous_causes_where_the_direct_effect_has_the_other_sign():
    world = FlowWorld("simpson", 0, ordinal=False)
    assert error(iconet.fit(world.table(world.draw(3000, 0)), world.study, quiet=True), world) < 0.15


def test_it_flows_under_the_papers_method_too(world, table, small):
    assert error(iconet.fit(table, world.study, **small), world) < 0.6


def test_the_answer_shows_how_far_each_cause_downstream_moved_within_its_scale(chain, world, table):
    answers, people = chain.what_if(table, set={"x1": 4}).filter(outcome="y1"), world.draw(3000, 0)
    true = world.flowed(people, 0, np.full(3000, 4)) - people.causes
    for j, name in ((1, "x2"), (2, "x3")):
        assert answers[f"moved_{name}"].mean() == pytest.approx(true[:, j].mean(), rel=0.1)
        assert (table[name] + answers[f"moved_{name}"]).is_between(0, 4).all()
    assert answers.filter(table["x1"] == 4).select("change", "moved_x2", "moved_x3").unique().rows() == [(0, 0, 0)]
    assert "moved_x2" not in chain.what_if(table, set={"x2": 4})


def test_every_question_says_whether_the_change_flowed(chain, table, default_model, people):
    def ask(**how):
        averaged = chain.population(table, **how).filter(cause="x1", value=4)
        return chain.what_if(table, set={"x1": 4}, **how), chain.effect(table, set={"x1": 4}, **how), averaged

    for flowed, held, column in zip(
        ask(), ask(propagate=False), ["change", "mean_change", "mean_among_changed"], strict=True
    ):
        assert (set(flowed["downstream"]), set(held["downstream"])) == ({"follows"}, {"held fixed"})
        assert abs(held[column].mean()) < flowed[column].mean() / 8
        assert flowed["moved_x3"].mean() > 0.3
        assert "moved_x3" not in held
    assert set(default_model.what_if(people, set={"sleep": 0})["downstream"]) == {"held fixed"}


def test_a_cause_that_is_set_or_shifted_stops_the_flow_and_a_cap_limits_it(chain, table):
    stopped = chain.what_if(table, set={"x1": 4}, shift={"x2": 0})
    assert (stopped["moved_x3"] == 0).all()
    assert stopped["change"].to_list() == chain.what_if(table, set={"x1": 4}, propagate=False)["change"].to_list()
    after = table["x2"] + chain.what_if(table, set={"x1": 4}, at_most={"x2": 3}).filter(outcome="y1")["moved_x2"]
    assert after.max() == 3
    assert (after > table["x2"]).mean() > 0.4


def test_versus_lets_both_settings_flow(chain, table):
    high, low = (chain.effect(table, set={"x1": value}).select("mean_change", "moved_x3") for value in (4, 0))
    assert_frame_equal(chain.effect(table, set={"x1": 4}, versus={"x1": 0})[high.columns], high - low)


def test_gaps_other_rows_and_saving_do_not_disturb_the_flow(chain, table, tmp_path):
    gappy = table.head(400).with_columns(pl.when(pl.int_range(pl.len()) % 3 > 0).then("x2"))
    answers = chain.what_if(gappy, set={"x1": 4})
    assert answers["change"].mean() == pytest.approx(
        chain.what_if(table.head(400), set={"x1": 4})["change"].mean(), rel=0.1
    )
    chain.save(tmp_path / "m.iconet")
    alone = iconet.load(tmp_path / "m.iconet").what_if(gappy.tail(4), set={"x1": 4})
    assert_frame_equal(alone.drop("id"), answers.tail(12).drop("id"), check_exact=True)


def test_the_command_says_which_effect_it_gives(run, chain, table):
    chain.save("m.iconet")
    table.write_csv("p.csv")
    for command in ("whatif", "effect"):
        asked = command, "m.iconet", "p.csv", "--set", "x1=4"
        assert "The total effect: the change flows on to x2, x3." in run(*asked).out
        assert "The direct effect: no other cause moves.\nHeld fixed: x2, x3." in run(*asked, "--no-propagate").out
    assert "the others held fixed" in run("population", "m.iconet", "p.csv", "--no-propagate").out


def test_a_flow_into_an_item_of_the_score_moves_it_by_arithmetic():
    rng = np.random.default_rng(0)
    stress = rng.integers(0, 5, 1500)
    items = {"q1": (0.6 * stress + rng.normal(0, 0.7, 1500)).round().clip(0, 3), "q2": rng.integers(0, 4, 1500)}
    study = {
        "edges": [["stress", "q1"]],
        "causes": {"stress": {}, "q1": {}},
        "outcomes": {"y": {"items": [*items], "range": [0, 3]}},
    }
    table = pl.DataFrame({"stress": stress, **items})
    answers = iconet.fit(table, study, quiet=True).what_if(table, set={"stress": 0})
    assert answers["moved_q1"].mean() < -0.8
    assert answers["change_arithmetic"].to_numpy() == pytest.approx(answers["moved_q1"].to_numpy())


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([["sleep", "pain"], ["pain", "income"], ["income", "sleep"]], "circle: .* → .* → .* → "),
        ([["sleep", "sleep"]], "circle: sleep → sleep"),
        ([["sleep", "pian"]], "no cause. Did you mean 'pain'"),
        ([["sleep", "ease"]], "'ease' is an outcome"),
        ([["sleep", "age"]], "nothing causes what is `fixed`"),
        ([["sleep", "region"]], "no order to move along"),
        ([["sleep"]], "length 2"),
    ],
)
def test_an_impossible_edge_is_refused(people, study, edges, message):
    with pytest.raises(iconet.InputError, match=message):
        iconet.fit(people, study | {"edges": edges})
