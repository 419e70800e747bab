import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import iconet

ITEMS = [f"q{i}" for i in range(1, 6)]


def study(*overlap):
    return {
        "causes": {"sleep": {}},
        "outcomes": {"mood": {"items": ITEMS, "range": [0, 3], "overlap": overlap}, "other": {}},
    }


@pytest.fixture(scope="module")
def table():
    """Sleep acts on the first two items only."""
    rng = np.random.default_rng(0)
    sleep, trait = rng.integers(0, 5, 1500), rng.normal(size=1500)
    items = (
        np.outer(sleep - 2, [0.4, 0.4, 0, 0, 0]) + 1.5 + trait[:, None] / 2 + rng.normal(0, 0.6, (1500, 5))
    ).round()
    return pl.DataFrame(items.clip(0, 3), ITEMS, orient="row").with_columns(
        sleep=sleep, other=trait + rng.normal(size=1500)
    )


@pytest.mark.parametrize("method", ["factor", "paper"])
def test_a_change_is_given_with_and_without_the_overlapping_items(table, small, method, tmp_path):
    model = iconet.fit(table, study("q1", 2), **(small if method == "paper" else {"quiet": True}))
    effect = model.effect(table, set={"sleep": 4}, versus={"sleep": 0})
    assert effect["mean_change"][0] > 1.2
    assert effect["mean_without_overlap"].to_list() == [pytest.approx(0, abs=0.45), None]
    assert model.population(table)["mean_without_overlap"].count() == 2
    model.save(tmp_path / "m.iconet")
    answers = iconet.load(tmp_path / "m.iconet").what_if(table, set={"sleep": 0})
    assert_frame_equal(answers, model.what_if(table, set={"sleep": 0}))
    assert answers["change_without_overlap"].count() == len(table)


def test_naming_the_overlap_leaves_the_whole_change_as_it_was(table):
    named, plain = (
        iconet.fit(table, each, quiet=True).what_if(table, set={"sleep": 0}) for each in (study(1), study())
    )
    assert_frame_equal(named.drop("change_without_overlap"), plain)


@pytest.mark.parametrize(("overlap", "message"), [(["q9"], "not among the `items`"), (ITEMS, "nothing of the score")])
def test_an_impossible_overlap_is_refused(table, overlap, message):
    with pytest.raises(iconet.InputError, match=rf"outcomes.mood.*{message}"):
        iconet.fit(table, study(*overlap))


def test_init_proposes_the_items_that_ask_what_a_cause_asks(run, people):
    people.rename({f"q{i}": f"phq{i}" for i in range(1, 10)}).write_csv("p.csv")
    for cause, overlap in (("sleep", ("phq3", "phq4")), ("income", ())):
        run("init", "p.csv", "--outcomes", "phq9", "--causes", cause, "--force")
        assert iconet.Study.load("study.toml").outcomes["phq9"].overlap == overlap
