import io
import zipfile

import numpy as np
import pytest
from scipy.special import expit, ndtr, softmax

from iconet._scale import Scale
from iconet.fitting._copula_migration import migrate_copula
from iconet.fitting._imputer import fit_imputer, fit_support
from iconet.fitting._multinomial import Multinomial
from iconet.model._imputation import Imputer
from iconet.model._support import Support

GROUP_MEANS = np.array([1, -1, 1.2, -1.2, 0])
# How the confounders a and b act on both the exposure and the outcome, and the scale of a.
CONFOUNDING = {
    "a U": (lambda a, b: (a**2 - 1) / 2**0.5, Scale()),
    "a product": (lambda a, b: a * b, Scale()),
    "a step": (lambda a, b: 2.0 * (a > 0.5), Scale()),
    "groups with ordered codes": (lambda a, b: GROUP_MEANS[a.astype(int)], Scale(0, 4, 1)),
    "nominal groups": (lambda a, b: GROUP_MEANS[a.astype(int)], Scale(0, 4, 1, nominal=True)),
}
MIXED_SCALES = [Scale(), Scale(0, 4, 1), Scale(0, 3, 1, nominal=True), Scale(0, 1, 1), Scale(18, 90, 1), Scale(0)] * 2


def fitted(causes, scales, outcomes=None, weights=None):
    outcomes = np.zeros((len(causes), 0)) if outcomes is None else outcomes[:, None]
    return fit_imputer(causes, outcomes, scales, np.ones(len(causes)) if weights is None else weights)


def expected(imputer, rows, function=lambda values: values):
    values, log_weights = imputer.impute(np.array(rows, float), 16)
    return np.einsum("pm,pm...->p...", np.exp(log_weights), function(values))


def mixed_causes(people, blank, seed=0):
    """Two sets of correlated causes of every kind. The last of each is skewed, with a spike at zero."""
    rng, columns = np.random.default_rng(seed), []
    for _ in range(2):
        z = (rng.normal(size=(6, people)) + rng.normal(size=people)) / 2**0.5
        levels = np.digitize(z[1] + z[0] ** 2, [-0.5, 0.3, 1, 2]), np.digitize(z[2], [-1, -0.3, 0.8]), z[3] > 0.3
        columns += [z[0], *levels, (50 + 12 * z[4]).round().clip(18, 90), np.expm1(z[5].clip(0))]
    causes = np.array(columns, float).T
    return np.where(rng.random(causes.shape) < blank, np.nan, causes)


@pytest.fixture(scope="module")
def mixed():
    causes = mixed_causes(600, 0.08)
    return causes, fitted(causes, MIXED_SCALES)


def exposure_effect(imputer, causes, outcome, confounding):
    """By EM on the fractional likelihood of a regression that is given the true term."""
    values, log_weights = imputer.impute(causes, 8)
    design = np.stack([values[..., 0], confounding(values[..., 1], values[..., 2]), np.ones(log_weights.shape)], -1)
    weights = np.exp(log_weights)
    for _ in range(20):
        weighted = design * weights[..., None]
        slopes = np.linalg.solve(np.einsum("pmi,pmj->ij", weighted, design), outcome @ weighted.sum(1))
        squares = (outcome[:, None] - design @ slopes) ** 2
        weights = softmax(log_weights - squares / 2 / (weights * squares).sum(1).mean(), 1)
    return slopes[0]


@pytest.mark.parametrize("lacking", [[1], [1, 2]], ids=["one with gaps", "two with gaps"])
@pytest.mark.parametrize("kind", CONFOUNDING)
def test_a_confounder_with_gaps_is_still_adjusted_for(kind, lacking):
    (confounding, scale), rng = CONFOUNDING[kind], np.random.default_rng(0)
    a, b = rng.integers(0, 5, 4000) if scale.step else rng.normal(size=4000), rng.normal(size=4000)
    exposure, outcome = confounding(a, b) + rng.normal(size=(2, 4000))
    causes = np.c_[exposure, a, b]
    for j in lacking:
        causes[rng.random(4000) < 0.4, j] = np.nan
    imputer = fitted(causes, [Scale(), scale, Scale()], outcome)
    assert exposure_effect(imputer, causes, outcome, confounding) == pytest.approx(0, abs=0.05)  # 3 standard errors


