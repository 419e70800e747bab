"""A variable's level, drift and noise from its variogram (Diggle and others, 2002, chapter 5), and the causes' courses.

Half the mean square of a person's change over a time Δ is noise + drift × (1 − exp(−rate × Δ)).
"""

import numpy as np
from scipy.optimize import nnls

from iconet._arrays import Bools, Floats
from iconet._panel import Panel
from iconet.model.waves._courses import Course, Courses
from iconet.model.waves._steps import Steps

RATES = np.array([0.3, 1.0, 0.1, 0.03])  # For each usual gap. Where the data cannot tell, the first is taken.
LEAST_SHARE = 1e-3  # Of a variable's variance, for its level and for its noise.
RIDGE = 20  # In pairs of answers: shrinks the covariance of two features that are seldom given together.


def usual_gap(steps: Steps) -> float:
    """To three digits, so that it is nobody's own."""
    return float(f"{np.median(steps.elapsed[len(steps.people) :]):.3g}")


def fit_course(panel: Panel, values: Floats, gap: float) -> Course:
    """`values` is [row, variable], with a mean of 0."""
    order = np.lexsort((panel.time, panel.person))
    parts = [_one_course(panel.take(order), own, gap) for own in values[order].T]
    return Course(*np.reshape(parts, (-1, 4)).T)


def _one_course(panel: Panel, values: Floats, gap: float) -> tuple[float, float, float, float]:
    given = ~np.isnan(values)
    person, time, values = panel.person[given], panel.time[given], values[given]
    total, lags = np.mean(values**2), 2 ** np.arange(8)
    earlier = [np.flatnonzero(person[lag:] == person[: max(len(person) - lag, 0)]) for lag in lags]
    first, second = (
        np.concatenate(earlier),
        np.concatenate([rows + lag for rows, lag in zip(earlier, lags, strict=True)]),
    )
    if not len(first):
        return total / 2, 0, total / 2, RATES[0] / gap
    halves, elapsed = (values[second] - values[first]) ** 2 / 2, (time[second] - time[first]) / gap
    fits = [nnls(np.c_[np.ones(len(halves)), -np.expm1(-rate * elapsed)], halves) for rate in RATES]
    best = int(np.argmin(np.round([misfit for _, misfit in fits], 6)))
    noise, drift = fits[best][0]
    drift = min(drift, max(total - noise, 0))
    return max(total - noise - drift, LEAST_SHARE * total), drift, max(noise, LEAST_SHARE * total), RATES[best] / gap


def fit_courses(panel: Panel, features: Floats, changes: Bools, gap: float) -> Courses:
    """`features` is [row, feature], and `changes` says which of them do so within people."""
    steps, course = Steps.of(panel), fit_course(panel, features, gap)
    features = features[steps.rows]
    (mean, variance), level = course.expected(steps, features)
    within = covariance(np.where(changes, (features - mean) / np.sqrt(variance), np.nan))
    between = covariance(np.where(steps.totals(1.0 - np.isnan(features)) > 0, level, np.nan))
    return Courses(course, within, between)


def covariance(values: Floats) -> Floats:
    """From the rows that have both of each pair, about a mean of 0, and made positive definite."""
    given, known = 1.0 - np.isnan(values), np.nan_to_num(values)
    spread = np.sqrt((known**2).sum(0) / given.sum(0).clip(1)).clip(1e-6)
    correlation = (known / spread).T @ (known / spread) / (given.T @ given + RIDGE)
    np.fill_diagonal(correlation, 1)
    sizes, axes = np.linalg.eigh(correlation)
    return (axes * sizes.clip(0.05)) @ axes.T * np.outer(spread, spread)
