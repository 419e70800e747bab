"""Model averaging against the exact posterior of a small regression, from every choice of each term's prior size."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

from iconet.fitting.factor._covariance import draw_deviations
from iconet.fitting.factor._information import Quadratic
from iconet.fitting.factor._prior import _SIZES, Prior
from iconet.fitting.factor._shrinkage import average
from iconet.fitting.factor._terms import Batch
from iconet.model._kinds import Kind

PEOPLE, TERMS = 400, 3


@pytest.fixture(scope="module")
def terms():
    """One batch, whose terms inherit no size from others. Each feature is normal."""
    each = np.arange(TERMS)
    return SimpleNamespace(
        batches=[Batch(Kind.CURVES, each, is_usual=True, is_last_resort=False)],
        group=each,
        can_change=each >= 0,
        heredity=SimpleNamespace(heirs=each[:0], variances=np.zeros_like),
        kurtosis=np.full(TERMS, 3.0),
    )


def averaged(terms, x, y):
    """The posterior's mean and draws, for noise of variance 1, after rounds like the estimator's."""
    prior, mean, variance, listed = Prior.of(terms), np.zeros(TERMS), np.zeros(TERMS), np.arange(TERMS)
    for _ in range(4):
        scores = x * (y - x @ mean)[:, None]
        local = Quadratic(mean, scores.sum(0), (x**2).sum(0), listed, x.T @ x, scores.T @ scores, len(x))
        found = average(terms, prior, variance, local, np.zeros(TERMS))
        variance = found.variance
        mean = np.linalg.solve(x.T @ x + np.diag(1 / variance), x.T @ y)
    return mean, draw_deviations(found, variance, local, 2000, np.random.default_rng(0))


def exact(terms, x, y):
    """The posterior's mean and standard deviation."""
    prior, sds = Prior.of(terms), np.r_[0, _SIZES]
    # The spike and the free slab. The hereditary slab lies between them, and has no chance here.
    hypotheses = np.c_[prior.hypotheses[:, 0], prior.hypotheses[:, -len(_SIZES) :]]
    sizes = np.array(list(product(range(len(sds)), repeat=TERMS)))
    chances = np.exp(prior.log_chances[0]) @ hypotheses[:, sizes].prod(-1)
    assert chances.sum() == pytest.approx(1)
    spread = sds[sizes][:, :, None] * sds[sizes][:, None]
    precision = np.eye(TERMS) + x.T @ x * spread
    covariance = np.linalg.inv(precision) * spread
    means = covariance @ (x.T @ y)
    weights = softmax(np.log(chances) + (means @ (x.T @ y) - np.linalg.slogdet(precision)[1]) / 2)
    mean = weights @ means
    return mean, np.sqrt(weights @ (np.diagonal(covariance, 0, 1, 2) + (means - mean) ** 2))


def regression(t, correlation):
    """Data whose least-squares estimates are exactly `t` standard errors, with residuals of ±1."""
    half = np.linalg.qr(np.random.default_rng(0).normal(size=(PEOPLE // 2, TERMS)))[0] * np.sqrt(PEOPLE / 2)
    x = np.tile(half @ np.linalg.cholesky(correlation + (1 - correlation) * np.eye(TERMS)).T, (2, 1))
    errors = np.sqrt(np.diag(np.linalg.inv(x.T @ x)))
    return x, x @ (errors * t) + np.repeat([1, -1], PEOPLE // 2), errors


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
@pytest.mark.parametrize("t", [(0, 1, -1), (4, 0, 0), (6, 0, 1), (8, 2, -3), (2, 2, 2)], ids=str)
def test_the_mean_and_the_draws_are_near_the_exact_posterior(terms, t, correlation):
    x, y, errors = regression(t, correlation)
    (mean, draws), (exact_mean, exact_spread) = averaged(terms, x, y), exact(terms, x, y)
    # Expectation propagation is an approximation, and least exact where terms are nearly collinear.
    assert mean / errors == pytest.approx(exact_mean / errors, abs=0.3 if correlation == 0.9 else 0.15)
    assert draws.std(0) / errors == pytest.approx(exact_spread / errors, abs=0.15)
    assert draws.mean(0) / errors == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("t", [2, 3])
def test_a_doubtful_term_is_shrunk_as_far_and_left_as_uncertain_as_it_should_be(terms, t):
    x, y, _ = regression((t, 0, 0), 0)
    (mean, draws), (exact_mean, exact_spread) = averaged(terms, x, y), exact(terms, x, y)
    assert mean[0] == pytest.approx(exact_mean[0], rel=0.2)
    assert draws[:, 0].std() == pytest.approx(exact_spread[0], rel=0.1)


@pytest.mark.parametrize("score", [30, 60])
def test_one_outlier_does_not_carry_a_term_in(terms, score):
    x, y, errors = regression((0, 0, 0), 0)
    x[0], y[0] = (4.5, 0, 0), score
    assert exact(terms, x, y)[0][0] > 5 * errors[0]  # What trusting the normal likelihood would give.
    assert abs(averaged(terms, x, y)[0][0]) < 0.5 * errors[0]
