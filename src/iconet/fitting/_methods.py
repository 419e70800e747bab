"""The methods that a user can name: how each is fitted, and how it is read from a file."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from iconet._recipe import Recipe
from iconet._work import Progress
from iconet.methods import CauseModel
from iconet.model import Estimator, Sample
from iconet.paper import PaperEstimator


class Method(NamedTuple):
    fit: Callable[[Sample, CauseModel, Recipe, int, Progress], Estimator]  # Only this may import JAX.
    from_arrays: Callable[[Mapping[str, np.ndarray]], Estimator]
    #: Whether it takes a recipe, fits complete rows only, and models a score whole where a cause is one of its items.
    as_published: bool
    debiased: bool  # whether its averages get a correction and an interval


def _fit_default(sample: Sample, cause_model: CauseModel, recipe: Recipe, seed: int, progress: Progress) -> Estimator:
    from iconet.methods.factor import FactorMethod

    return FactorMethod.fit(sample, cause_model, seed, progress)


def _read_default(arrays: Mapping[str, np.ndarray]) -> Estimator:
    from iconet.methods.factor import FactorMethod

    return FactorMethod.from_arrays(arrays)


def _fit_paper(sample: Sample, cause_model: CauseModel, recipe: Recipe, seed: int, progress: Progress) -> Estimator:
    from iconet.paper.fitting import fit_paper

    return fit_paper(sample, recipe, seed, progress)


#: It also fits the causes downstream, under either method.
DEFAULT = Method(_fit_default, _read_default, as_published=False, debiased=True)
METHODS = {
    "factor": DEFAULT,
    "paper": Method(_fit_paper, PaperEstimator.from_arrays, as_published=True, debiased=False),
}
