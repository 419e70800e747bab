import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import iconet


def test_everyone_comes_back_in_order_with_their_id(default_model, people):
    answers = default_model.what_if(people, set={"sleep": 0})
    assert answers.columns[:7] == ["id", "outcome", "observed", "counterfactual", "change", "low", "high"]
    assert answers["id"].to_list() == np.repeat(people["person"].to_list(), 3).tolist()
    assert answers["outcome"].to_list() == ["phq9", "strain", "ease"] * len(people)
    assert answers["change"].null_count() == answers["counterfactual"].null_count() == 0


def test_the_true_effect_is_found(default_model, people):
    known = people.drop_nulls("sleep")
    moved = default_model.what_if(known, set={"sleep": 0}).filter(outcome="strain")["change"]
    assert np.abs(moved + 0.8 * known["sleep"]).mean() < 0.2


def test_a_missing_outcome_gets_an_expected_change_and_a_note(default_model, people):
    answers = default_model.what_if(people.filter(pl.col("strain").is_null(), sleep=4), set={"sleep": 0}).filter(
        outcome="strain"
    )
    assert answers["observed"].is_null().all()
    assert answers["change"].to_numpy() == pytest.approx(-3.2, abs=0.6)
    assert answers["note"].str.contains("outcome missing").all()


def test_a_missing_cause_is_inferred_from_the_outcomes(default_model, people):
    person = people.drop_nulls().head(1).with_columns(sleep=None)
    well = person.with_columns(pl.col("^q.$") * 0, strain=4.5, ease=100)
    ill = person.with_columns(pl.col("^q.$") * 0 + 3, strain=17.5, ease=10)
    answers = default_model.what_if(pl.concat([well, ill]), set={"sleep": 0}).filter(outcome="strain")
    assert answers["change"][1] < answers["change"][0] - 1
    assert answers["note"].str.contains("sleep missing").all()


def test_a_shift_stops_at_the_end_and_a_cap_leaves_the_rest_alone(model, people):
    def changes(**change):
        return model.what_if(people.drop_nulls(), **change)["change"].to_numpy()

    sleep = np.repeat(people.drop_nulls()["sleep"], 3)
    assert (changes(shift={"sleep": -9}) == changes(set={"sleep": 0})).all()
    assert (changes(at_most={"sleep": 2}) == np.where(sleep > 2, changes(set={"sleep": 2}), 0)).all()
    assert (changes(at_least={"sleep": 2}) == np.where(sleep < 2, changes(set={"sleep": 2}), 0)).all()


def test_causes_are_set_by_their_words(model, people):
    assert_frame_equal(model.what_if(people, set={"sleep": " RARELY"}), model.what_if(people, set={"sleep": 1}))


def test_a_nominal_cause_is_set_to_a_level(default_model, people):
    moved = default_model.what_if(people.filter(region="north"), set={"region": "South"}).filter(outcome="strain")
    assert moved["change"].mean() == pytest.approx(1.2, abs=0.4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"set": {"sleep": 5}}, r"sleep cannot be 5. It takes 0 \(Never\)"),
        ({"set": {"sleep": 1.5}}, "cannot be 1.5"),
        ({"set": {"sleep": None}}, "cannot be None"),
        ({"set": {"income": float("nan")}}, "cannot be nan"),
        ({"set": {"slepe": 1}}, "Did you mean 'sleep'"),
        ({"set": {"age": 30}}, "only adjusted for"),
        ({"set": {"region": "east"}}, '"north", "south", "west"'),
        ({"shift": {"region": 1}}, "no order"),
        ({"shift": {"sleep": 0.5}}, "steps of 1"),
        ({"shift": {"sleep": "Never"}}, "by a number"),
        ({"set": {"sleep": 0}, "shift": {"sleep": 1}}, "two ways"),
        ({"at_least": {"sleep": 3}, "at_most": {"sleep": 1}}, "cannot be both"),
        ({"set": "sleep=0"}, "a value for each cause"),
    ],
)
def test_an_impossible_change_is_refused(model, people, change, message):
    with pytest.raises(iconet.InputError, match=message):
        model.what_if(people, **change)


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"set": {"pain": 3}}, "held by only [14] pe"),
        ({"set": {"income": 40}}, "reached by under 10"),
        ({"shift": {"income": 40}}, "few people had"),
    ],
)
def test_a_change_to_where_few_people_were_is_noted(model, people, change, note):
    assert model.what_if(people.drop_nulls().tail(5), **change)["note"].str.contains(note).all()


def test_new_refusal_codes_are_not_read_as_answers(model, people):
    for column, code in (("smokes", 9), ("age", 999), ("pain", 7)):
        with pytest.raises(iconet.InputError, match=f"'{column}' holds {code}"):
            model.what_if(people.head(3).with_columns(pl.lit(code).alias(column)), set={"sleep": 0})


def test_predictions_need_no_outcomes_and_match_them_on_average(default_model, people):
    predicted = (
        default_model.predict(people.drop("strain", "ease", "q1")).group_by("outcome").agg(pl.col("predicted").mean())
    )
    observed = default_model.what_if(people).group_by("outcome").agg(pl.col("observed").mean())
    both = predicted.join(observed, "outcome")
    assert both["predicted"].to_numpy() == pytest.approx(both["observed"].to_numpy(), rel=0.03)


def test_a_result_is_a_table_of_the_callers_kind(model, people, tmp_path):
    expected = model.what_if(people, set={"sleep": 0})
    people.write_csv(tmp_path / "p.csv")
    people.write_parquet(tmp_path / "p.parquet")
    kinds = [(people.to_pandas(), pd.DataFrame), (people.to_arrow(), pa.Table), (people.lazy(), pl.DataFrame)]
    for given, kind in [*kinds, (tmp_path / "p.csv", pl.DataFrame), (str(tmp_path / "p.parquet"), pl.DataFrame)]:
        answers = model.what_if(given, set={"sleep": 0})
        assert isinstance(answers, kind)
        assert_frame_equal(pl.DataFrame(answers), expected)


def test_without_an_id_column_the_index_or_row_number_stands_in(people, study):
    model = iconet.fit(people, {key: study[key] for key in ("causes", "outcomes")}, quiet=True)
    assert model.factor(people.head(3))["id"].to_list() == [0, 1, 2]
    assert model.factor(people.to_pandas().iloc[[7, 2]])["id"].tolist() == [7, 2]
    assert model.factor(people.to_pandas().set_index("person").head(2))["id"].tolist() == ["0000", "0001"]


def test_an_empty_table_gets_an_empty_answer(default_model, people):
    assert default_model.what_if(people.clear(), set={"sleep": 0}).shape == (0, 12)


def test_an_absurd_score_still_gets_a_finite_answer(model, people):
    answers = model.what_if(people.drop_nulls().head(1).with_columns(strain=1e200), set={"sleep": 0})
    assert answers["counterfactual"].is_finite().sum() == 3
    assert model.fitted.method_name == "paper" or answers["high"].is_finite().sum() == 3
    assert "observed score beyond those seen" in answers["note"][1]


def test_a_cause_far_beyond_those_fitted_is_noted_and_a_wild_one_refused(model, people):
    person = people.drop_nulls().head(1)
    assert "income beyond the values seen" in model.what_if(person.with_columns(income=30), {"sleep": 0})["note"][0]
    with pytest.raises(iconet.InputError, match=r"'income' holds 1e\+60"):
        model.what_if(person.with_columns(income=1e60), set={"sleep": 0})


def test_new_people_need_no_id(model, people):
    assert model.factor(people.drop("person").head(2))["id"].to_list() == [0, 1]
