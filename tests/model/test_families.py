"""What holds of every outcome family at any parameters, and of the numerical pieces that they rest on."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import log_ndtr

from iconet._scale import Scale
from iconet.fitting._links import design_links
from iconet.model._normal import FAR, log_mass, quantile_within
from iconet.model._points import lattice
from iconet.model.families import Continuous, ZeroInflated

SCALES = {
    "binary": Scale(0, 1, 1),
    "few levels": Scale(1, 5, 1),
    "half steps": Scale(-2, 3, 0.5),
    "more levels than pieces": Scale(0, 63, 1),
    "floor and ceiling": Scale(0, 100),
    "open above": Scale(0),
}
ORDINAL = [("ordinal", name) for name in SCALES]
ZERO_INFLATED = [("zero-inflated", name) for name in ("more levels than pieces", "floor and ceiling", "open above")]
DISCRETE = ORDINAL + ZERO_INFLATED
EVERY = [*DISCRETE, ("continuous", "plain"), ("continuous", "logged")]
seeds = pytest.mark.parametrize("seed", range(3))


def random_family(kind, name, rng):
    """A family of one outcome, and parameters of its own."""
    if kind == "continuous":
        family = Continuous(np.array([0]), np.array([[name == "logged"]]), np.array([[3.0]]), np.array([[0.5]]))
        return family, rng.normal(0, 0.5, (2, 1, 1))
    scale = SCALES[name]
    if np.isfinite(scale.high):
        scores = (scale.low + (scale.high - scale.low) * (1.5 * rng.beta(1, 2, 300) - 0.1)).clip(scale.low, scale.high)
    else:
        scores = (rng.exponential(8, 300) - 2).clip(0)
    scores = (scores / scale.step).round() * scale.step if scale.step else scores
    family, start, _ = design_links(np.array([0]), [scores], [scale])
    return ZeroInflated(family) if kind == "zero-inflated" else family, start + rng.normal(0, 0.3, start.shape)


def random_latent(family, rng, rows):
    """Centres and spreads."""
    shape = len(family.owners), rows
    return rng.normal(size=shape), rng.uniform(0.3, 1.2, shape)


def levels_of(family):
    ordinal = getattr(family, "amount", family)
    return np.arange(ordinal.lowest.item(), (ordinal.highest + ordinal.step / 2).item(), ordinal.step.item())


@seeds
@pytest.mark.parametrize(("kind", "name"), DISCRETE)
def test_probabilities_sum_to_one_and_are_the_shares_of_simulated_scores(kind, name, seed):
    rng = np.random.default_rng(seed)
    family, shape = random_family(kind, name, rng)
    levels, (centre, spread) = levels_of(family), random_latent(family, rng, 1)
    chances = np.exp(family.observe(shape, family.encode(levels[None]), centre, spread).log_likelihood(0.0))
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    simulated = np.sort(family.scores(shape, centre, spread, rng.normal(size=(len(centre), 20_000)))[0])
    assert np.searchsorted(simulated, levels + 1e-6) / 20_000 == pytest.approx(chances.cumsum(), abs=0.015)


@seeds
def test_the_continuous_density_has_the_same_integral_at_any_parameters(seed):
    """It omits the normal density's constant, and its tails of Student's t add 1.5%."""
    rng = np.random.default_rng(seed)
    family, shape = random_family("continuous", "plain", rng)
    scores = np.sinh(np.linspace(-9, 9, 20_001))
    density = np.exp(family.observe(shape, scores[None], *random_latent(family, rng, 1)).log_likelihood(0.0))
    assert np.trapezoid(density, scores) / np.sqrt(2 * np.pi) == pytest.approx(1.015, abs=0.001)


@seeds
@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_noise_drawn_from_an_observation_gives_its_score_back(kind, name, seed):
    """The scores have nothing to do with the centres, so that many are unlikely."""
    rng = np.random.default_rng(seed)
    family, shape = random_family(kind, name, rng)
    centre, spread = random_latent(family, rng, 500)
    outcomes = rng.lognormal(3, 1, (1, 500)) if kind == "continuous" else rng.choice(levels_of(family), (1, 500))
    if kind == "zero-inflated":
        outcomes[:, ::3] = 0
    noise = family.observe(shape, family.encode(outcomes), centre, spread).noise(
        0.0, rng.uniform(0.01, 0.99, centre.shape)
    )
    assert family.decode(family.scores(shape, centre, spread, noise)) == pytest.approx(outcomes, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_over_simulated_scores_with_gaps_that_noise_is_standard_normal(kind, name, shifted):
    rng = np.random.default_rng(0)
    family, shape = random_family(kind, name, rng)
    centre, spread = random_latent(family, rng, 10_000)
    shift = rng.normal(0, 0.5, centre.shape) if shifted else 0.0
    scores = family.scores(shape, centre, spread, rng.normal(size=centre.shape) + shift)
    scores[:, ::5] = np.nan
    noise = family.observe(shape, scores, centre, spread).noise(shift, rng.random(centre.shape))
    assert max(stats.kstest(each, "norm").statistic for each in noise) < 0.02
    # It is independent of the centres too, and a gate's of its amount's.
    assert np.abs(np.triu(np.corrcoef(noise, centre), 1)).max() < 0.04


@pytest.mark.parametrize(("kind", "name"), EVERY)
def test_a_missing_score_adds_nothing(kind, name):
    rng = np.random.default_rng(0)
    family, shape = random_family(kind, name, rng)
    observation = family.observe(shape, family.encode(np.full((1, 50), np.nan)), *random_latent(family, rng, 50))
    assert observation.log_likelihood(0.0) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("width", [0.01, 1, FAR])
def test_an_intervals_mass_is_exact_for_nine_sds_and_keeps_falling_as_it_should_beyond(width, side):
    high = np.linspace(-40, 0, 401)
    low = high - width
    expected = log_ndtr(high) + np.log1p(-np.exp(log_ndtr(low) - log_ndtr(high)))
    found = log_mass(*((low, high) if side > 0 else (-high, -low)))
    assert found[high >= -9] == pytest.approx(expected[high >= -9], abs=1e-9)
    assert found == pytest.approx(expected, rel=0.01)
    assert (np.diff(found) > 0).all()


def test_quantiles_within_an_interval_are_those_of_the_truncated_normal():
    rng = np.random.default_rng(0)
    low, share = rng.uniform(-30, 30, 2000), rng.random(2000)
    high = low + rng.choice([0.01, 1, FAR], 2000)
    found, expected = quantile_within(low, high, share), stats.truncnorm.ppf(share, low, high)
    near = np.maximum(low, -high) < 9
    assert found[near] == pytest.approx(expected[near], abs=1e-6)
    assert ((low <= found) & (found <= high)).all()


@pytest.mark.parametrize(("points", "dimensions"), [(8, 3), (64, 1), (64, 4), (64, 25)])
def test_each_coordinate_of_the_lattice_takes_each_stratum_once(points, dimensions):
    found = lattice(points, dimensions)
    assert found.shape == (points, dimensions)
    assert (np.sort(found, 0) == (np.arange(points)[:, None] + 0.5) / points).all()


@pytest.mark.parametrize("dimensions", [2, 4, 13])
def test_the_factor_is_less_correlated_with_any_noise_than_in_a_random_sample(dimensions):
    correlation = np.corrcoef(stats.norm.ppf(lattice(64, dimensions)).T)
    assert np.abs(correlation[0, 1:]).max() < 0.5 / np.sqrt(64)
