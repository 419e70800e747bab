"""DoWhy's gcm: additive-noise mechanisms, each with the regressor that wins its own cross-validation.

The candidates are those of `AssignmentQuality.GOOD`, with ridge, cubic and support-vector regression added.
`gcm.auto` would round every prediction for whole-number scores, which adds error, so the noise is kept continuous.
"""

from functools import partial

import numpy as np
from dowhy import gcm
from dowhy.gcm.ml import regression
from dowhy.gcm.util.general import set_random_seed

from peers import Answer

CANDIDATES = [
    regression.create_linear_regressor,
    regression.create_ridge_regressor,
    regression.create_polynom_regressor,
    partial(regression.create_polynom_regressor, degree=3),
    regression.create_hist_gradient_boost_regressor,
    regression.create_support_vector_regressor,
]


def fit(x: np.ndarray, y: np.ndarray, seed: int) -> Answer:
    set_random_seed(seed)
    gcm.config.set_default_n_jobs(1)
    mechanisms = []
    for score in y.T:
        best, _ = gcm.auto.find_best_model(CANDIDATES, x, score)
        mechanisms.append(gcm.AdditiveNoiseModel(best()))
        mechanisms[-1].fit(x, score)

    def answer(x: np.ndarray, y: np.ndarray, changed: np.ndarray) -> np.ndarray:
        # The two steps of gcm.counterfactual_samples, which takes no table of changed causes.
        pairs = zip(mechanisms, y.T, strict=True)
        return np.hstack([each.evaluate(changed, each.estimate_noise(score, x)) for each, score in pairs])

    return answer