def test_the_outcomes_correct_for_gaps_that_depend_on_them():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(4000, 2)) @ [[1, 0.6], [0, 0.8]]
    outcome = causes[:, 1] + 0.7 * rng.normal(size=4000)
    causes[rng.random(4000) < expit(2 * outcome), 1] = np.nan
    asked = [[-1, np.nan], [1, np.nan]]
    assert expected(fitted(causes, [Scale()] * 2, outcome), asked)[:, 1] == pytest.approx([-0.6, 0.6], abs=0.1)
    assert expected(fitted(causes, [Scale()] * 2), asked)[1, 1] < 0.3


def test_survey_weights_count():
    rng = np.random.default_rng(0)
    x, sign = rng.normal(size=3000), rng.choice([-1, 1], 3000)
    causes = np.c_[x, rng.random(3000) < 0.5 + 0.4 * sign * np.sign(x)]
    imputer = fitted(causes, [Scale(), Scale(0, 1, 1)], weights=np.where(sign > 0, 900.0, 100.0))
    assert expected(imputer, [[-1, np.nan], [1, np.nan]])[:, 1] == pytest.approx([0.18, 0.82], abs=0.06)


def test_imputations_keep_the_answers_and_stay_on_each_scale(mixed):
    asked = np.r_[mixed_causes(100, 0.15, seed=1), np.full((1, 12), np.nan)]
    values, log_weights = mixed[1].impute(asked, 16)
    assert np.isfinite(log_weights).all()
    assert np.exp(log_weights).sum(1) == pytest.approx(1)
    assert ((values == asked[:, None]) | np.isnan(asked[:, None])).all()
    assert (log_weights[~np.isnan(asked).any(1)] == np.log(1 / 16)).all()
    for column, scale in zip(values.T, MIXED_SCALES, strict=True):
        assert scale.low <= column.min() < column.max() <= scale.high
        assert not scale.step or (column % scale.step == 0).all()
    assert 0.3 < (values[-1, :, 5] == 0).mean() < 0.7


def test_someone_who_answered_nothing_is_like_the_sample(mixed):
    causes, imputer = mixed
    values = imputer.impute(np.full((1, 12), np.nan), 256).values[0]
    assert (np.abs(values.mean(0) - np.nanmean(causes, 0)) < 0.2 * np.nanstd(causes, 0)).all()
    assert np.corrcoef(values[:, 0], values[:, 4])[0, 1] == pytest.approx(0.5, abs=0.15)


def test_a_persons_imputations_do_not_depend_on_the_other_rows(mixed):
    asked = mixed_causes(60, 0.15, seed=1)
    together = mixed[1].impute(np.asfortranarray(asked), 16)
    for person in range(len(asked)):
        for alone, among in zip(mixed[1].impute(asked[[person]], 16), together, strict=True):
            assert (alone[0] == among[person]).all()


def test_codes_units_and_the_order_of_the_rows_do_not_matter(mixed):
    def recoded(causes):
        changed = causes.copy()
        changed[..., 0], changed[..., 2], changed[..., 3] = (
            70 * causes[..., 0] + 5,
            causes[..., 2] * 3 % 4,
            1 - causes[..., 3],
        )
        return changed

    causes, imputer = mixed
    before, after = imputer.impute(causes, 8), fitted(recoded(causes)[::-1], MIXED_SCALES).impute(recoded(causes), 8)
    np.testing.assert_allclose(after.values, recoded(before.values), atol=1e-8)
    np.testing.assert_allclose(after.log_weights, before.log_weights, atol=1e-6)


def test_arrays_are_finite_and_short_and_give_the_same_model(mixed):
    causes, imputer = mixed
    support = fit_support(causes, imputer)
    for array in (imputer.to_arrays() | support.to_arrays()).values():
        assert np.isfinite(array).all()
        assert max(array.shape, default=0) < len(causes) / 4
    values, log_weights = imputer.impute(causes, 8)
    again = Imputer.from_arrays(imputer.to_arrays()).impute(causes, 8)
    assert (again.values == values).all()
    assert (again.log_weights == log_weights).all()
    reopened = Support.from_arrays(support.to_arrays())
    assert reopened.limit == support.limit
    assert (reopened.distance(values[:, 0]) == support.distance(values[:, 0])).all()


