from pathlib import Path

import numpy as np
import polars as pl
import pytest

import iconet
from iconet._recipe import Recipe
from iconet.reproduction import _fitting, _synthetic
from iconet.reproduction._jobs import run_jobs
from iconet.reproduction._stand_in import StandIn


@pytest.fixture
def briefly(monkeypatch):
    monkeypatch.setattr(_fitting, "QUICK", Recipe(base_epochs=10, epochs=30, decoder_layers=(40, 40)))


def test_an_interrupted_run_resumes_and_another_run_is_not_mixed_in(tmp_path):
    runs = []

    def job(name):
        def work(progress):
            runs.append(name)
            if runs.count(name) == 1 and name == "b":
                raise KeyboardInterrupt
            return {"t": [{"name": name}]}

        return work

    run_jobs({"a": job("a")}, tmp_path, {"seed": 0})
    with pytest.raises(KeyboardInterrupt):
        run_jobs({name: job(name) for name in "ab"}, tmp_path, {"seed": 0})
    assert run_jobs({name: job(name) for name in "ab"}, tmp_path, {"seed": 0})["t"]["name"].to_list() == ["a", "b"]
    assert runs == ["a", "b", "b"]
    with pytest.raises(iconet.InputError, match="another seed"):
        run_jobs({"a": job("a")}, tmp_path, {"seed": 1})


def test_the_data_sets_are_the_papers_53():
    assert len(_synthetic.SETS) == 53
    assert {each.beta for each in _synthetic.SETS if each.alpha == 0} == {step / 10 for step in range(-10, 11)}


def test_only_a_monotone_factor_can_be_aligned():
    true = np.repeat([1.0, 2, 3], 10)

    def error(found):
        return np.abs(np.interp(found, *_synthetic._alignment(found, true)) - true).mean()

    assert error(np.exp(-true)) == 0
    assert error(np.abs(true - 2)) > 0.5
    assert error(0 * true) == pytest.approx(2 / 3)


def test_the_quick_synthetic_run_gives_the_figures(run, briefly, monkeypatch):
    monkeypatch.setattr(_synthetic, "ENDS", _synthetic.ENDS[::2])  # One end of each series.
    printed = run("reproduce", "synthetic", "--quick").out
    folder = Path("iconet-reproduction/synthetic-quick")
    assert "no reproduction" in printed
    assert "lower counterfactual error on 3 of the 3 sets" in printed
    assert len(list(folder.glob("figure-[456].png"))) == 3
    errors = pl.read_csv(folder / "counterfactual.csv")
    assert len(errors) == 3 * 2 * 2 * 2 * 10  # sets, methods, training and held-out rows, outcomes, shifts
    assert errors.filter(method="factor")["error"].mean() < 0.02
    assert "9 of 9 parts are done already" in run("reproduce", "synthetic", "--quick").err


def test_the_stand_in_has_the_papers_shape_and_knows_its_counterfactuals():
    world, people = StandIn(2000, 0), np.arange(2000)
    assert world.table.width == 79
    assert world.answers(people, {}, ()).equals(world.table)
    first, second = world.table.columns[:2]
    assert world.answers(people, {first: 4}, ())[second].mean() > world.table[second].mean() + 0.1
    assert world.answers(people, {first: 4}, [second])[second].equals(world.table[second])


def test_the_case_study_runs_on_the_simulated_stand_in(run, briefly):
    assert "simulated" in run("reproduce", "case-study", "--quick").out
    folder = Path("iconet-reproduction/case-study-simulated-quick")
    table2, table3, table6, errors = (
        pl.read_csv(folder / f"{name}.csv") for name in ("table-2", "table-3", "table-6", "errors")
    )
    assert (
        table2["outcome"].to_list()
        == [each for pair in ("psychological", "physical", "environment") for each in ("somatization", pair)] * 2
    )
    assert (
        table6.select(pl.col("cause").str.starts_with("BSI") == (pl.col("outcome") == "somatization")).to_series().all()
    )
    assert set(table3.group_by("method", "pair", "outcome", "twins").agg(pl.n_unique("answers"), pl.len())["len"]) <= {
        2
    }
    assert set(errors["data"]) == {"simulated"}
    assert errors.filter(method="factor")["error"].mean() < errors["baseline"].mean()
    assert len(list(folder.glob("figure-[78].png"))) == 2


def test_the_case_study_runs_on_real_whoqol_and_beck_items(run, briefly, data):
    assert "1,546 people" in run("reproduce", "case-study", data / "whoqol/rogers_whoqol_bai_bdi.csv", "--quick").out
    inputs = pl.read_csv("iconet-reproduction/case-study-quick/table-2.csv").filter(outcome="anxiety")["inputs"][0]
    assert inputs.count("IAB") == 2
