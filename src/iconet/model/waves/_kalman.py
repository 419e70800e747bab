"""The Kalman filter and smoother, in time linear in a person's rows (Durbin and Koopman, 2012, chapters 4 and 6.4).

The state s is standard normal, and each coordinate is an Ornstein-Uhlenbeck process with its own `decay`, the
correlation with the row before: 1 for a stable one, and 0 for one that is new in each row. Each of a row's signals
f = design · s is seen through a Gaussian site, exp(shift × f − precision × f² / 2). Nothing is inverted, so a site may
be empty.

The last two axes of an array are the row, or the person, and the lane. Lanes are separate models of the same rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats
from iconet.model.waves._steps import Steps


class Normal(NamedTuple):
    mean: Floats
    variance: Floats


class Sites(NamedTuple):
    """[signal, row, lane]."""

    shift: Floats
    precision: Floats

    def log_mass(self, signal: Normal) -> Floats:
        """The log of each site's mean, where its signal has this distribution."""
        (shift, precision), (mean, variance) = self, signal
        scale = 1 + precision * variance
        return ((shift * (shift * variance + 2 * mean) - precision * mean**2) / scale - np.log(scale)) / 2

    def removed_from(self, signal: Normal) -> Normal:
        """The cavity: the distribution of each signal given all sites but its own."""
        scale = 1 / (1 - self.precision * signal.variance)
        return Normal((signal.mean - self.shift * signal.variance) * scale, signal.variance * scale)


class Dynamics(NamedTuple):
    steps: Steps
    design: Floats  # [signal, state, row, lane]
    decay: Floats  # [state, row, lane]


class _Update(NamedTuple):
    """What one site did to the filter."""

    cross: Floats  # Cov(s, f) before it
    innovation: Floats  # The state's mean moved by this times `cross`,
    weight: Floats  # and its covariance fell by this times the outer square of `cross`.


class _Step(NamedTuple):
    """The state given this row and those before, and Durbin and Koopman's r and N for what the later rows add."""

    mean: Floats
    excess: Floats  # its covariance less the identity, which is what decays
    updates: list[_Update]
    score: Floats
    information: Floats


@dataclass(frozen=True)
class Smoothed:
    """The posterior under all sites."""

    dynamics: Dynamics
    log_mass: Floats  # [person, lane]: of the product of their sites
    signals: Normal  # [signal, row, lane]
    _steps: list[_Step]

    def state_mean(self) -> Floats:
        """[state, row, lane]."""
        return np.concatenate([at.mean + at.score + _times(at.excess, at.score) for at in self._steps], -2)

    def covariance_with(self, design: Floats) -> Floats:
        """Cov(design · s, s), with the shape of a design: [signal, state, row, lane]."""
        found = np.empty(design.shape)
        for (rows, _), at in zip(self.dynamics.steps, self._steps, strict=True):
            filtered = design[..., rows, :] + _times(at.excess, design[..., rows, :])
            later = _times(at.information, filtered)
            found[..., rows, :] = filtered - later - _times(at.excess, later)
        return found

    def decay_slopes(self) -> Floats:
        """∂ log_mass / ∂ log decay, [state, row, lane]."""
        found = np.zeros(self.dynamics.decay.shape)
        for (rows, count), before in zip(list(self.dynamics.steps)[1:], self._steps, strict=False):
            mean, excess, score, information = (
                part[..., :count, :] for part in (before.mean, before.excess, before.score, before.information)
            )
            found[:, rows] = score * (mean + _times(excess, score)) - np.einsum("ijpl,ijpl->ipl", information, excess)
        return found

    def whitened(self, columns: Floats) -> Iterator[Floats]:
        """For regressors [row, column] that each signal has its own coefficients of, X̃ with X̃ᵀX̃ = XᵀΣ⁻¹X.

        Σ is the covariance of the sites as observations. It comes in parts, each [signal × column, person, lane].
        """
        steps, design, decay = self.dynamics
        signals, states, _, lanes = design.shape
        mean = np.zeros((signals, columns.shape[1], states, len(steps.people), lanes))
        for (rows, count), at in zip(steps, self._steps, strict=True):
            mean = mean[..., :count, :] * decay[:, rows]
            for k, (cross, _, weight) in enumerate(at.updates):
                error = -_dot(design[k, :, rows], mean)
                error[k] += columns[rows].T[..., None]
                mean += (weight * cross) * error[:, :, None]
                yield (np.sqrt(weight) * error).reshape(-1, count, lanes)


def smooth(dynamics: Dynamics, sites: Sites) -> Smoothed:
    before, filtered = _filter(dynamics, sites)
    steps, design, decay = dynamics
    after = Normal(np.empty(sites.shift.shape), np.empty(sites.shift.shape))
    score, information = np.zeros_like(filtered[-1].mean), np.zeros_like(filtered[-1].excess)
    for (rows, _), at in zip(reversed(list(steps)), reversed(filtered), strict=True):
        at.score[..., : score.shape[-2], :], at.information[..., : score.shape[-2], :] = score, information
        score, information = at.score, at.information
        for k, (cross, innovation, weight) in reversed(list(enumerate(at.updates))):
            variance, mapped = before.variance[k, rows], _times(information, cross)
            kept, later_score, later_information = 1 - weight * variance, _dot(cross, score), _dot(cross, mapped)
            after.mean[k, rows] = before.mean[k, rows] + innovation * variance + kept * later_score
            after.variance[k, rows] = kept * (variance - kept * later_information)

            own = design[k, :, rows]
            score = score + (innovation - weight * later_score) * own
            half = _outer(own, weight * ((1 + weight * later_information) / 2 * own - mapped))
            information = information + half
            information += half.swapaxes(0, 1)
        score = score * decay[:, rows]
        information *= _outer(decay[:, rows], decay[:, rows])
    return Smoothed(dynamics, steps.totals(sites.log_mass(before).sum(0)), after, filtered)


def _filter(dynamics: Dynamics, sites: Sites) -> tuple[Normal, list[_Step]]:
    """Each signal given the sites before it, and the steps with nothing yet from later rows."""
    steps, design, decay = dynamics
    before, filtered = Normal(np.empty(sites.shift.shape), np.empty(sites.shift.shape)), []
    mean = np.zeros((len(decay), len(steps.people), design.shape[-1]))
    excess = _outer(mean, mean)
    for rows, count in steps:
        mean, excess = mean[..., :count, :] * decay[:, rows], excess[..., :count, :] * decay[:, rows]
        excess *= decay[:, None, rows]
        updates = []
        for k, (own, shift, precision) in enumerate(zip(*(a[..., rows, :] for a in (design, *sites)), strict=True)):
            cross = own + _times(excess, own)
            before.mean[k, rows] = expected = _dot(own, mean)
            before.variance[k, rows] = variance = _dot(own, cross)
            scale = 1 / (1 + precision * variance)
            updates.append(update := _Update(cross, (shift - precision * expected) * scale, precision * scale))
            mean += update.innovation * cross
            excess -= _outer(update.weight * cross, cross)
        filtered.append(_Step(mean, excess, updates, np.zeros_like(mean), np.zeros_like(excess)))
    return before, filtered


def _dot(vector: Floats, vectors: Floats) -> Floats:
    return np.einsum("ipl,...ipl->...pl", vector, vectors)


def _times(matrix: Floats, vectors: Floats) -> Floats:
    return np.einsum("ijpl,...jpl->...ipl", matrix, vectors)


def _outer(first: Floats, second: Floats) -> Floats:
    return first[:, None] * second