def test_no_bin_stands_for_fewer_than_five_people():
    rng = np.random.default_rng(0)
    causes = np.c_[rng.lognormal(10, 1, 200), rng.integers(0, 3, (200, 2))]
    causes[0, 1:], causes[1, 0] = 3, 9_876_543.21
    imputer = fitted(causes, [Scale(0), Scale(0, 3, 1), Scale(0, 3, 1, nominal=True)])
    arrays = imputer.to_arrays()
    assert arrays["bin_shares"][arrays["bin_shares"] > 0].min() >= 5 / 200
    assert not np.isin(arrays["bin_values"][0], causes[:, 0]).any()
    assert arrays["bin_values"][1:].max() == 2
    assert np.isfinite(expected(imputer, [[np.nan, 3, 3]])).all()


@pytest.mark.parametrize("kind", ["alone", "constant", "copied", "hardly answered", "250 levels"])
def test_awkward_causes_are_imputed(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500)
    second, scale = {
        "alone": ([], []),
        "constant": ([np.ones(1500)], [Scale(0, 4, 1)]),
        "copied": ([x], [Scale()]),
        "hardly answered": ([np.where(np.arange(1500) < 3, x, np.nan)], [Scale()]),
        "250 levels": ([np.arange(1500) % 250], [Scale(0, 249, 1, nominal=True)]),
    }[kind]
    causes = np.array([x, *second]).T
    causes[rng.random(causes.shape) < 0.1] = np.nan
    means = expected(fitted(causes, [Scale(), *scale]), causes)
    assert np.isfinite(means).all()
    error = (means[:, 0] - x)[np.isnan(causes[:, 0])]
    assert error.std() < (0.5 if kind == "copied" else 1.2)


def test_the_support_holds_the_fitted_people_but_not_a_contradiction():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(3000, 1)) + 0.3 * rng.normal(size=(3000, 3))
    support = fit_support(causes, fitted(causes, [Scale()] * 3))
    assert support.limit == pytest.approx(16.3, abs=3)  # that quantile of χ² with 3 degrees of freedom
    assert (support.distance(causes) > support.limit).mean() <= 0.001
    assert (support.distance(np.array([[2, 2, 2], [1, -1, 1]])) > support.limit).tolist() == [False, True]


def test_the_logit_models_score_and_information_are_its_derivatives():
    rng = np.random.default_rng(0)
    data = np.eye(4)[rng.integers(0, 4, 50)].T, rng.gamma(2, size=50), rng.normal(size=4), rng.normal(size=(3, 4))
    terms, start = (np.array([2, 0, 2, 1]), rng.normal(size=(4, 50))), rng.normal(size=8) / 2
    model = Multinomial(*data, *terms, start)
    for k, step in enumerate(np.eye(8) * 1e-5):
        above, below = Multinomial(*data, *terms, start + step), Multinomial(*data, *terms, start - step)
        assert (above.objective - below.objective) / 2e-5 == pytest.approx(model.score[k], abs=1e-5)
        assert (below.score - above.score) / 2e-5 == pytest.approx(model.information[k], abs=1e-5)


def test_a_copula_of_format_1_keeps_its_conditional_distributions(root):
    with zipfile.ZipFile(root / "tests" / "fitting" / "format-1" / "nominal.iconet") as archive:
        names = ("values", "cuts", "precision", "far")
        values, cuts, precision, far = (np.load(io.BytesIO(archive.read(f"causes/{name}.npy"))) for name in names)
    imputation, support = migrate_copula(values, cuts, precision, far)
    assert all(np.isfinite(array).all() for array in (imputation | support).values())
    assert Support.from_arrays(support).limit == far
    imputer = Imputer.from_arrays(imputation)
    # The first cause, given that the second is at its lowest and the others are average, by format 1's formula.
    first, second = imputer.bins[:2]
    reliability = first.shares @ first.trait_means**2
    mean = -precision[0, 1] / precision[0, 0] * second.scores[0] / reliability**0.5
    spread = (1 - (1 - 1 / precision[0, 0]) / reliability) ** 0.5
    scores = np.eye(len(values))[1] * second.scores[0]
    found = imputer.probabilities(0, scores, scores)
    probit = np.diff(ndtr((cuts[0, : len(found) + 1] - mean) / spread))
    assert found / found.sum() == pytest.approx(probit, abs=0.005)
    assert np.abs(probit - first.shares).max() > 0.05
