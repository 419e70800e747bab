from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iconet.graph import Direction, Knowledge, directions, notears, order_search, reaches

SEEDS = st.integers(0, 10**6)


def random_graph(size, seed, share=0.5):
    rng = np.random.default_rng(seed)
    order = rng.permutation(size)
    weights = np.triu(rng.random((size, size)) < share, 1) * rng.uniform(0.5, 1, (size, size))
    return (weights * rng.choice([-1, 1], (size, size)))[order][:, order]


def exact_covariance(weights):
    spread = np.linalg.inv(np.eye(len(weights)) - weights)
    return spread.T @ spread


def colliders(edges):
    return {
        (a, b, c)
        for a, b, c in permutations(range(len(edges)), 3)
        if edges[a, c] & edges[b, c] and not edges[a, b] | edges[b, a]
    }


@given(SEEDS, st.integers(0, 2))
def test_an_arrow_is_decided_exactly_if_every_equivalent_graph_has_it(seed, assumed):
    edges, known = random_graph(5, seed, 0.6) != 0, Knowledge.none(5)
    known.required[tuple(np.argwhere(edges)[:assumed].T)] = True
    turned = ((edges | edges.T) & np.less.outer(order, order) for order in permutations(range(5)))
    alike = [each for each in turned if colliders(each) == colliders(edges)]
    found = directions(edges, known)
    assert ((found >= Direction.ASSUMED) == np.all([each for each in alike if (each >= known.required).all()], 0)).all()
    assert (np.all(alike, 0) >= (found == Direction.DISCOVERED)).all()
    assert (found[known.required] == Direction.ASSUMED).all()
    assert assumed or not (found == Direction.ASSUMED).any()


@given(SEEDS)
def test_the_order_search_gives_an_acyclic_graph_that_keeps_to_what_is_known(seed):
    rng, covariance = np.random.default_rng(seed), exact_covariance(random_graph(7, seed))
    required = random_graph(7, seed + 1, 0.15) != 0
    allowed = (rng.random((7, 7)) < 0.7) & ~np.eye(7, dtype=bool) & ~reaches(required).T | required
    correlation, known = (
        covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2)),
        Knowledge(allowed, required, reaches(required)),
    )
    edges, _ = order_search(correlation, np.full((7, 7), 2000), np.ones(7), known, 2, rng)
    assert (required <= edges).all()
    assert (edges <= allowed).all()
    assert not np.diag(reaches(edges)).any()


@given(SEEDS, st.booleans())
def test_notears_is_acyclic_even_with_no_threshold(seed, constrained):
    required = (random_graph(6, seed + 1, 0.2) != 0) & constrained
    known = Knowledge(~np.eye(6, dtype=bool) & ~reaches(required).T, required, reaches(required))
    edges, _ = notears(np.corrcoef(np.random.default_rng(seed).random((6, 8))), known, 0)
    assert edges.any()
    assert (required <= edges).all()
    assert not np.diag(reaches(edges)).any()


@pytest.mark.parametrize("seed", range(3))
def test_notears_agrees_with_the_textbook_version(root, seed, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    from peers.textbook_notears import search

    rows = np.random.default_rng(seed).normal(size=(1000, 10)) @ np.linalg.inv(np.eye(10) - random_graph(10, seed, 0.3))
    edges, weights = notears(np.cov(rows.T, bias=True), Knowledge.none(10), 0.3)
    assert edges.sum() > 5
    assert weights == pytest.approx(search(rows), abs=0.02)
