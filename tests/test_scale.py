"""Surveys that are worked on a part at a time. The parts are made small here."""

import logging
import pickle

import jax
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import iconet
from iconet._design import MOST_UNITS, Design
from iconet.reading import _files, _scan, _survey
from iconet.simulate import LikertWorld
from iconet.study import _sample, _timeline

PART = 500


@pytest.fixture
def in_parts(monkeypatch):
    def switch(size=PART):
        for module in (_files, _survey, _sample):
            monkeypatch.setattr(module, "PART", size)
        monkeypatch.setattr(_scan, "_CELLS", 7 * size)

    return switch


@pytest.fixture
def files(people, tmp_path):
    """Two files whose columns differ in their order and type."""
    paths = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    people[:700].write_parquet(paths[0], row_group_size=300)
    people[700:][people.columns[::-1]].cast({"age": pl.Int8}).write_parquet(paths[1])
    return paths


QUESTIONS = {
    "what_if": lambda model, data: model.what_if(data, set={"sleep": 0}),
    "predict": iconet.Model.predict,
    "factor": iconet.Model.factor,
    "twins": lambda model, data: model.twins(data, set={"sleep": 0}),
    "population": iconet.Model.population,
    "effect": lambda model, data: model.effect(data, shift={"income": 1}, by="region"),
    "effect by a column": lambda model, data: model.effect(data, shift={"income": 1}, by="q3"),
    "effect by the factor": lambda model, data: model.effect(data, shift={"income": 1}, by="factor"),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_answers_are_the_same_a_part_at_a_time_and_the_file_is_never_loaded(model, people, files, in_parts, question):
    whole = QUESTIONS[question](model, people)
    in_parts()
    survey = iconet.read(*files)
    assert_frame_equal(QUESTIONS[question](model, survey), whole, rel_tol=0, abs_tol=1e-6)
    assert "table" not in vars(survey)


@pytest.mark.parametrize("kind", ["csv", "parquet", "json", "xlsx"])
def test_the_command_writes_and_says_the_same_a_part_at_a_time(run, default_model, files, in_parts, kind):
    default_model.save("m.iconet")
    whole = run("whatif", "m.iconet", *files, "--set", "sleep=0", "--out", f"whole.{kind}").out
    in_parts()
    assert run("whatif", "m.iconet", *files, "--set", "sleep=0", "--out", f"parts.{kind}").out == whole
    read = pl.read_json if kind == "json" else lambda path: iconet.read(path).table
    assert_frame_equal(read(f"parts.{kind}"), read(f"whole.{kind}"))


def test_rows_keep_their_numbers_and_a_mistake_says_where_it_is(default_model, people, tmp_path, in_parts):
    in_parts()
    people.drop("person").write_parquet(path := tmp_path / "p.parquet")
    assert default_model.factor(path)["id"].to_list() == list(range(len(people)))
    people.with_columns(people["pain"].clone().scatter(1100, 9)).write_parquet(path)
    with pytest.raises(iconet.InputError, match=r"rows 1,001 to 1,200\), column 'pain' holds 9 \(1 time\)"):
        default_model.factor(path)


@pytest.fixture(scope="module")
def crowd():
    """Simulated people, of whom 40 hold a level with a step of 3, and half are in another wave."""
    rng, n = np.random.default_rng(1), 24_000
    a, (c, factor, first, second) = rng.integers(0, 3, n), rng.normal(size=(4, n))
    a[rng.choice(np.arange(0, n, 2), 40, replace=False)] = 3
    b = np.round(0.5 * a + rng.normal(size=n)).clip(0, 4)
    y = 0.3 * a + 3 * (a == 3) + 0.4 * b + 0.5 * c + factor + first
    table = pl.DataFrame({"a": a, "b": b, "c": c, "y": y, "z": (2 * factor + second + 5).round().clip(0, 10)})
    gaps = (table[name].set(pl.Series(rng.random(n) < 0.03), None) for name in "cy")
    return table.with_columns(*gaps, id=np.arange(n) // 2, wave=np.arange(n) % 2, weight=rng.uniform(0.5, 2, n))


STUDY = {
    "id": "id",
    "weight": "weight",
    "keep": {"wave": 0},
    "edges": [["a", "b"]],
    "causes": {"a": {}, "b": {}, "c": {}},
    "outcomes": {"y": {}, "z": {}},
}


def test_a_fit_that_holds_only_a_sample_counts_everyone(crowd, tmp_path, in_parts):
    def figures(model):
        asked = [model.effect(crowd, **change) for change in ({"set": {"a": 3}}, {"shift": {"c": 1}})]
        return pl.concat(each.select("mean_change", width=pl.col("high") - pl.col("low")) for each in asked)

    def changes(model):
        return model.what_if(crowd.head(500), shift={"c": 1})["change"].to_numpy()

    whole = iconet.fit(crowd, STUDY, quiet=True)
    expected, sample = figures(whole), iconet.fit(crowd.head(3000), STUDY, quiet=True)
    crowd.write_parquet(tmp_path / "p.parquet")
    in_parts(1500)
    model = iconet.fit(survey := iconet.read(tmp_path / "p.parquet"), STUDY, quiet=True)
    assert "table" not in vars(survey)
    ours, theirs = (each.fitted.codebook for each in (model, whole))
    assert (ours.people, ours.tallies) == (12_000, theirs.tallies)
    assert [(v.held, v.reach) for v in ours.causes] == [(v.held, v.reach) for v in theirs.causes]
    assert model.form == whole.form
    found = figures(model)
    assert ((found["mean_change"] - expected["mean_change"]).abs() < 0.15 * expected["width"]).all()
    assert found["width"].to_numpy() == pytest.approx(expected["width"].to_numpy(), rel=0.1)
    assert np.abs(changes(model) - changes(whole)).mean() < np.abs(changes(sample) - changes(whole)).mean() / 2


@pytest.mark.parametrize(("column", "value"), [("a", 99), ("c", 1e9), ("y", np.inf), ("id", 0)])
def test_one_bad_row_among_many_is_found(crowd, in_parts, column, value):
    in_parts()
    with pytest.raises(iconet.InputError, match=rf"\b{column}\b"):
        iconet.fit(crowd.with_columns(crowd[column].clone().scatter(20_002, value)), STUDY)


def test_very_many_clusters_are_dealt_into_few_with_the_same_error():
    rng, clusters = np.random.default_rng(0), np.arange(60_000) // 3
    values, units = rng.normal(size=20_000)[clusters], Design(np.ones(60_000), clusters % 7, clusters).units()
    assert len(units.strata) <= MOST_UNITS
    found = np.linalg.norm(units.errors(np.bincount(units.of, values)[:, None]))
    assert found == pytest.approx(3 * np.sqrt(20_000), rel=0.04)


@pytest.mark.parametrize("method", ["factor", "paper"])
def test_a_new_number_of_rows_compiles_nothing(caplog, small, method):
    def compiled(people, causes):
        world = LikertWorld(0, causes=causes, tops=(27, 21, 9, 5))
        table, options = world.table(world.draw(people, 1)), small | {"epochs": 3000 // people + 1, "base_epochs": 2}
        caplog.clear()
        model = iconet.fit(table, world.study, **options if method == "paper" else {"quiet": True})
        model.what_if(table, set={"x1": 0}), model.predict(table), model.population(table.head(people // 7))
        return [record.message for record in caplog.records if record.message.startswith("Compiling")]

    jax.config.update("jax_log_compiles", True)  # For every thread.
    try:
        with caplog.at_level(logging.WARNING):
            assert compiled(400, 4)
            assert compiled(100, 4) + compiled(17_000, 4 if method == "paper" else 6) == []
    finally:
        jax.config.update("jax_log_compiles", False)


def test_a_pickled_model_is_its_file_and_answers_the_same(model, people):
    answers = model.what_if(people, set={"sleep": 0})
    sent = pickle.dumps(model)
    assert b"manifest.json" in sent
    assert_frame_equal(pickle.loads(sent).what_if(people, set={"sleep": 0}), answers, check_exact=True)


def test_waves_are_streamed_with_each_persons_rows_together(in_parts, monkeypatch, tmp_path):
    model, visits = iconet.example(waves=True)
    visits = visits.sort("wave", maintain_order=True)  # So that a person's rows lie far apart.
    visits.write_parquet(path := tmp_path / "visits.parquet")
    questions = (
        lambda data: model.what_if(data, set={"poor_sleep": visits["lonely"]}),
        lambda data: model.forecast(data, set={"poor_sleep": np.arange(300) % 5}),
        lambda data: model.recourse(data, "depression<5", 1),
        model.factor,
        lambda data: model.effect(data, shift={"lonely": 1}, by=["wave", "factor"])["group", "people", "mean_change"],
    )
    whole = [ask(visits) for ask in questions]
    in_parts(600)
    monkeypatch.setattr(_timeline, "PART", 600)
    for ask, expected in zip(questions, whole, strict=True):
        assert_frame_equal(ask(path), expected, rel_tol=0, abs_tol=1e-6)
    streamed = iconet.fit(path, model.study, quiet=True)
    assert streamed.fitted.codebook.people == 300
    found, expected = (each.what_if(visits, shift={"poor_sleep": -1})["change"].mean() for each in (streamed, model))
    assert found == pytest.approx(expected, rel=0.06)
