"""Draws from the model-averaged posterior.

By the law of total variance, a draw has two parts. One is normal, for the coefficients given how far each is shrunk.
The other is for the shrinkage itself: a term that may be 0 or may be large is 0 in some draws and large in others, and
the other terms make up for it as their covariance says.
"""

import numpy as np

from iconet._arrays import Floats
from iconet.fitting._optimiser import covariance_root
from iconet.fitting.factor._information import Quadratic
from iconet.fitting.factor._shrinkage import Averaged


def draw_deviations(
    averaged: Averaged, variance: Floats, local: Quadratic, count: int, rng: np.random.Generator
) -> Floats:
    """From the posterior mean, [draw, term]. `variance` is that of the normal priors that stand in."""
    local = local.only(variance[local.listed] > 0)
    listed, root = local.listed, covariance_root(variance[local.listed], local.information)

    # The sandwich, in each direction in which it is wider than the model's own covariance.
    sizes, axes = np.linalg.eigh(root @ (local.meat - local.information) @ root.T)
    normal = rng.normal(size=(count, len(listed)))
    within = (normal - normal.mean(0)) / normal.std(0) @ (axes * np.sqrt(1 + sizes.clip(0))) @ axes.T @ root

    # Each term's size under the prior is drawn from its posterior, in a Latin hypercube.
    chances, kept = averaged.marginals.chances, averaged.marginals.kept
    uniform = (rng.permuted(np.tile(np.arange(count), (len(kept), 1)), axis=1).T + rng.random(len(kept))) / count
    size = sum(below < uniform for below in chances.cumsum(1).T[:-1])
    drawn, mean = kept[np.arange(len(kept)), size], (chances * kept).sum(1).clip(1e-300)

    # A term that keeps the share k of its estimate has k times that as its mean, and a variance in proportion to k.
    deviations, jumps, at = np.zeros((count, len(variance))), np.zeros((count, len(variance))), averaged.members
    deviations[:, listed] = within
    jumps[:, at] = (drawn - mean) * averaged.estimate[at] + (np.sqrt(drawn / mean) - 1) * deviations[:, at]
    covariance = root.T @ root
    deviations[:, listed] += (jumps * (averaged.kept > 0))[:, listed] / np.diag(covariance) @ covariance
    return deviations


def posterior_mean(variance: Floats, local: Quadratic) -> Floats:
    """Under normal priors with these variances, [term]."""
    inside, mean = variance[local.listed] > 0, np.zeros(len(variance))
    root = covariance_root(variance[local.listed[inside]], local.only(inside).information)
    mean[local.listed[inside]] = root.T @ (root @ local.score_at_zero[inside])
    return mean
