import numpy as np
import polars as pl
import pytest

import iconet

ITEMS = [f"q{i}" for i in range(1, 6)]
SCORE = {"items": ITEMS, "range": [0, 3], "reverse": ["q2"], "max_gaps": 1, "rescale": [0, 30]}


@pytest.fixture(scope="module")
def table():
    """The first two items cause nothing, so all their effect is arithmetic."""
    rng = np.random.default_rng(0)
    stress = rng.integers(0, 5, 800)
    rest = (stress[:, None] / 2 + rng.normal(size=(800, 3))).round().clip(0, 3)
    return pl.DataFrame(np.c_[stress, rng.integers(0, 4, (800, 2)), rest].astype(int), ["stress", *ITEMS], orient="row")


@pytest.fixture(scope="module")
def split(table):
    return iconet.fit(table, {"outcomes": {"total": SCORE}, "causes": {"stress": {}, "q1": {}, "q2": {}}}, quiet=True)


def test_an_item_moves_its_own_score_by_arithmetic(split, table):
    answers = split.what_if(table, set={"q1": 0, "q2": 0})
    assert answers["change_arithmetic"].to_list() == (2 * (table["q2"] - table["q1"])).to_list()
    assert answers["change_modelled"].abs().mean() < 0.2
    assert (answers["change_arithmetic"] + answers["change_modelled"]).to_numpy() == pytest.approx(answers["change"])
    assert "split off from it: q1, q2" in str(split)


def test_other_causes_move_only_the_rest(split, table):
    effect = split.effect(table, set={"stress": 4}, versus={"stress": 0})
    assert effect["mean_arithmetic"][0] == 0
    assert effect["mean_modelled"][0] == pytest.approx(9.2, abs=1)
    assert split.predict(table)["predicted"].mean() == pytest.approx(split.what_if(table)["observed"].mean(), abs=0.2)


def test_a_step_counts_for_more_in_a_prorated_score(split, table):
    person = table.filter(q1=1).head(1).with_columns(q5=None)
    scores = [
        iconet.score(person.with_columns(q1=value), {"scales": {"s": SCORE}}, quiet=True)["s"][0] for value in (1, 3)
    ]
    assert split.what_if(person, set={"q1": 3})["change_arithmetic"][0] == pytest.approx(scores[1] - scores[0]) == 5


@pytest.mark.parametrize(
    ("causes", "message"),
    [
        ({name: {} for name in ITEMS}, "nothing of the score would be left"),
        ({"mix": {"items": ["q3", "stress"], "range": [0, 4]}}, "the score's items only"),
        ({"q3": {}, "both": {"items": ["q3", "q4"], "range": [0, 3]}}, "share none"),
    ],
)
def test_a_score_that_cannot_be_split_is_refused(table, causes, message):
    with pytest.raises(iconet.InputError, match=message):
        iconet.fit(table, {"outcomes": {"total": SCORE}, "causes": causes})
