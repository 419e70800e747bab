"""Fractional imputation of missing causes (Kim 2011, Biometrika 98), by chained equations (van Buuren 2007).

Each cause has a multinomial logit model of its bin v, given the other causes x:

    log p(v | x) = α_v + γ_v · index(x) + Σ_k β_k · T_k(v) · F_k(x_a) · G_k(x_b) + constant

The index is the linear regression of the cause's normal score on the others' scores, so the first two parts are close
to a Gaussian copula. The terms add what that misses. T, F and G come from `Bins.basis`; G is 1 except in products.

The outcomes come in twice: in fitting these models, and in the caller's weights, which are in proportion to
exp(log_weight) · p(outcomes | the completed causes).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Bools, Floats, Ints
from iconet.model._bins import CONSTANT, Bins, bins_from_arrays, bins_to_arrays, normal_scores, padded

SWEEPS = 2  # Of the chained equations, after a start from the copula. Tuned on benchmarks/gaps.py's worlds.
_CELLS = 2**21  # Numbers in a working array, which bounds the memory.


class Imputations(NamedTuple):
    """Complete rows whose weights stand for p(gaps | the person's other causes)."""

    values: Floats  # [person, imputation, cause]
    log_weights: Floats  # [person, imputation]: a person's weights sum to 1


class Conditional(NamedTuple):
    """One cause's model."""

    intercepts: Floats  # [bin]: α
    slopes: Floats  # [bin]: γ
    terms: Ints  # [term, 5]: the function T; the cause a and its function F; the cause b and its function G
    coefficients: Floats  # [term]: β


@dataclass(frozen=True)
class Imputer:
    """Nothing here multiplies matrices across people, since BLAS's last digits depend on a row's place in the table."""

    bins: tuple[Bins, ...]
    precision: Floats  # [cause, cause]: the inverse correlation of the causes' normal scores
    conditionals: tuple[Conditional, ...]

    def impute(self, causes: Floats, count: int) -> Imputations:
        """`count` weighted ways to complete each row of `causes`, [person, cause], whose gaps are NaN."""
        values, weights = np.repeat(causes[:, None], count, 1), np.ones((len(causes), count))
        gaps = np.isnan(causes)
        sizes = gaps.sum(1)
        width = max(len(self.bins), *(len(own.values) for own in self.bins))
        for people in _chunks(np.flatnonzero(sizes == 1), width):
            scores = normal_scores(self.bins, causes[people])
            for j in np.flatnonzero(gaps[people].any(0)).tolist():
                lacking = gaps[people, j]
                rows = people[lacking]
                chosen, weights[rows] = _quadrature(self.probabilities(j, causes[rows], scores[lacking]), count)
                values[rows, :, j] = self.bins[j].values[chosen]
        for people in _chunks(np.flatnonzero(sizes > 1), width * count):
            points = _latin_hypercube(count, int(sizes[people].max()))
            values[people] = self.draw(causes[people], np.broadcast_to(points, (len(people), *points.shape)))
        return Imputations(values, np.log(weights / weights.sum(1, keepdims=True)))

    def draw(self, causes: Floats, uniform: Floats) -> Floats:
        """Equally likely complete rows, [person, draw, cause], by Gibbs sampling.

        `uniform` is [person, 1 + SWEEPS, gap, draw], where a person's gaps are counted from the left.
        """
        gaps, known = np.isnan(causes), normal_scores(self.bins, causes)
        traits, rank = self._copula_draws(gaps, known, uniform[:, 0]), gaps.cumsum(1) - 1
        values, scores = (np.repeat(each[:, None], uniform.shape[-1], 1) for each in (causes, known))
        lacking = {j: np.flatnonzero(gaps[:, j]) for j in np.flatnonzero(gaps.any(0)).tolist()}
        for sweep in range(1 + SWEEPS):
            for j, people in lacking.items():
                if sweep == 0:
                    chosen = np.searchsorted(self.bins[j].cuts, traits[people, rank[people, j]])
                else:
                    probabilities = self.probabilities(j, values[people], scores[people])
                    chosen = _quantiles(probabilities, uniform[people, sweep, rank[people, j]])
                values[people, :, j], scores[people, :, j] = self.bins[j].values[chosen], self.bins[j].scores[chosen]
        return values

    def probabilities(self, cause: int, values: Floats, scores: Floats) -> Floats:
        """In proportion to p(bin | the other causes), [bin, ...], from their values and normal scores, [..., cause]."""
        own = self.conditionals[cause]
        index = (scores * self._regressions[cause]).sum(-1)
        logits = np.multiply.outer(own.slopes, index)
        logits += own.intercepts.reshape(-1, *[1] * index.ndim)

        @cache
        def predictor(other: int, function: int) -> Floats | float:
            bins = self.bins[other]
            return 1.0 if function == CONSTANT else bins.evaluate(bins.basis[function], values[..., other])

        multipliers: dict[int, Floats | float] = {}
        for (function, a, f, b, g), coefficient in zip(own.terms.tolist(), own.coefficients, strict=True):
            multipliers[function] = multipliers.get(function, 0.0) + coefficient * predictor(a, f) * predictor(b, g)
        for function, multiplier in multipliers.items():
            logits += np.multiply.outer(self.bins[cause].basis[function], multiplier)
        # The floor keeps every weight's logarithm finite.
        return np.exp(np.maximum(logits - logits.max(0), -50))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return bins_to_arrays(self.bins) | {
            "precision": self.precision,
            "intercepts": padded([own.intercepts for own in self.conditionals]),
            "index_slopes": padded([own.slopes for own in self.conditionals]),
            "terms": padded([own.terms for own in self.conditionals]),
            "term_coefficients": padded([own.coefficients for own in self.conditionals]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        bins, conditionals = bins_from_arrays(arrays), []
        parts = (arrays[name] for name in ("intercepts", "index_slopes", "terms", "term_coefficients"))
        for own, intercepts, slopes, terms, coefficients in zip(bins, *parts, strict=True):
            size, used = len(own.values), coefficients != 0
            conditionals.append(Conditional(intercepts[:size], slopes[:size], terms[used], coefficients[used]))
        return cls(bins, arrays["precision"], tuple(conditionals))

    @cached_property
    def _regressions(self) -> Floats:
        return regressions(self.precision)

    def _copula_draws(self, gaps: Bools, scores: Floats, uniform: Floats) -> Floats:
        """The missing normal scores, drawn given the known ones as if all were jointly normal, [person, gap, draw]."""
        sizes, traits = gaps.sum(1), np.zeros(uniform.shape)
        for size in np.unique(sizes[sizes > 0]):
            for people in _chunks(np.flatnonzero(sizes == size), size * max(len(self.bins), size * uniform.shape[-1])):
                missing = np.nonzero(gaps[people])[1].reshape(-1, size)
                covariance = np.linalg.inv(self.precision[missing[..., None], missing[:, None]])
                mean = -(covariance * (self.precision[missing] * scores[people, None]).sum(-1)[:, None]).sum(-1)
                noise = (np.linalg.cholesky(covariance)[..., None] * ndtri(uniform[people, None, :size])).sum(2)
                traits[people, :size] = mean[..., None] + noise
        return traits


def regressions(precision: Floats) -> Floats:
    """Row j holds the coefficients of cause j's index: −Ω_jk / Ω_jj, and 0 for the cause itself."""
    return np.ascontiguousarray(np.eye(len(precision)) - precision / np.diag(precision)[:, None])


def _quadrature(probabilities: Floats, count: int) -> tuple[Ints, Floats]:
    """Bins and weights, each [person, count], that stand for a distribution over the bins, [bin, person]."""
    size, people = probabilities.shape
    if size <= count:  # Exact: every bin, and those that come twice share their probability.
        chosen = np.arange(count) % size
        return np.tile(chosen, (people, 1)), probabilities[chosen].T / np.bincount(chosen)[chosen]
    # Importance sampling at evenly spaced quantiles of √p. Those of p itself would never reach the tails.
    proposal = np.sqrt(probabilities)
    chosen = _quantiles(proposal[..., None], (np.arange(count) + 0.5) / count)
    return chosen, np.take_along_axis(proposal.T, chosen, 1)  # p / √p


def _quantiles(probabilities: Floats, levels: Floats) -> Ints:
    """The bin in which the cumulative probability, along the first axis, passes each level."""
    cumulative = probabilities.cumsum(0)
    return (cumulative[:-1] < levels * cumulative[-1]).sum(0)


@cache
def _latin_hypercube(count: int, gaps: int) -> Floats:
    """The uniform numbers for `Imputer.draw`, [1 + SWEEPS, gap, draw]. Fewer gaps get the first of the same numbers.

    Each coordinate takes each of `count` strata once, in the one of many scrambled orders whose normal quantiles, and
    their squares, correlate least with the earlier ones. Everyone shares the points, so a chance correlation would
    not average out.
    """
    candidates = (np.sin(np.arange(1024.0 * count) ** 2).reshape(-1, count).argsort(1) + 0.5) / count
    normal = ndtri(candidates)
    moments = np.stack([normal, (normal**2 - (normal**2).mean()) / 2], 1)
    chosen, overlap = [], np.zeros(len(candidates))
    for _ in range(gaps * (1 + SWEEPS)):
        chosen.append(int(np.argmin(overlap.round(6))))
        overlap += ((moments @ moments[chosen[-1]].T) ** 2).sum((1, 2))
    return candidates[chosen].reshape(gaps, 1 + SWEEPS, count).swapaxes(0, 1)[::-1]


def _chunks(people: Ints, cells_each: int) -> list[Ints]:
    size = max(_CELLS // cells_each, 1)
    return [people[start : start + size] for start in range(0, len(people), size)]
