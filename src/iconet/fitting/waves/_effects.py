"""The effects that a fitted model reports, with draws whose spread counts people or clusters, and not rows."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import polar

from iconet._arrays import Floats
from iconet.fitting._optimiser import covariance_root
from iconet.fitting.waves._likelihood import Local
from iconet.fitting.waves._prior import Prior
from iconet.model._factor_model import SCENARIOS
from iconet.model.waves._system import Rows
from iconet.model.waves._terms import Terms
from iconet.model.waves._waves_model import Effects


class Comparisons(NamedTuple):
    personal: Effects
    within: Effects
    between: Effects


def comparisons(
    terms: Terms, rows: Rows, prior: Prior, coefficients: Floats, local: Local, rng: np.random.Generator
) -> Comparisons:
    """Averages take one Newton step from the posterior mode, to where a prior SD of 1 would have left it."""
    flat = np.tile(prior.columns.share, len(coefficients))
    shrunk, unshrunk = (
        covariance_root(variance, local.information) for variance in (prior.variance[prior.coefficients], flat)
    )
    step = unshrunk.T @ (unshrunk @ (local.score - coefficients.ravel() / flat))
    debiased, own = coefficients + step.reshape(coefficients.shape), np.eye(coefficients.shape[1], len(terms.feature))
    return Comparisons(
        _effects(coefficients, own, shrunk, local, rng),
        _effects(debiased, own, unshrunk, local, rng),
        _effects(debiased, _between(terms, rows), unshrunk, local, rng),
    )


def _between(terms: Terms, rows: Rows) -> Floats:
    """[column, term]: how the columns differ, on average, between people whose average of one feature differs by 1."""
    count, tied, lines = len(terms.feature), terms.tied, terms.tied_lines
    usual = rows.columns[: len(rows.steps.people), count : count + len(tied)]
    average = rows.steps.totals(rows.features.mean[:, tied]) / np.bincount(rows.steps.person)[:, None]
    reliability = np.zeros(count)
    reliability[tied] = (usual * average).sum(0) / (average**2).sum(0)
    parts = np.vstack([np.diag(1 - reliability), np.diag(reliability)[tied], np.diag(1 - reliability)[lines]])
    return np.pad(parts, ((0, rows.columns.shape[1] - len(parts)), (0, 0)))


def _effects(coefficients: Floats, contrasts: Floats, root: Floats, local: Local, rng: np.random.Generator) -> Effects:
    """The posterior covariance of these contrasts, or the sandwich in each direction in which that is wider."""
    root_of_all = (root.reshape(-1, *coefficients.shape) @ contrasts).reshape(len(root), -1)
    influence, own = root.T @ root_of_all, np.linalg.qr(root_of_all, "r")
    errors, inverse = local.errors @ influence, np.linalg.inv(own)
    sizes, axes = np.linalg.eigh(
        inverse.T @ (errors.T @ errors - influence.T @ local.information @ influence) @ inverse
    )
    # Draws that are as nearly uncorrelated as so few can be.
    normal = rng.normal(size=(SCENARIOS, len(own)))
    normal = polar(normal - normal.mean(0))[0]
    deviations = (normal - normal.mean(0)) / normal.std(0) @ (axes * np.sqrt(1 + sizes.clip(0))).T @ own
    return Effects(coefficients @ contrasts, deviations.reshape(SCENARIOS, len(coefficients), -1))
