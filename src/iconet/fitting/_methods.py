"""The methods that a user can name: how each is fitted, and how it is read from a file."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from iconet._recipe import Recipe
from iconet._work import Progress
from iconet.model import Estimator, FactorModel, Imputer, Sample
from iconet.model.waves import WavesModel
from iconet.paper import PaperEstimator


class Method(NamedTuple):
    fit: Callable[[Sample, Imputer, Recipe, int, Progress], Estimator]  # Only this may import JAX.
    from_arrays: Callable[[Mapping[str, np.ndarray]], Estimator]
    #: Whether it takes a recipe, fits complete rows only, and models a score whole where a cause is one of its items.
    as_published: bool

    def read(self, arrays: Mapping[str, np.ndarray]) -> Estimator:
        """With `time`, the default method fits a model of waves, whose arrays tell it apart."""
        return WavesModel.from_arrays(arrays) if "usual_gap" in arrays else self.from_arrays(arrays)


def _fit_default(sample: Sample, imputer: Imputer, recipe: Recipe, seed: int, progress: Progress) -> Estimator:
    from iconet.fitting.factor import fit_factor_model

    return fit_factor_model(sample, imputer, seed, progress)


def _fit_paper(sample: Sample, imputer: Imputer, recipe: Recipe, seed: int, progress: Progress) -> Estimator:
    from iconet.paper.fitting import fit_paper

    return fit_paper(sample, recipe, seed, progress)


#: It also fits the causes downstream, under either method.
DEFAULT = Method(_fit_default, FactorModel.from_arrays, as_published=False)
METHODS = {
    "factor": DEFAULT,
    "paper": Method(_fit_paper, PaperEstimator.from_arrays, as_published=True),
}
