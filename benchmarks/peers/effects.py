"""Peers that estimate the expected effect of a binary treatment for each person (the CATE), in sample.

Each takes covariates [person, covariate], the treatment (0 or 1) and the outcome, and imports its own library.
`aipw` gives only the mean of that effect.
"""

import numpy as np

SEED = 0
FOLDS, SPLITS, LEAVES = 5, 3, (2, 4, 16)
LEAST_PROPENSITY = 0.01


def ridge(x: np.ndarray, treated: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A ridge regression for each arm, with its penalty chosen by leave-one-out cross-validation."""
    from sklearn.linear_model import RidgeCV
    from sklearn.preprocessing import scale

    x = scale(x)
    arms = [RidgeCV(np.logspace(-3, 5, 33)).fit(x[treated == arm], y[treated == arm]) for arm in (0, 1)]
    return arms[1].predict(x) - arms[0].predict(x)


def causal_forest(x: np.ndarray, treated: np.ndarray, y: np.ndarray) -> np.ndarray:
    """EconML's forest on cross-fitted residuals, tuned by its own `tune`.

    EconML chooses the models of the outcome and of the treatment by cross-validation, between linear and boosted ones.
    """
    from econml.dml import CausalForestDML
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.linear_model import LassoCV, LogisticRegression
    from sklearn.preprocessing import scale

    x = scale(x)
    boosting = {"max_depth": 4, "max_iter": 500, "early_stopping": True, "random_state": SEED}
    forest = CausalForestDML(
        model_y=[LassoCV(), HistGradientBoostingRegressor(**boosting)],
        model_t=[LogisticRegression(max_iter=1000), HistGradientBoostingClassifier(**boosting)],
        discrete_treatment=True,
        cv=5,
        n_estimators=1000,
        n_jobs=1,
        random_state=SEED,
    )
    return forest.tune(y, treated, X=x).fit(y, treated, X=x).effect(x)


def bart(x: np.ndarray, treated: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One BART of the outcome on the covariates and the treatment (Hill 2011), with stochtree's priors."""
    from stochtree import BARTModel

    model = BARTModel()
    model.sample(
        np.column_stack([x, treated]),
        y,
        num_gfr=10,
        num_burnin=100,
        num_mcmc=50,
        general_params={"num_chains": 4, "keep_every": 5, "random_seed": SEED, "num_threads": 1},
    )
    arms = [model.predict(np.column_stack([x, np.full(len(x), arm)]), type="mean", terms="y_hat") for arm in (0, 1)]
    return arms[1] - arms[0]


def aipw(x: np.ndarray, treated: np.ndarray, y: np.ndarray) -> float:
    """Augmented inverse probability weighting with cross-fitted gradient boosting, averaged over several splits.

    Each arm's mean is the mean of m(x) plus the mean of its own people's y − m(x), weighted by 1 / P(arm | x).
    """
    estimates = []
    for split in range(SPLITS):
        expected, propensity = _nuisances(x, treated, y, SEED + split)
        propensity = propensity.clip(LEAST_PROPENSITY, 1 - LEAST_PROPENSITY)
        weights = (1 - treated) / (1 - propensity), treated / propensity
        means = [m.mean() + np.average(y - m, weights=w) for m, w in zip(expected, weights, strict=True)]
        estimates.append(means[1] - means[0])
    return float(np.mean(estimates))


def _nuisances(x: np.ndarray, treated: np.ndarray, y: np.ndarray, seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Out of fold: the expected outcome in each arm, and the propensity.

    Each stacks trees of several sizes by non-negative least squares, as a super learner does. The outcome's candidates
    are fitted both to the one arm and to everyone.
    """
    from scipy.optimize import nnls
    from sklearn.model_selection import StratifiedKFold

    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(x, treated))

    def boosted(features: np.ndarray, target: np.ndarray, among: np.ndarray, objective: str) -> list[list]:
        """For each size of tree, a model for each fold. The number of trees has the least cross-validated loss."""
        import lightgbm

        settings = {"objective": objective, "learning_rate": 0.1, "min_data_in_leaf": 5, "feature_fraction": 0.5}
        settings |= {"seed": seed, "num_threads": 1, "verbose": -1}
        return [
            lightgbm.cv(
                settings | {"num_leaves": leaves},
                lightgbm.Dataset(features, target),
                num_boost_round=1500,
                folds=[(train[among[train]], test[among[test]]) for train, test in folds],
                callbacks=[lightgbm.early_stopping(30, verbose=False)],
                return_cvbooster=True,
            )["cvbooster"].boosters
            for leaves in LEAVES
        ]

    def stacked(candidates: list[list], features: np.ndarray, target: np.ndarray, among: np.ndarray) -> np.ndarray:
        predictions = np.empty((len(x), len(candidates)))
        for k, models in enumerate(candidates):
            for model, (_, test) in zip(models, folds, strict=True):
                predictions[test, k] = model.predict(features[test])
        shares = nnls(predictions[among], target[among])[0]
        return predictions @ shares / shares.sum()

    everyone, with_arm = np.ones(len(x), bool), np.column_stack([x, treated])
    pooled, expected = boosted(with_arm, y, everyone, "l2"), []
    for arm in (0, 1):
        candidates = pooled + boosted(with_arm, y, treated == arm, "l2")
        expected.append(stacked(candidates, np.column_stack([x, np.full(len(x), arm)]), y, treated == arm))
    return expected, stacked(boosted(x, treated, everyone, "binary"), x, treated, everyone)
