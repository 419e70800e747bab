"""From the posterior of a person's state to scenarios of their gain and of one row's latent scores."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri, softmax

from iconet._arrays import Floats, Ints
from iconet.model._normal import FAR, log_mass, quantile_within
from iconet.model._points import lattice
from iconet.model.waves._propagation import propagate
from iconet.model.waves._system import NODES, Parameters, Parts, Rows, State, Structure

TOLERANCE = 0.005  # Of expectation propagation, in posterior SDs.


class Factor(NamedTuple):
    """The weighted sum of a person's stable levels, less `mean`, which is standard normal across people."""

    weights: Floats  # [outcome]
    mean: float


class Draws(NamedTuple):
    latent: Floats  # [row, outcome, scenario]
    gain: Floats  # [row, scenario]
    factor: Floats  # [row, 1, scenario]
    log_evidence: Floats  # [row]


class RowPosterior(NamedTuple):
    """The gain and then each latent score less its own noise, given all of the person's rows.

    Arrays are [row, node, 1 + outcome]. The gain counts as a score that is missing and has no noise.
    """

    log_weights: Floats  # [row, node]
    mean: Floats
    covariance: Floats  # with the last axis twice
    shift: Floats  # of the row's own sites
    precision: Floats
    log_scale: Floats  # [row, node]: of the constant by which those sites stand for the row's likelihood
    low: Floats  # The latent score lies between these.
    high: Floats
    noise: Floats  # its variance, were the row's causes known
    factor_mean: Floats  # [row, node]
    factor_sd: Floats

    @classmethod
    def of(cls, structure: Structure, rows: Rows, at: Parameters, factor: Factor) -> Self:
        parts, unknown = Parts.of(structure, rows, at), structure.unknown_effects(rows, at.coefficients)
        system = parts.system(structure.family, rows, unknown)
        smoothed, sites, cavity, tilted, _, log_weights = propagate(system, TOLERANCE)

        design, state, person = _with_gain(system.dynamics.design, 0), State.of(len(unknown)), rows.steps.person
        design[0, state.stable] = at.gain[:, None, None]
        offset = np.concatenate([parts.gain[None], parts.offset])
        mean = offset + np.einsum("ksrl,srl->krl", design, state_mean := smoothed.state_mean())
        covariance = np.einsum("ksrl,jsrl->rlkj", smoothed.covariance_with(design), design)
        # The sites are moved from the signals to the latent scale.
        shift: Floats = sites.shift + sites.precision * parts.offset
        moved = sites._replace(shift=shift).log_mass(cavity._replace(mean=cavity.mean + parts.offset))
        arrays = (
            mean,
            _with_gain(shift, 0),
            _with_gain(sites.precision, 0),
            _with_gain(system.low + parts.offset, -FAR),
            _with_gain(system.high + parts.offset, FAR),
            _with_gain(system.noise - unknown[..., None], 0),
        )
        mean, shift, precision, low, high, noise = (np.moveaxis(array, 0, -1) for array in arrays)
        log_scale = (tilted.log_mass - moved).sum(0)

        of_factor = np.zeros(design[:1].shape)
        of_factor[0, state.levels] = (factor.weights @ at.level)[:, None, None]
        factor_mean = (structure.tied_levels(rows, at.coefficients) @ factor.weights - factor.mean)[person, None]
        factor_mean = factor_mean + factor.weights @ at.level_by_size * NODES + (of_factor[0] * state_mean).sum(0)
        factor_sd = np.sqrt((smoothed.covariance_with(of_factor) * of_factor).sum((0, 1)).clip(0))
        return cls(
            log_weights[person], mean, covariance, shift, precision, log_scale, low, high, noise, factor_mean, factor_sd
        )

    def take(self, rows: Ints) -> "RowPosterior":
        return RowPosterior._make(part[rows] for part in self)

    def without_own_scores(self) -> "RowPosterior":
        """Given the row's causes, and the person's other rows. The factor stays as it is."""
        removal = np.eye(self.mean.shape[-1]) - self.covariance * self.precision[..., None, :]
        covariance, pull = np.linalg.solve(removal, self.covariance), self.precision * self.mean - self.shift
        move = (covariance * pull[..., None, :]).sum(-1)
        # The log of the posterior mean of 1 / the sites.
        exponent = (move * pull + self.mean * (pull - self.shift)).sum(-1) - np.linalg.slogdet(removal).logabsdet
        joint, zero = self.log_weights + exponent / 2 - self.log_scale, np.zeros(move.shape)
        joint -= logsumexp(joint, 1, keepdims=True)
        return RowPosterior(
            joint, self.mean + move, covariance, zero, zero, 0 * joint, zero - FAR, zero + FAR, *self[-3:]
        )

    def draws(self, count: int, scaled: Floats, plain: Floats) -> Draws:
        """Imputed causes move the latent scores by gain × `scaled` + `plain`, each [row, outcome].

        Each latent score is its cavity plus noise, truncated to its interval. A Gaussian copula joins them and the
        gain, with the correlations that they have under the sites.
        """
        variance = np.linalg.diagonal(self.covariance)
        scale = 1 / (1 - self.precision * variance)
        centre, spread = (self.mean - self.shift * variance) * scale, np.sqrt(variance * scale + self.noise)
        # Given its signal and its site, a latent score has this slope in the signal, and this share of its noise.
        slope = (1 - self.precision * self.noise).clip(1e-9)
        sds = np.sqrt(variance + self.noise / slope)
        correlation = self.covariance / (sds[..., None] * sds[..., None, :])
        root = np.linalg.cholesky(np.where(np.eye(sds.shape[-1], dtype=bool), 1, correlation))

        uniform = lattice(count, 1 + sds.shape[-1])  # The gain, then the outcomes, then the node.
        node = (softmax(self.log_weights, 1).cumsum(1)[:, None, :-1] < uniform[:, -1:]).sum(-1)
        chosen = np.arange(len(node))[:, None], node
        normal = np.einsum("rsij,sj->rsi", root[chosen], ndtri(uniform[:, :-1]))
        gain = centre[chosen][..., :1] + spread[chosen][..., :1] * normal[..., :1]

        centre, spread, low, high = (part[..., 1:] for part in (centre, spread, self.low, self.high))
        at = centre[chosen] + gain * scaled[:, None] + plain[:, None]
        start, end = ((each[chosen] - at) / spread[chosen] for each in (low, high))
        latent = at + spread[chosen] * quantile_within(start, end, ndtr(normal[..., 1:]))

        # How much likelier the imputed causes make the scores, each judged under its own cavity.
        before, after = (
            log_mass((low - at) / spread, (high - at) / spread).sum(-1)
            for at in (centre, centre + self.mean[..., :1] * scaled[:, None] + plain[:, None])
        )
        factor = self.factor_mean[chosen] + self.factor_sd[chosen] * ndtri(uniform[:, 1])
        log_evidence = logsumexp(self.log_weights + after - before, 1)
        # Rounding hides the last digits, which depend on the number of rows.
        return Draws(latent.swapaxes(1, 2), gain[..., 0].round(6), factor[:, None].round(6), log_evidence.round(6))


def _with_gain(of_outcomes: Floats, value: float) -> Floats:
    return np.concatenate([np.full((1, *of_outcomes.shape[1:]), value), of_outcomes])
