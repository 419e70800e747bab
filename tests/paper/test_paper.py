import numpy as np
import polars as pl
import pytest

import iconet
from iconet._recipe import Recipe
from iconet.paper import _networks, _training, fitting
from iconet.simulate import PaperWorld

OWN_CAUSES = {"causes": {"x1": {}, "x2": {}}, "outcomes": {"y1": {"causes": ["x1"]}, "y2": {"causes": ["x2"]}}}


@pytest.fixture(scope="module")
def world():
    return PaperWorld(0.5, 0)


@pytest.fixture(scope="module")
def drawn(world):
    return world.draw(3000, seed=0)


@pytest.fixture(scope="module")
def published(world, drawn):
    """With the published layers, and fewer epochs."""
    return iconet.fit(world.table(drawn), OWN_CAUSES, method="paper", base_epochs=40, epochs=60, quiet=True)


def test_the_defaults_are_the_papers(published):
    assert published.form == (
        "base models of 2-50-50-50-50-50-1 units",
        "ICoNet of 6-40-20-5-1 and 3-100-500-500-250-50-2 units",
    )
    assert (Recipe.base_epochs, Recipe.epochs, Recipe.batch_size, Recipe.learning_rate) == (250, 500, 128, 0.001)


def test_it_finds_the_counterfactuals_of_the_papers_world(published, world, drawn):
    table, truth = world.table(drawn), world.outcomes(drawn, drawn.causes + 0.5)
    answers = published.what_if(table, shift={"x1": 0.5, "x2": 0.5})
    error, unmoved = (np.abs(answers[column] - truth.ravel()).mean() for column in ("counterfactual", "observed"))
    assert error < unmoved / 2


def test_it_finds_a_factor_that_adds_to_the_outcomes(small):
    world = PaperWorld(0, 0.5)
    drawn = world.draw(2000, seed=0)
    found = iconet.fit(world.table(drawn), OWN_CAUSES, **small).factor(world.table(drawn))
    assert np.corrcoef(found["percentile"], drawn.factor[:, 0])[0, 1] > 0.7


def test_changes_count_from_its_own_factual_score_whose_error_it_reports(published, world, drawn):
    answers = published.what_if(world.table(drawn), shift={"x1": 0.5})
    assert (answers["factual"] + answers["change"]).to_numpy() == pytest.approx(answers["counterfactual"].to_numpy())
    error = answers.filter(outcome="y1").select((pl.col("factual") - pl.col("observed")).abs().mean()).item()
    assert f"misses y1 by {error:.3g}" in str(published)


def test_a_cause_moves_only_the_outcomes_that_list_it(published, world, drawn):
    answers = published.what_if(world.table(drawn), shift={"x1": 0.5}).filter(outcome="y2")
    assert (answers["change"] == 0).all()
    assert answers["note"].str.contains("0 by assumption").all()


def test_training_is_adam_on_the_l1_loss_with_a_short_last_batch():
    """A network with no hidden layer, beside the same steps written out."""
    rng = np.random.default_rng(0)
    x, y, start = rng.normal(size=(10, 2)), rng.normal(size=(10, 1)), _networks.fresh([2, 1], rng)
    recipe, flat, moments = Recipe(batch_size=4, learning_rate=0.05), np.r_[start[0][0][:, 0], 0], np.zeros((2, 3))
    inputs = [x, np.zeros((10, 1))]
    *_, (done, found) = _training.training(
        _networks.base, start, inputs, y, np.ones(10), 3, recipe, np.random.default_rng(1)
    )
    rng = np.random.default_rng(1)
    batches = [batch for _ in range(3) for batch in np.split(rng.permutation(10), [4, 8])]
    for step, batch in enumerate(batches, 1):
        rows = np.c_[x[batch], np.ones(len(batch))]
        gradient = np.sign(rows @ flat - y[batch, 0]) @ rows / len(batch)
        moments += np.array([[0.1], [0.001]]) * ([gradient, gradient**2] - moments)
        flat -= 0.05 * moments[0] / (1 - 0.9**step) / (np.sqrt(moments[1] / (1 - 0.999**step)) + 1e-7)
    assert done == 1
    assert _networks.Stored.of(found).flat == pytest.approx(flat, abs=1e-4)


