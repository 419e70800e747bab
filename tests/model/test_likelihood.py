"""The likelihood against implementations that share no code with it."""

import jax
import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import iconet
from iconet.model._likelihood import Conditional, Structure, posterior
from iconet.model._parameters import Parameters
from iconet.model.families._continuous import FREEDOM

GRID = np.linspace(-8, 8, 1601)


def log_likelihood(structure, parameters, functions, outcomes, rows_each=1):
    model = Conditional.of(structure, parameters.at(functions))
    return posterior(model, structure.encode(outcomes), rows_each).log_likelihood


def random_outcomes(rng, rows, blank=0.0):
    counts = rng.integers(0, 6, rows) * (rng.random(rows) < 0.6)
    outcomes = np.c_[rng.integers(0, 5, rows), rng.normal(size=rows), counts]
    return np.where(rng.random(outcomes.shape) < blank, np.nan, outcomes)


def thresholds(log_slopes):
    """Of a link with a piece for each level, whose ramps have a mean of a half."""
    slopes = np.exp(log_slopes.ravel())
    return np.r_[-np.inf, slopes.cumsum()[:-1] - slopes.sum() / 2, np.inf]


def given_the_factor(parameters, structure, functions, row):
    """p(one row of outcomes | factor) at each point of the grid."""
    values = parameters.linear @ functions
    mean = values[0] / structure.index_scale[:, 0]
    bends = mean, (np.hypot(1, mean) - 1.35) / 0.41, (np.tanh(mean) - 0.606 * mean) / 0.165
    values += np.einsum("mpk,mk->pk", parameters.index[..., 0], bends)
    values += np.einsum("upk,u->pk", parameters.hidden[..., 0], np.tanh(parameters.directions @ functions))
    centre = values[:3].T @ [GRID**0, GRID, (GRID**2 - 1) / np.sqrt(2)]
    spread = np.exp(values[3]) + structure.least_spread[:, 0]

    def of_level(k, log_slopes, level):
        return np.diff(stats.norm.cdf(thresholds(log_slopes)[int(level) :][:2, None], centre[k], spread[k]), axis=0)[0]

    (level, score, count), density = row, np.ones(len(GRID))
    if not np.isnan(level):
        density *= of_level(0, parameters.shapes[0], level)
    if not np.isnan(score):
        skew, tail = 1.2 * np.tanh(parameters.shapes[1][0, 0, 0]), np.exp(np.tanh(parameters.shapes[1][1, 0, 0]))
        residual = (score - centre[1]) / spread[1]
        angle = tail * np.arcsinh(residual) - skew
        noise = (np.sinh(angle) + np.sinh(skew)) / (tail * np.cosh(skew))
        jacobian = np.cosh(angle) / np.cosh(skew) / np.hypot(1, residual) / spread[1]
        # (1 + ε²/ν)^(−ν/2) is Student's density with ν − 1 degrees, but for its scale and its constant.
        student = stats.t(FREEDOM - 1, scale=np.sqrt(FREEDOM / (FREEDOM - 1)))
        density *= student.pdf(noise) / student.pdf(0) * jacobian
    if not np.isnan(count):
        is_open = stats.norm.cdf(centre[3] / spread[3])
        density *= is_open * of_level(2, parameters.shapes[2], count) + (count == 0) * (1 - is_open)
    return density


def by_quadrature(parameters, structure, functions, outcomes):
    """The log likelihood of one person, who has all these rows."""
    rows = [given_the_factor(parameters, structure, *each) for each in zip(functions.T, outcomes, strict=True)]
    return np.log(np.trapezoid(stats.norm.pdf(GRID) * np.prod(rows, 0), GRID))


def with_loadings(parameters, loading=0.7):
    linear = parameters.linear.copy()
    linear[1, :, 0], linear[2] = loading, linear[2] / 4
    return parameters._replace(linear=linear)


def test_with_no_factor_an_ordinal_score_is_statsmodels_ordered_probit(families):
    rng = np.random.default_rng(0)
    x, y, slopes, log_slopes = rng.normal(size=(200, 2)), rng.integers(0, 5, 200), [0.8, -0.5], rng.normal(0, 0.3, 5)
    intercept, spread = 0.3, 0.9
    structure = Structure(families[:1], np.zeros((1, 1)), np.ones((1, 1)), np.zeros((1, 1)))
    linear = np.array([[[intercept, *slopes]], [[np.log(spread), 0, 0]]])
    unused = np.zeros((1, 3)), np.zeros((3, 2, 1, 1)), np.zeros((1, 2, 1, 1))
    parameters = Parameters(linear, *unused, (log_slopes[:, None, None],))

    cuts = (thresholds(log_slopes)[1:-1] - intercept) / spread
    expected = OrderedModel(y, x).loglikeobs(np.r_[np.divide(slopes, spread), cuts[0], np.log(np.diff(cuts))])
    found = log_likelihood(structure, parameters, np.c_[np.ones(200), x].T, y[:, None] * 1.0)
    assert found == pytest.approx(expected, abs=1e-8)


