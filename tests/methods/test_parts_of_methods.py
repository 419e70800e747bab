import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_ndtr, ndtri

from iconet._scale import Scale
from iconet.methods import CauseModel
from iconet.methods._lattice import lattice
from iconet.methods.factor import _mechanism, _normal
from iconet.methods.factor._answers import Answerer
from iconet.methods.factor._doubt import Doubt, Wobble


def test_fills_follow_the_other_answers_and_stay_on_the_scale():
    rng = np.random.default_rng(0)
    causes = np.digitize(rng.normal(size=(4000, 1)) + 0.5 * rng.normal(size=(4000, 3)), [-1, 0, 1]).astype(float)
    model = CauseModel.fit(causes, [Scale(0, 3, 1)] * 3)
    fills = model.fill(np.array([[np.nan, 0, 0], [np.nan, 3, 3], [np.nan] * 3]), 16)
    assert set(fills.ravel()) <= {0, 1, 2, 3}
    assert (fills[0, :, 1:] == 0).all()
    alike = [causes[(causes[:, 1:] == level).all(1), 0].mean() for level in (0, 3)]
    assert fills[..., 0].mean(1) == pytest.approx([*alike, 1.5], abs=0.15)


def test_a_nominal_cause_is_filled_whatever_the_order_of_its_codes():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=3000)
    causes = np.c_[np.array([1, 0, 2])[np.digitize(trait, [-0.5, 0.5])], trait + 0.3 * rng.normal(size=3000)]
    model = CauseModel.fit(causes, [Scale(0, 2, 1, nominal=True), Scale()])
    fills = model.fill(np.array([[np.nan, -2], [np.nan, 0], [np.nan, 2]]), 16)
    assert np.median(fills[..., 0], 1).tolist() == [1, 0, 2]


def test_lattice_coordinates_are_stratified_and_unrelated_to_the_first():
    points = lattice(64, 9)
    assert (np.sort(points, 0) == (np.arange(64)[:, None] + 0.5) / 64).all()
    assert np.abs(np.corrcoef(ndtri(points).T)[0, 1:]).max() < 0.06


@pytest.mark.parametrize(("low", "high"), [(-0.5, 1.0), (-1e3, -3.0), (7.0, 7.5), (30.0, 1e3), (-41.0, -40.0)])
def test_interval_masses_hold_far_into_the_tails(low, high):
    start, end = min(low, -high), min(high, -low)
    exact = log_ndtr(end) + np.log1p(-np.exp(log_ndtr(start) - log_ndtr(end)))
    assert _normal.log_mass(low, high) == pytest.approx(exact, rel=0.01)
    assert np.isfinite(jax.grad(_normal.log_mass, (0, 1))(low, high)).all()
    assert low <= _normal.quantile_within(low, high, 0.2) <= _normal.quantile_within(low, high, 0.8) <= high


def test_skewing_and_unskewing_undo_each_other():
    shape, normal = np.array([0.7, -0.4], np.float32), np.linspace(-4, 4, 9, dtype=np.float32)
    assert np.asarray(_normal.unskewed(_normal.skewed(normal, shape), shape)[0]) == pytest.approx(normal, abs=1e-4)


def test_a_scenarios_wobble_is_what_its_draw_of_the_weights_does_to_first_order(default_model):
    method, rng = default_model.fitted.estimator, np.random.default_rng(0)
    frame, flat = method.frame, method.weights.flat()
    weights = method.weights.holding(flat + 0.05 * rng.normal(size=len(flat)))  # So that every kind of term is in use.
    at = weights.holding(np.arange(len(flat)))
    doubted = np.r_[rng.choice(at.terms.ravel(), 200, False), at.directions[:, :3].ravel(), at.bends.ravel()]
    doubt = Doubt(doubted, rng.normal(size=(64, len(doubted))))
    causes = rng.uniform(-1, 1, (5, len(method.units.origin))).round()
    hidden = rng.normal(size=(5, 5, 64)).astype(np.float32)

    def latent(flat):
        own = weights.holding(flat)
        summed = jnp.vstack([*own.terms, own.directions]) @ frame.basis.mixing.T @ frame.basis.raw(causes.T)
        rows = _mechanism.rows(frame, own, summed)
        return rows.centre((hidden[:, 0, 7] + hidden[:, 1, 7])[None])[0][0] + rows.spread * hidden[:, 2:, 7].T

    draw = np.bincount(doubted, doubt.draws[7], len(flat))
    expected = jax.jit(lambda flat, draw: jax.jvp(latent, (flat,), (draw,))[1])(weights.flat(), draw)
    found = Wobble(doubt, frame, weights, Answerer(frame, weights))(causes, hidden)[..., 7]
    np.testing.assert_allclose(found, expected.T, rtol=1e-3, atol=1e-3)