def test_incomplete_rows_are_counted_and_come_back_with_a_note(paper_model, people):
    answers = paper_model.what_if(people, set={"sleep": 0})
    gaps = people.drop("q1").select(pl.any_horizontal(pl.all().is_null())).to_series()
    assert answers["id"].gather_every(3).to_list() == people["person"].to_list()
    assert answers["counterfactual"].is_null().gather_every(3).to_list() == gaps.to_list()
    assert answers["note"].str.contains("income missing").sum() == 3 * people["income"].null_count()
    assert f"Left out {gaps.sum()} people with gaps" in str(paper_model)
    assert paper_model.fitted.codebook.causes[0].held[4] == len(people.filter(~gaps, sleep=4))
    for table in (paper_model.effect(people, set={"sleep": 0}), paper_model.population(people)):
        assert table["note"].str.contains(f"without {gaps.sum()} people").all()
    effect = paper_model.effect(people, set={"sleep": 0}).row(0, named=True)
    assert effect["people"] == (~gaps).sum()
    assert effect["mean_change"] == pytest.approx(answers.filter(outcome="phq9")["change"].mean())
    assert paper_model.predict(people.drop_nulls(["sleep", "income", "region"]))["predicted"].null_count() == 0
    with pytest.raises(iconet.InputError, match="every row has a gap"):
        paper_model.effect(people.filter(gaps), set={"sleep": 0})


def test_too_few_complete_rows_name_the_column_with_most_gaps(people, study, small):
    with pytest.raises(iconet.InputError, match=r"needs 20 complete rows.*Leave out income"):
        iconet.fit(
            people.with_columns(pl.when(pl.int_range(pl.len()) < 22).then("income"), ease=pl.col("ease").shift(9)),
            study,
            **small,
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcomes": ["ease"]}, "simply copies the outcomes.*Add an outcome"),
        ({"factor_width": 2}, "simply copies the outcomes.*narrower"),
        ({"epoch": 2}, "Did you mean 'epochs'"),
        ({"epochs": 2.5}, "whole number above 0"),
        ({"decoder_layers": []}, "list of whole numbers"),
        ({"learning_rate": float("nan")}, "number above 0"),
        ({"threshold": 0.2}, "Add `discover`"),
    ],
)
def test_an_impossible_recipe_is_refused(people, options, message):
    with pytest.raises(iconet.InputError, match=message):
        iconet.fit(people, **{"causes": ["sleep"], "outcomes": ["ease", "strain"], "method": "paper"} | options)


def test_a_wider_factor_gets_a_column_for_each_unit(people, study, small):
    found = iconet.fit(people, study, **small, factor_width=2).factor(people).drop_nulls("factor")
    assert found.columns == ["id", "factor", "percentile", "low", "high", "factor_2", "percentile_2", "note"]
    assert found["percentile_2"].quantile(0.25) == pytest.approx(25, abs=1)


def test_a_higher_factor_means_a_higher_first_outcome(paper_model, people):
    first = paper_model.what_if(people).with_columns(paper_model.predict(people)["predicted"]).filter(outcome="phq9")
    both = first.with_columns(paper_model.factor(people)["factor"])
    assert both.select(pl.corr("factor", pl.col("observed") - pl.col("predicted"))).item() > 0.3


def test_a_score_is_modelled_whole_where_a_cause_is_one_of_its_items(people, study, small):
    model = iconet.fit(people, study | {"causes": {"q2": {}, "sleep": {}}}, **small)
    assert "change_arithmetic" not in model.what_if(people, set={"q2": 0})


def test_floor_heavy_scores_do_not_collapse(data, root):
    table = pl.read_csv(data / "nhanes/nhanes_2005_2008.csv", infer_schema_length=None).head(4000)
    model = iconet.fit(
        table, root / "examples/nhanes/study.toml", method="paper", base_epochs=20, epochs=40, quiet=True
    )
    answers = model.what_if(table).drop_nulls("factual")
    assert (answers.group_by("outcome").agg(pl.corr("factual", "observed"))["factual"] > 0.5).all()


def test_a_collapsed_fit_is_tried_again_and_never_returned(people, study, small, monkeypatch):
    with pytest.raises(iconet.FitError, match="collapsed in each of 3 tries"):
        iconet.fit(people, study, **small | {"learning_rate": 50})
    starts, train = [], fitting.training

    def dead_at_first(network, weights, *rest):
        if network is _networks.reconstruct:
            starts.append(weights)
            weights[0][-2][1][:] = -1e6 if len(starts) == 1 else weights[0][-2][1]
        return train(network, weights, *rest)

    monkeypatch.setattr(fitting, "training", dead_at_first)
    assert iconet.fit(people, study, **small).factor(people)["factor"].std() > 0.9
    assert len(starts) == 2
