"""The course of the causes within a person: what is usual for them, and what they would have answered in a gap.

Each feature is a stable level plus a drift plus noise, smoothed on its own. A gap then borrows from the other answers
in its row, by regression on how far they lie from their own courses.
"""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats
from iconet.model.waves._kalman import Dynamics, Normal, Sites, smooth
from iconet.model.waves._steps import Steps


class Course(NamedTuple):
    """The variances of a variable's three parts, and the drift's rate of decay for each unit of time."""

    level: Floats
    drift: Floats
    noise: Floats
    rate: Floats

    def expected(self, steps: Steps, values: Floats) -> tuple[Normal, Floats]:
        """Each value given the person's other rows, [row, variable], and their level given all, [person, variable]."""
        shape = values.shape
        design = np.broadcast_to(np.sqrt([self.level, self.drift])[None, :, None], (1, 2, *shape))
        decay = np.stack([np.ones(shape), np.exp(-steps.elapsed[:, None] * self.rate)])
        sites = Sites(np.nan_to_num(values)[None] / self.noise, ~np.isnan(values)[None] / self.noise)
        smoothed = smooth(Dynamics(steps, design, decay), sites)
        mean, variance = sites.removed_from(smoothed.signals)
        level = smoothed.state_mean()[0, : len(steps.people)] * np.sqrt(self.level)
        return Normal(mean[0], variance[0] + self.noise), level


class Completed(NamedTuple):
    features: Normal  # [row, feature]. One that was given has no variance.
    usual: Floats  # [person, feature]: the posterior mean of their level
    average: Floats  # [person, feature]: the mean of what they gave, or else the usual


class Courses(NamedTuple):
    course: Course  # of each feature
    within: Floats  # [feature, feature]: the correlation of their departures from their courses
    between: Floats  # [feature, feature]: the covariance of people's usual values

    def of_change(self, elapsed: float) -> Floats:
        """The covariance of a person's changes in the features over so long."""
        spread = np.sqrt(2 * (self.course.noise - self.course.drift * np.expm1(-self.course.rate * elapsed)))
        return self.within * np.outer(spread, spread)

    def complete(self, steps: Steps, features: Floats) -> Completed:
        """`features` is [row, feature], in the order of the steps."""
        (mean, variance), level = self.course.expected(steps, features)
        gaps = np.isnan(features)
        given = steps.totals(1.0 - gaps)
        usual = _regressed(np.where(given > 0, level, np.nan), self.between).mean
        mean, spread = mean + (usual - level)[steps.person], np.sqrt(variance)
        departure = _regressed((features - mean) / spread, self.within)
        completed = Normal(np.where(gaps, mean + spread * departure.mean, features), variance * departure.variance)
        average = np.divide(steps.totals(np.nan_to_num(features)), given, out=usual.copy(), where=given > 0)
        return Completed(completed, usual, average)


def _regressed(values: Floats, covariance: Floats) -> Normal:
    """Each gap given the rest of its row, [row, variable], for jointly normal variables with a mean of 0."""
    gaps, found = np.isnan(values), Normal(values.copy(), np.zeros(values.shape))
    for rows in _alike(gaps):
        gap, known = gaps[rows[0]], ~gaps[rows[0]]
        slopes = np.linalg.solve(covariance[np.ix_(known, known)], covariance[np.ix_(known, gap)])
        found.mean[np.ix_(rows, gap)] = values[np.ix_(rows, known)] @ slopes
        found.variance[np.ix_(rows, gap)] = np.diag(covariance)[gap] - (slopes * covariance[np.ix_(known, gap)]).sum(0)
    return found


def _alike(gaps: Bools) -> list[np.ndarray]:
    """The rows that have each pattern of gaps."""
    rows = np.flatnonzero(gaps.any(1))
    if not len(rows):
        return []
    rows = rows[np.lexsort(gaps[rows].T)]
    return np.split(rows, 1 + np.flatnonzero(np.diff(gaps[rows], axis=0).any(1)))
