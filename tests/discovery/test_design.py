"""A graph is of the population that was sampled, and no surer than the sample."""

import numpy as np
import polars as pl
import pytest

import iconet
from iconet._design import Design
from iconet.discovery._resampling import effective_counts, resampled


def edges(table, bootstrap=0, search="order", **design):
    causes = {name: {} for name in table.columns if name not in design.values()}
    return iconet.discover(table, {"causes": causes} | design, search, bootstrap=bootstrap, quiet=True).edges


@pytest.mark.parametrize("search", ["order", "notears"])
def test_weights_undo_a_link_that_only_the_sampling_made(search):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 5, (2, 6000))
    chance = np.where(np.abs(x - y) <= 1, 1, 0.15)
    table = pl.DataFrame({"x": x, "y": y, "w": 1 / chance}).filter(rng.random(6000) < chance)
    assert len(edges(table.drop("w"), search=search)) == 1
    assert edges(table, search=search, weight="w").is_empty()


def test_an_edges_weight_is_that_of_the_population():
    rng = np.random.default_rng(0)
    traits = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 20_000)
    x, y = np.digitize(traits.T, [0, 0.7, 1.4])
    chance = np.where(x == 0, 0.1, 1)
    table = pl.DataFrame({"x": x, "y": y, "w": 1 / chance}).filter(rng.random(len(x)) < chance)
    assert edges(table, weight="w")["weight"].item() == pytest.approx(0.5, abs=0.03)


def test_people_of_no_weight_do_not_count():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    counted = np.arange(2000) < 500
    table = pl.DataFrame({"x": x, "y": np.where(counted, x, -x) + noise, "w": 3.0 * counted})
    assert edges(table, weight="w")["weight"].item() == pytest.approx(edges(table[:500, :2])["weight"].item())


def test_what_differs_only_between_a_few_clusters_makes_no_edges():
    rng, cluster = np.random.default_rng(0), np.arange(3000) // 100
    table = pl.DataFrame(2 * rng.normal(size=(30, 6))[cluster] + rng.normal(size=(3000, 6)))
    assert len(edges(table)) >= 5
    assert edges(table.with_columns(site=cluster), clusters="site").is_empty()


def test_clusters_of_copies_count_as_one_person_each():
    values = np.random.default_rng(0).normal(size=(200, 3)).repeat(5, 0)
    design = Design(np.ones(1000), np.zeros(1000, int), np.arange(1000) // 5)
    assert effective_counts(values, design).sum() == pytest.approx(200, rel=0.01)


def test_a_resample_takes_whole_clusters_and_keeps_each_stratums_size():
    strata, clusters = np.repeat([0, 0, 1, 1, 1, 2], 4), np.repeat([0, 1, 0, 1, 2, 0], 4)
    units, rng = Design(np.ones(24), strata, clusters).units(), np.random.default_rng(0)
    draws = np.array([resampled(units, rng) for _ in range(2000)])
    assert (np.ptp(draws.reshape(-1, 6, 4), axis=2) == 0).all()
    assert np.allclose(draws @ (strata[:, None] == [0, 1, 2]), [8, 12, 4])
    values = np.repeat([1.0, 4, 0, 2, 7, 5], 4)  # Σ n/(n − 1) Σ (total − mean)² is 144 + 624.
    assert (draws @ values).var() == pytest.approx(768, rel=0.08)


def test_an_edge_that_few_resamples_have_gets_no_direction():
    rng, unstable = np.random.default_rng(0), []
    for _ in range(3):
        found = edges(
            pl.DataFrame(rng.normal(size=(40, 12)) @ (np.eye(12) + np.triu(rng.normal(size=(12, 12))) / 3)), 20
        )
        unstable += found.filter(pl.col("stability") < 0.5).select("directed", "direction").rows()
    assert len(unstable) >= 5
    assert set(unstable) == {(False, "undecided")}
