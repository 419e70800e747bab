import polars as pl
import pytest

import iconet


@pytest.fixture(scope="module")
def alike(people):
    return people.with_columns(income=0.5, age=40, pain=1, smokes=0)


def test_twins_gave_the_same_answers_and_their_changes_lie_furthest_apart(model, alike):
    twins = model.twins(alike, set={"sleep": 0})
    assert twins["pair"].to_list() == [pair for pair in range(1, 4 * 3 + 1) for _ in range(2 * 3)]
    first = twins.filter(pair=1)
    (sleep, region), *others = (
        alike.filter(pl.col("person").is_in(first["id"].implode())).select("sleep", "region").rows()
    )
    assert others == [(sleep, region)]
    assert first["answers"][0] == f"sleep={sleep}, income=0.5, smokes=0, region={region}, pain=1, age=40"

    group = alike.filter(sleep=sleep, region=region).drop_nulls(["strain", "ease"])
    answers, gap = model.what_if(group, set={"sleep": 0}), pl.max("change") - pl.min("change")
    assert first["people_alike"][0] == len(group)
    assert len(first.join(answers, ["id", "outcome", "counterfactual"])) == 6
    assert {*first.group_by("outcome").agg(gap).rows()} & {*answers.group_by("outcome").agg(gap).rows()}


def test_people_who_all_differ_have_no_twins(model, people):
    assert model.twins(people, set={"sleep": 0}).is_empty()


def test_twins_need_a_change(model, alike):
    with pytest.raises(iconet.InputError, match="Say what to change"):
        model.twins(alike)
