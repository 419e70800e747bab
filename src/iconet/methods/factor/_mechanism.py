"""The causal model:  z_k = Σ_b c_kb(x) B_b(φ) + σ_k(x) ε_k,  and y_k is z_k, or z_k cut into levels.

Cut outcomes come first and exact ones after. Rows lie along the last axis, where XLA vectorises best.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from iconet._arrays import Floats
from iconet.methods.factor import _normal
from iconet.methods.factor._basis import Basis
from iconet.methods.factor._link import Link

BENDS = 3  # Functions of an outcome's own mean: see `_bends`.
RIDGES = 8  # S-curves along learnt directions in the causes: a small network for what the other terms miss.


class Frame(NamedTuple):
    """What is settled before fitting."""

    basis: Basis
    link: Link
    grid: Floats  # [point]: the values that the factor takes
    common: Floats  # [outcome]: how much each outcome takes of the terms common to all
    floor: Floats  # [outcome]: the least own noise


class Weights(NamedTuple):
    """What is fitted. A head is one of c_k0 (the mean), c_k1 (the loading), …, and last log σ_k.

    A last axis of length 1 can be widened to one value per row, to get each row's own gradient.
    """

    terms: Any  # [outcome or, last, common; head; feature]
    directions: Any  # [ridge, feature]
    bends: Any  # [bend or ridge, outcome, head, 1]
    link: Any  # [cut outcome, mode, 1]
    shape: Any  # [skew or tail, exact outcome, 1]

    def flat(self) -> Any:
        return self.terms.__array_namespace__().concatenate([part.ravel() for part in self])

    def holding(self, flat: Any) -> "Weights":
        """Weights of these shapes with other values: the inverse of `flat`."""
        ends = accumulate(part.size for part in self)
        return Weights(*(flat[end - a.size : end].reshape(a.shape) for a, end in zip(self, ends, strict=True)))


class Rows(NamedTuple):
    """The mechanism at given causes."""

    coefficients: Array  # [degree, outcome, row]
    spread: Array  # [outcome, row]

    def centre(self, factor: Array) -> tuple[Array, Array]:
        """Latent scores without own noise, and their slope in the factor: [n, outcome, row] from [n, row or 1]."""
        powers = _hermite(factor[:, None], len(self.coefficients))
        centre = sum(c * power for c, power in zip(self.coefficients, powers, strict=True))
        slope = sum(c * powers[b] * (b + 1) ** 0.5 for b, c in enumerate(self.coefficients[1:]))
        return jnp.asarray(centre), jnp.asarray(slope)


def sums(frame: Frame, weights: Weights, causes: Array) -> Array:
    """The weighted sums of features, [each outcome's head, each common head, each ridge; row], from [cause, row]."""
    # GPUs round matrix products coarsely unless told.
    with jax.default_matmul_precision("highest"):
        return jnp.vstack([*weights.terms, weights.directions]) @ frame.basis.mixing.T @ frame.basis.raw(causes)


def rows(frame: Frame, weights: Weights, summed: Array) -> Rows:
    heads = summed[:-RIDGES].reshape(*weights.terms.shape[:2], -1)
    heads = heads[:-1] + frame.common[:, None, None] * heads[-1]
    ridges = jnp.broadcast_to(jnp.tanh(summed[-RIDGES:, None]), (RIDGES, *heads[:, 0].shape))
    heads += (weights.bends * jnp.concatenate([_bends(heads[:, 0]), ridges])[:, :, None]).sum(0)
    return Rows(heads[:, :-1].swapaxes(0, 1), jnp.exp(heads[:, -1].clip(-12, 4)) + frame.floor[:, None])


def posterior(frame: Frame, weights: Weights, at: Rows, scores: Array) -> tuple[Array, Array]:
    """log p(outcomes, grid point | causes), and the likeliest factor near each grid point: both [point, row].

    Each grid point stands for a narrow normal around it. Within that the mechanism is taken as linear, so exact
    outcomes refine the factor off the grid in closed form, and data without noise need no finer grid.
    """
    cut, seen, scores = len(weights.link), ~jnp.isnan(scores), jnp.nan_to_num(scores)
    joint, factor = jax.nn.log_softmax(-(frame.grid**2) / 2)[:, None], jnp.asarray(frame.grid[:, None])
    centre, slope = at.centre(factor)
    if cut < len(scores):
        width = (frame.grid[1] - frame.grid[0]) / 2
        unit = seen[cut:] / at.spread[cut:]
        left, stretch = _normal.unskewed((scores[cut:] - centre[:, cut:]) * unit, weights.shape)
        tilt = slope[:, cut:] * unit
        precision = 1 / width**2 + (tilt**2).sum(1)
        offset = (left * tilt).sum(1) / precision
        misfit = ((left - tilt * offset[:, None]) ** 2).sum(1) + (offset / width) ** 2
        volume = stretch.prod(1) / (jnp.sqrt(precision) * width)
        joint += jnp.log(volume) - misfit / 2 - (jnp.log(at.spread[cut:]) * seen[cut:]).sum(0)
        factor, centre = factor + offset, centre + slope * offset[:, None]
    if cut:
        low, high = _noise_bounds(frame, weights, at, scores, centre)
        joint += (_normal.log_mass(low, high) * seen[:cut]).sum(1)
    return joint, jnp.broadcast_to(factor, joint.shape)


def own_noise(frame: Frame, weights: Weights, at: Rows, scores: Array, factor: Array, shares: Array) -> Array:
    """Noise that gives these scores, [scenario, outcome, row]. Where many values would, `shares` picks the quantile."""
    cut, centre, known = len(weights.link), at.centre(factor)[0], jnp.nan_to_num(scores)
    noise = (known - centre) / at.spread
    if cut:
        within = _normal.quantile_within(*_noise_bounds(frame, weights, at, known, centre), shares[:, :cut])
        noise = jnp.concatenate([within, noise[:, cut:]], 1)
    return jnp.where(jnp.isnan(scores), free_noise(weights, jax.scipy.special.ndtri(shares)), noise)


def free_noise(weights: Weights, normal: Array) -> Array:
    """Own noise from standard normal values, [scenario, outcome, row or 1]."""
    cut = len(weights.link)
    return jnp.concatenate([normal[:, :cut], _normal.skewed(normal[:, cut:], weights.shape)], 1)


def outcomes(frame: Frame, weights: Weights, at: Rows, factor: Array, noise: Array) -> Array:
    """[scenario, outcome, row]."""
    cut, latent = len(weights.link), at.centre(factor)[0] + at.spread * noise
    scores = jax.vmap(frame.link.scores, (None, 0))(frame.link.slopes(weights.link), latent[:, :cut])
    return jnp.concatenate([scores, latent[:, cut:]], 1)


def draw(frame: Frame, weights: Weights, at: Rows, normal: Array) -> Array:
    """Outcomes from just the distribution that `posterior` takes them to have. `normal` is [2 + outcome, row]."""
    spacing, cut = frame.grid[1] - frame.grid[0], len(weights.link)
    factor = (jnp.round(normal[:1] / spacing) * spacing).clip(frame.grid[0], frame.grid[-1])
    offset = normal[1] * spacing / 2 * (cut < len(at.spread))
    noise = free_noise(weights, normal[2:] + at.centre(factor)[1] * offset / at.spread)
    return outcomes(frame, weights, at, factor, noise)[0]


def _noise_bounds(frame: Frame, weights: Weights, at: Rows, scores: Array, centre: Array) -> tuple[Array, Array]:
    cut = len(weights.link)
    low, high = frame.link.bounds(frame.link.slopes(weights.link), scores[:cut])
    return (low - centre[:, :cut]) * (1 / at.spread[:cut]), (high - centre[:, :cut]) * (1 / at.spread[:cut])


def _bends(mean: Array) -> Array:
    """An outcome's mean as it is, bent at its middle, and flattened at both ends.

    These let one weight say what would take one per cause: that the factor scales every effect alike, say.
    """
    return jnp.stack([mean, jnp.sqrt(0.25 + mean**2) - 0.7, jnp.tanh(1.5 * mean)])


def _hermite(factor: Array, terms: int) -> list[Array]:
    """Polynomials that are orthonormal under the factor's prior."""
    powers = [jnp.ones_like(factor), factor]
    for b in range(1, terms - 1):
        powers.append((factor * powers[b] - b**0.5 * powers[b - 1]) / (b + 1) ** 0.5)
    return powers
