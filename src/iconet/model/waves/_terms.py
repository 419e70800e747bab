"""The functions of the causes and of time that the outcomes are regressed on."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Bools, Floats, Ints
from iconet._splines import Splines
from iconet.model._points import lattice
from iconet.model.waves._kalman import Normal


class Features(NamedTuple):
    """Sums of each column's splines, with a mean of 0 and an SD of about 1."""

    splines: Splines
    mixing: Floats  # [spline, feature]
    column: Ints  # [feature]
    is_line: Bools  # [feature]: or a level of a nominal cause. The others are curves.
    ends: Floats  # [low, high and step; column], of its scale. One with steps has a low end.

    def of(self, columns: Floats) -> Floats:
        """[row, feature] from [row, column]. A gap stays one."""
        splines = self.splines.mean(np.nan_to_num(columns)[:, None], np.ones((len(columns), 1)))
        return np.where(np.isnan(columns)[:, self.column], np.nan, splines @ self.mixing)

    def drawn(self, columns: Floats, features: Normal, count: int) -> Floats:
        """[row, draw, column], with each gap drawn from the distribution of its lines, on its scale."""
        values, uniform = np.repeat(columns[:, None], count, 1), lattice(count, columns.shape[1])
        for j in np.flatnonzero(np.isnan(columns).any(0)):
            gaps, own, lines = np.isnan(columns[:, j]), self.splines.cause == j, (self.column == j) & self.is_line
            knots, at_knots = self.splines.knots[own], self.mixing[np.ix_(own, lines)]
            # Features are linear in the splines, whose means are the chances of a nominal cause's levels.
            to_splines = np.linalg.pinv(np.c_[at_knots, np.ones(len(knots))])
            splines = np.c_[features.mean[np.ix_(gaps, lines)], np.ones(gaps.sum())] @ to_splines
            if self.splines.nominal[j]:
                below = splines.clip(0).cumsum(1)[:, None]
                values[gaps, :, j] = knots[(below[..., :-1] < uniform[:, [j]] * below[..., -1:]).sum(-1)]
            else:
                spread = np.sqrt(features.variance[np.ix_(gaps, lines)] @ (to_splines[:-1] @ knots) ** 2)
                drawn = (splines @ knots)[:, None] + spread[:, None] * ndtri(uniform[:, j])
                low, high, step = self.ends[:, j]
                drawn = low + ((drawn - low) / step).round() * step if step else drawn.astype(np.float32)
                values[gaps, :, j] = drawn.clip(low, high)
        return values


class Terms(NamedTuple):
    """A row's terms are the features of its causes. Those of a trial's arm are 0 until it starts, and then come again
    times each feature of time, so that its effect may grow or fade.
    """

    causes: Features
    time: Features
    followed: Bools  # [cause]: whether it changes within people, and so is compared within them
    starts: Floats  # [cause]: the time from which an arm acts, and −inf for any other cause
    has_baseline: Bools  # [cause]: an arm whose groups may differ in their level before it starts

    def trend(self, time: Floats) -> Floats:
        """[row, feature]. It stays level outside the times that were fitted."""
        return self.time.of(time.clip(*self.time.splines.knots[[0, -1]])[:, None])

    def background(self, features: Floats, time: Floats) -> Floats:
        """[row, column]: the trend, a step for everyone where an arm starts, and the arms' `baselines`."""
        return np.c_[self.trend(time), time[:, None] >= self.steps, features[:, self.baselines]]

    def of(self, features: Floats, time: Floats) -> Floats:
        """[row, term]."""
        acting = features * (time[:, None] >= self.starts[self.causes.column])
        if not len(self._of_arms):
            return acting
        return np.c_[acting, (acting[:, self._of_arms, None] * self.trend(time)[:, None]).reshape(len(time), -1)]

    @property
    def feature(self) -> Ints:
        """[term]: the feature of the causes that it is made of."""
        return np.r_[np.arange(len(self.causes.column)), self._of_arms.repeat(len(self.time.column))]

    @property
    def cause(self) -> Ints:
        """[term]."""
        return self.causes.column[self.feature]

    @property
    def tied(self) -> Ints:
        """The features of followed causes, which are also their terms."""
        return np.flatnonzero(self.followed[self.causes.column])

    @property
    def tied_lines(self) -> Ints:
        return self.tied[self.causes.is_line[self.tied]]

    @property
    def steps(self) -> Floats:
        return np.unique(self.starts[np.isfinite(self.starts)])

    @property
    def baselines(self) -> Ints:
        """The features of the arms that have one."""
        return np.flatnonzero(self.has_baseline[self.causes.column])

    @property
    def _of_arms(self) -> Ints:
        return np.flatnonzero(np.isfinite(self.starts)[self.causes.column] & self.causes.is_line)
