"""Two real trials, against the standard analyses whose figures benchmarks/peers/standard_analyses.R made."""

import importlib

import pytest


@pytest.fixture
def trials(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    return importlib.import_module("real_trials")


def test_beat_the_blues_is_within_half_a_standard_error_of_a_repeated_measures_model(trials):
    assert trials.beat_the_blues()["distance"].to_list() == pytest.approx([0, 0, 0, 0], abs=0.5)


def test_the_mediation_of_jobs_ii_is_within_half_a_standard_error_of_the_product_of_coefficients(trials, data):
    assert trials.jobs(data / "panel/jobs2.csv")["distance"].to_list() == pytest.approx([0, 0, 0], abs=0.5)
