"""The Kalman smoother and expectation propagation, against dense algebra and Monte Carlo."""

import numpy as np
import pytest
from scipy.special import logsumexp, ndtr, softmax

from iconet._panel import Panel
from iconet.model._normal import FAR
from iconet.model.waves._kalman import Dynamics, Sites, smooth
from iconet.model.waves._propagation import System, propagate
from iconet.model.waves._steps import Steps, blocks

RATES = np.array([0.0, 0.4, 50.0])  # Of a stable, a drifting and a fresh coordinate.


def panel_of(lengths, rng):
    person = rng.permutation(np.repeat(np.arange(len(lengths)) * 7, lengths))
    return Panel(person, rng.permutation(len(person)) / 3, np.zeros((len(person), 1)), np.zeros((len(person), 2)))


def dynamics_of(panel, rng, lanes=1):
    steps = Steps.of(panel)
    decay = np.exp(-np.outer(RATES + 1e-12, steps.elapsed))[..., None].repeat(lanes, -1)
    return Dynamics(steps, rng.normal(0, 0.6, (2, 3, len(panel.time), lanes)), decay)


def prior_of(panel, dynamics, rows, lane=0):
    """The covariance of one person's signals, as [signal × row]."""
    time, design = panel.time[dynamics.steps.rows][rows], dynamics.design[:, :, rows, lane]
    kernel = np.exp(-RATES[:, None, None] * np.abs(time[:, None] - time))
    return np.einsum("ksi,sij,msj->kimj", design, kernel, design).reshape(2 * len(time), -1)


@pytest.mark.parametrize("seed", range(3))
def test_the_smoother_equals_dense_algebra_with_uneven_gaps_and_empty_sites(seed):
    rng = np.random.default_rng(seed)
    panel = panel_of([1, 6, 3, 6], rng)
    dynamics, columns = dynamics_of(panel, rng, lanes=2), rng.normal(size=(16, 2))
    precision = rng.exponential(2, (2, 16, 2)) * (rng.random((2, 16, 2)) > 0.25)
    sites = Sites(precision * rng.normal(size=precision.shape), precision)
    found, information = smooth(dynamics, sites), np.zeros((4, 4))
    for person, lane in np.ndindex(4, 2):
        rows = dynamics.steps.person == person
        prior, (shift, sharp) = prior_of(panel, dynamics, rows, lane), (own[:, rows, lane].ravel() for own in sites)
        scale = np.eye(len(prior)) + prior * sharp
        covariance = np.linalg.solve(scale, prior)
        log_mass = (shift @ covariance @ shift - np.linalg.slogdet(scale).logabsdet) / 2
        assert found.signals.mean[:, rows, lane].ravel() == pytest.approx(covariance @ shift, abs=1e-8)
        assert found.signals.variance[:, rows, lane].ravel() == pytest.approx(np.diag(covariance), abs=1e-8)
        assert found.log_mass[person, lane] == pytest.approx(log_mass, abs=1e-8)
        design = np.kron(np.eye(2), columns[rows])
        information += design.T @ (np.diag(sharp) - sharp[:, None] * covariance * sharp) @ design
    whitened = np.hstack([part.reshape(4, -1) for part in found.whitened(columns)])
    assert whitened @ whitened.T == pytest.approx(information, abs=1e-8)


def test_expectation_propagation_agrees_with_importance_sampling_on_a_floor():
    rng = np.random.default_rng(0)
    panel = panel_of([4, 3, 4], rng)
    dynamics, cuts = dynamics_of(panel, rng), np.array([-FAR, 0.2, 0.9, FAR])
    levels = rng.choice(3, (2, 11, 1), p=[0.6, 0.25, 0.15]) * (dynamics.steps.person > 0)[:, None]
    system = System(dynamics, cuts[levels], cuts[levels + 1], np.full(levels.shape, 0.5), np.zeros(1))
    found = propagate(system, 1e-4)
    for person in range(3):
        rows = dynamics.steps.person == person
        signals = rng.multivariate_normal(np.zeros(2 * rows.sum()), prior_of(panel, dynamics, rows), 200_000)
        low, high = (ndtr((end[:, rows, 0].ravel() - signals) / 0.5**0.5) for end in (system.low, system.high))
        log_weights = np.log((high - low).clip(1e-300)).sum(1)
        assert found.log_likelihood[person] == pytest.approx(logsumexp(log_weights) - np.log(200_000), abs=0.04)
        assert found.smoothed.signals.mean[:, rows, 0].ravel() == pytest.approx(
            softmax(log_weights) @ signals, abs=0.03
        )


def test_blocks_hold_every_row_once_and_each_person_whole():
    rng = np.random.default_rng(0)
    panel = panel_of(rng.integers(1, 9, 3000), rng)
    parts = blocks(panel)
    assert len(parts) > 2
    assert np.array_equal(np.sort(np.concatenate(parts)), np.arange(len(panel.time)))
    assert sum(len(np.unique(panel.person[rows])) for rows in parts) == 3000
