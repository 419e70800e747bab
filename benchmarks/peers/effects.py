"""Peers that estimate the expected effect of a binary treatment for each person (the CATE), in sample.

Each takes covariates [person, covariate], the treatment (0 or 1) and the outcome, and imports its own library.
"""

import numpy as np

SEED = 0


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
