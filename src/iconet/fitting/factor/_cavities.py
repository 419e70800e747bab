"""What the data say of each term, with the other terms averaged out under their normal priors."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.fitting._optimiser import covariance_root
from iconet.fitting.factor._information import Quadratic


class Cavities(NamedTuple):
    """A listed term θ has the log likelihood score × θ − precision × θ²/2. Arrays are [term]."""

    precision: Floats
    score: Floats
    mean: Floats  # of its posterior
    covariance: Floats  # of the posterior, [listed, listed]

    @classmethod
    def of(cls, variance: Floats, local: Quadratic) -> "Cavities":
        listed, root = local.listed, covariance_root(variance[local.listed], local.information)
        found = cls(np.ones(len(variance)), np.zeros(len(variance)), np.zeros(len(variance)), root.T @ root)
        posterior = np.diag(found.covariance)
        found.mean[listed] = found.covariance @ local.score_at_zero
        found.precision[listed] = (1 / posterior - 1 / variance[listed]).clip(1e-6)
        found.score[listed] = found.mean[listed] / posterior
        return found

    def log_bayes_factor(self, local: Quadratic, variance: Floats, terms: Ints, new: Floats) -> float:
        """For giving these listed terms, all together, the `new` prior variances in place of their present ones."""
        order = np.argsort(local.listed)
        at = order[np.searchsorted(local.listed, terms, sorter=order)]
        old, covariance = np.sqrt(variance[terms]), self.covariance[np.ix_(at, at)]
        # In units of the present prior, the posterior's precision is I + that of the cavity.
        before = np.linalg.inv(covariance / np.outer(old, old))
        ratio, score = np.maximum(new / variance[terms], 1), before @ (self.mean[terms] / old)
        after = before + np.diag(1 / ratio - 1)
        fit = score @ (np.linalg.solve(after, score) - self.mean[terms] / old)
        return float(fit - np.linalg.slogdet(after)[1] + np.linalg.slogdet(before)[1] - np.log(ratio).sum()) / 2

    def inflation(self, local: Quadratic, kurtosis: Floats) -> Floats:
        """The sandwich: how many times as much the people's scores for each term vary as the model expects, or 1.

        It is large where a few outliers carry a term, and that term's log likelihood is divided by it.
        """
        # A term's column of the covariance gives its efficient score: its own, less what the other terms take of it.
        efficient, surplus = self.covariance / np.diag(self.covariance), np.zeros(len(self.score))
        surplus[local.listed] = ((local.meat - local.information) @ efficient * efficient).sum(0)
        # Until a real term is fitted, its own signal adds z² × kurtosis / n to that variance. An outlier adds far more.
        signal = (self.score - self.precision * local.coefficients) ** 2 * kurtosis / local.people
        return np.maximum(1 + (surplus - signal) / self.precision, 1)
