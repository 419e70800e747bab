"""Models that `save_models.py` saved with version 0.1.0 open, and answer as they did then."""

import numpy as np
import polars as pl
import pytest

import iconet

KINDS = ["plain", "weighted-with-gaps", "edges", "overlap", "nominal", "paper"]
CHANGE = {"set": {"pain": 0}, "shift": {"income": 1}}


@pytest.fixture(scope="module", params=KINDS)
def saved(request, root):
    """The model, the people asked about, and the answers of then to a question."""
    folder = root / "tests" / "fitting" / "format-1"

    def answers(question):
        return pl.read_csv(folder / request.param / f"{question}.csv", infer_schema_length=None)

    return iconet.load(folder / f"{request.param}.iconet"), folder / "people.csv", answers


def distance(found, expected, column, spread):
    """The mean distance in units of `spread`. An answer must be empty exactly where it was."""
    now, then = (table[column].cast(float).to_numpy() for table in (found, expected))
    assert (np.isnan(now) == np.isnan(then)).all()
    return np.nan_to_num(np.abs(now - then) / spread).sum() / max(np.isfinite(then).sum(), 1)


def spreads(what_if):
    return what_if.select(pl.col("observed").std().over("outcome")).to_series().to_numpy()


def test_what_ifs_stay_within_a_hundredth_of_a_standard_deviation(saved):
    model, people, answers = saved
    found, expected = model.what_if(people, **CHANGE), answers("what_if")
    assert set(expected.columns) <= set(found.columns)
    for column in expected.select(pl.col("counterfactual", "^change.*$")).columns:
        assert distance(found, expected, column, spreads(expected)) < 0.01, column


def test_intervals_stay_as_they_were(saved):
    model, people, answers = saved
    found, expected = model.what_if(people, **CHANGE), answers("what_if")
    for end in ("low", "high"):
        assert distance(found, expected, end, spreads(expected)) < 0.05


def test_predictions_and_factors_stay_as_they_were(saved):
    model, people, answers = saved
    assert distance(model.predict(people), answers("predict"), "predicted", spreads(answers("what_if"))) < 0.03
    assert distance(model.factor(people), answers("factor"), "factor", 1) < 0.03


def test_averages_stay_within_their_error_of_what_they_were(saved):
    """They are estimated from the people asked about. The paper's have no error, and stay as they were."""
    model, people, answers = saved
    found, expected = model.effect(people, **CHANGE), answers("effect")
    allowed = 0.01 * spreads(answers("what_if"))[: len(expected)] + 2.5 * found["se"].fill_null(0).to_numpy()
    assert (np.abs(found["mean_change"] - expected["mean_change"]).to_numpy() < allowed).all()
    assert found["low"].count() == expected["low"].count()


def test_a_migrated_model_is_saved_in_todays_format_and_answers_the_same(saved, tmp_path):
    model, people, _ = saved
    model.save(tmp_path / "again.iconet")
    assert iconet.load(tmp_path / "again.iconet").effect(people, **CHANGE).equals(model.effect(people, **CHANGE))