def test_a_fit_of_a_large_straight_line_sample_has_the_probabilities_of_statsmodels():
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=6000), rng.integers(0, 2, 6000)]
    y = np.digitize(x @ [0.7, -0.5] + rng.normal(size=6000), [-1.2, -0.9, 0.3, 1.5])  # Levels of unequal widths.
    table = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y})
    estimator = iconet.fit(table, causes=["a", "b"], outcomes=["y"], quiet=True).fitted.estimator
    asked = x[:300]
    expected = OrderedModel(y, x).fit(method="bfgs", disp=False).predict(asked)
    found = np.exp([estimator.abduce(asked, np.full((300, 1), float(level))).log_evidence for level in range(5)]).T
    assert np.abs(found - expected).mean() < 0.004
    assert found == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("blank", [0, 0.4], ids=["complete", "with gaps"])
def test_the_factor_is_integrated_out_of_every_family(structure, random_parameters, random_functions, blank):
    rng = np.random.default_rng(0)
    parameters, functions = with_loadings(random_parameters(rng)), random_functions(rng, 40)
    outcomes = random_outcomes(rng, 40, blank)
    expected = [by_quadrature(parameters, structure, functions[:, [i]], outcomes[[i]]) for i in range(40)]
    assert log_likelihood(structure, parameters, functions, outcomes) == pytest.approx(expected, abs=0.01)


def test_a_row_with_no_scores_has_a_likelihood_of_one(structure, random_parameters, random_functions):
    rng = np.random.default_rng(0)
    found = log_likelihood(structure, random_parameters(rng), random_functions(rng, 5), np.full((5, 3), np.nan))
    assert found == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("rows", [[3, 3, 3, 3, 3], [3, 1, 2, 1, 3]], ids=["equal", "unequal"])
def test_a_persons_rows_share_one_factor(structure, random_parameters, random_functions, rows):
    rng = np.random.default_rng(1)
    parameters, functions = with_loadings(random_parameters(rng)), random_functions(rng, 15)
    outcomes, own = random_outcomes(rng, 15, 0.2), [person + 5 * np.arange(n) for person, n in enumerate(rows)]
    outcomes[np.setdiff1d(np.arange(15), np.concatenate(own))] = np.nan
    expected = [by_quadrature(parameters, structure, functions[:, at], outcomes[at]) for at in own]
    assert log_likelihood(structure, parameters, functions, outcomes, 3) == pytest.approx(expected, abs=0.02)


def test_a_score_with_little_noise_needs_no_finer_grid(structure, random_parameters, random_functions):
    """The noise is a fifth of the distance between two nodes, where plain quadrature on them would be far out."""
    rng = np.random.default_rng(2)
    parameters = random_parameters(rng, size=0)
    parameters.linear[1, 1, 0], parameters.linear[3, 1, 0] = 1, np.log(0.02)
    coarse, functions = structure._replace(nodes=np.linspace(-3.4, 3.4, 21)[:, None]), random_functions(rng, 30)
    outcomes = np.c_[np.full(30, np.nan), np.linspace(-2, 2, 30), np.full(30, np.nan)]
    expected = [by_quadrature(parameters, coarse, functions[:, [i]], outcomes[[i]]) for i in range(30)]
    assert log_likelihood(coarse, parameters, functions, outcomes) == pytest.approx(expected, abs=0.1)


def test_jax_gives_numpys_value_and_its_finite_differences(structure, random_parameters, random_functions):
    rng = np.random.default_rng(3)
    parameters, functions = with_loadings(random_parameters(rng)), random_functions(rng, 12)
    structure, outcomes = structure._replace(nodes=np.linspace(-3.4, 3.4, 21)[:, None]), random_outcomes(rng, 12, 0.2)

    def total(parameters):
        return log_likelihood(structure, parameters, functions, outcomes, rows_each=2).sum()

    value, gradient = jax.jit(jax.value_and_grad(total))(parameters)
    assert float(value) == pytest.approx(total(parameters), rel=1e-5)
    for part, found in zip(parameters.parts(), gradient.parts(), strict=True):
        expected = np.zeros(part.shape)
        for at in np.ndindex(part.shape):
            for sign in (1, -1):
                part[at] += sign * 1e-5
                expected[at] += sign * total(parameters) / 2e-5
                part[at] -= sign * 1e-5
        assert np.asarray(found) == pytest.approx(expected, rel=1e-3, abs=1e-3)
