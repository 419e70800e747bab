"""The causal model:  z_k = Σ_b c_kb(x) B_b(φ) + σ_k(x) ε_k,  and y_k is z_k, or z_k cut into levels.

Cut outcomes come first and exact ones after. Rows lie along the last axis, where XLA vectorises best.

The causes enter only through a few weighted sums of their features, which NumPy works out. What JAX compiles starts
from those sums, so it serves every study that has as many outcomes of each kind.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from iconet._arrays import Floats
from iconet.methods.factor import _normal
from iconet.methods.factor._basis import Basis
from iconet.methods.factor._link import Link

BENDS = 3  # Functions of an outcome's own mean: see `_bends`.
RIDGES = 8  # S-curves along learnt directions in the causes: a small network for what the other terms miss.
# Past this squared residual, a person's pull on the fit fades, as under Student's t: one stray row cannot bend it.
OUTLYING = 50.0


class Frame(NamedTuple):
    """What is settled before fitting."""

    basis: Basis
    link: Link
    grid: Floats  # [point]: the values that the factor takes
    common: Floats  # [outcome]: how much each outcome takes of the terms common to all
    reach: Floats  # [outcome]: roughly the standard deviation of its mean across people
    floor: Floats  # [outcome]: the least own noise

    @property
    def compiled(self) -> "Frame":
        """What compiled code takes of it."""
        return jax.device_put(self._replace(basis=None))  # type: ignore[arg-type]

    @property
    def width(self) -> float:
        """The standard deviation of the factor's offset from a grid point."""
        return (self.grid[1] - self.grid[0]) / 2


class Weights(NamedTuple):
    """What is fitted. A head is one of c_k0 (the mean), c_k1 (the loading), …, and last log σ_k.

    A last axis of length 1 can be widened to one value per row, to get each row's own gradient.
    """

    terms: Any  # [outcome or, last, common; head; feature]
    directions: Any  # [ridge, feature]
    bends: Any  # [bend or ridge, outcome, head, 1]
    link: Any  # [cut outcome, mode, 1]
    shape: Any  # [skew or tail, exact outcome, 1]

    @property
    def compiled(self) -> "Weights":
        """What compiled code takes of them."""
        return jax.device_put(self._replace(terms=None, directions=None))

    @property
    def of_sums(self) -> Floats:
        """[each outcome's head, each common head, each ridge; feature]."""
        return np.vstack([*self.terms, self.directions])

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])

    def holding(self, flat: Any) -> "Weights":
        """Weights of these shapes with other values: the inverse of `flat`."""
        ends = accumulate(part.size for part in self)
        return Weights(*(flat[end - a.size : end].reshape(a.shape) for a, end in zip(self, ends, strict=True)))


class Factor(NamedTuple):
    """A grid point and a small normal offset from it, both [scenario, row].

    Around each point the mechanism is linear in the offset. Exact outcomes therefore give the offset in closed form,
    and data without noise need no finer grid. Where all outcomes are cut, the offset is 0.
    """

    point: Array
    offset: Array


class Rows(NamedTuple):
    """The mechanism at given causes."""

    coefficients: Array  # [degree, outcome, row]
    spread: Array  # [outcome, row]

    def centre(self, factor: Array) -> tuple[Array, Array]:
        """Latent scores without own noise, and their slope in the factor: [n, outcome, row] from [n, row or 1]."""
        powers = hermite(factor[:, None], len(self.coefficients))
        centre = sum(c * power for c, power in zip(self.coefficients, powers, strict=True))
        slope = sum(c * powers[b] * (b + 1) ** 0.5 for b, c in enumerate(self.coefficients[1:]))
        return jnp.asarray(centre), jnp.asarray(slope)


def rows(frame: Frame, weights: Weights, summed: Array) -> Rows:
    """From the weighted sums of features, [sum, row]."""
    heads, shapes = _heads(frame, weights, summed)
    heads += (weights.bends * shapes[:, :, None]).sum(0)
    return Rows(heads[:, :-1].swapaxes(0, 1), jnp.exp(heads[:, -1].clip(-12, 4)) + frame.floor[:, None])


def slopes(frame: Frame, weights: Weights, summed: Array) -> Array:
    """Of each coefficient and of the spread, in each sum and then in their own bends: [head, outcome, source, row].

    This is the chain rule through `rows`. JAX's own is far slower, since it cannot see how much of it is 0.
    """
    (heads, shapes), same = _heads(frame, weights, summed), jnp.eye(weights.bends.shape[2])
    mean, bends = heads[:, 0] / frame.reach[:, None], weights.bends.transpose(2, 1, 0, 3)
    turns = jax.jvp(_bends, (mean,), (jnp.ones_like(mean) / frame.reach[:, None],))[1]
    through_mean = sum(bends[:, :, b, None] * turn[:, None] for b, turn in enumerate(turns))
    of_heads = same[:, None, :, None] + same[0, :, None] * through_mean
    owners = jnp.c_[jnp.eye(len(mean)), frame.common]
    parts = [
        (owners[:, :, None, None] * of_heads[:, :, None]).reshape(len(same), len(mean), -1, summed.shape[1]),
        bends[:, :, BENDS:] * (1 - shapes[BENDS:, 0] ** 2),
        jnp.broadcast_to(shapes.swapaxes(0, 1), (len(same), len(mean), len(shapes), summed.shape[1])),
    ]
    above_floor = rows(frame, weights, summed).spread - frame.floor[:, None]
    return jnp.concatenate(parts, 2) * jnp.where(same[-1, :, None, None], above_floor, 1)[:, :, None]


def posterior(frame: Frame, weights: Weights, at: Rows, scores: Array) -> tuple[Array, Array]:
    """log p(outcomes, grid point | causes), and the likeliest offset from each grid point: both [point, row]."""
    cut, seen, scores = len(weights.link), ~jnp.isnan(scores), jnp.nan_to_num(scores)
    joint, offset = jax.nn.log_softmax(-(frame.grid**2) / 2)[:, None], jnp.zeros(())
    centre, slope = at.centre(jnp.asarray(frame.grid[:, None]))
    if cut < len(scores):
        unit = seen[cut:] / at.spread[cut:]
        left, stretch = _normal.unskewed((scores[cut:] - centre[:, cut:]) * unit, weights.shape)
        tilt = slope[:, cut:] * unit
        precision = 1 / frame.width**2 + (tilt**2).sum(1)
        offset = (left * tilt).sum(1) / precision
        misfit = OUTLYING * jnp.log1p(((left - tilt * offset[:, None]) ** 2).sum(1) / OUTLYING)
        misfit += (offset / frame.width) ** 2
        volume = stretch.prod(1) / (jnp.sqrt(precision) * frame.width)
        joint += jnp.log(volume) - misfit / 2 - (jnp.log(at.spread[cut:]) * seen[cut:]).sum(0)
        centre += slope * offset[:, None]
    if cut:
        low, high = _noise_bounds(frame, weights, at, scores, centre)
        joint += (_normal.log_mass(low, high) * seen[:cut]).sum(1)
    return joint, jnp.broadcast_to(offset, joint.shape)


def own_noise(frame: Frame, weights: Weights, at: Rows, scores: Array, factor: Factor, shares: Array) -> Array:
    """Standard normal noise that gives these scores, [scenario, outcome, row]. `shares` pick it where many would."""
    cut, known = len(weights.link), jnp.nan_to_num(scores)
    centre, slope = at.centre(factor.point)
    moved = slope * factor.offset[:, None]
    within = _normal.quantile_within(*_noise_bounds(frame, weights, at, known, centre + moved), shares[:, :cut])
    left = _normal.unskewed((known[cut:] - centre[:, cut:]) / at.spread[cut:], weights.shape)[0]
    noise = jnp.concatenate([within, left - moved[:, cut:] / at.spread[cut:]], 1)
    return jnp.where(jnp.isnan(scores), jax.scipy.special.ndtri(shares), noise)


def outcomes(frame: Frame, weights: Weights, at: Rows, factor: Factor, noise: Array, added: Any = 0) -> Array:
    """[scenario, outcome, row], with `added` on the latent scores."""
    cut, (centre, slope) = len(weights.link), at.centre(factor.point)
    away = noise + slope * factor.offset[:, None] / at.spread
    latent = (
        added + centre + at.spread * jnp.concatenate([away[:, :cut], _normal.skewed(away[:, cut:], weights.shape)], 1)
    )
    scores = jax.vmap(frame.link.scores, (None, 0))(frame.link.slopes(weights.link), latent[:, :cut])
    return jnp.concatenate([scores, latent[:, cut:]], 1)


def draw(frame: Frame, weights: Weights, at: Rows, normal: Array) -> Array:
    """Outcomes from the model, [outcome, row], from standard normal values as [2 + outcome, row]."""
    point = (jnp.round(normal[:1] / frame.width / 2) * frame.width * 2).clip(frame.grid[0], frame.grid[-1])
    offset = normal[1:2] * frame.width * (len(weights.link) < len(at.spread))
    return outcomes(frame, weights, at, Factor(point, offset), normal[None, 2:])[0]


def _heads(frame: Frame, weights: Weights, summed: Array) -> tuple[Array, Array]:
    """Before any bend, [outcome, head, row]; and what each bend and ridge multiplies, [bend, outcome, row]."""
    heads = summed[:-RIDGES].reshape(-1, weights.bends.shape[2], summed.shape[1])
    heads = heads[:-1] + frame.common[:, None, None] * heads[-1]
    ridges = jnp.broadcast_to(jnp.tanh(summed[-RIDGES:, None]), (RIDGES, *heads[:, 0].shape))
    return heads, jnp.concatenate([_bends(heads[:, 0] / frame.reach[:, None]), ridges])


def _noise_bounds(frame: Frame, weights: Weights, at: Rows, scores: Array, centre: Array) -> tuple[Array, Array]:
    cut = len(weights.link)
    low, high = frame.link.bounds(frame.link.slopes(weights.link), scores[:cut])
    return (low - centre[:, :cut]) * (1 / at.spread[:cut]), (high - centre[:, :cut]) * (1 / at.spread[:cut])


def _bends(mean: Array) -> Array:
    """An outcome's standardised mean as it is, bent at its middle, and bent twice. Each has a variance near 1.

    These let one weight say what would take one per cause: that the factor scales every effect alike, say. The two
    bends have no straight part, or they could pass for the mean's own terms and push them out of the model.
    """
    return jnp.stack([mean, (jnp.sqrt(1 + mean**2) - 1.35) / 0.41, (jnp.tanh(mean) - 0.606 * mean) / 0.165])


def hermite(factor: Any, terms: int) -> list[Any]:
    """Polynomials that are orthonormal under the factor's prior, in NumPy or JAX."""
    powers = [1, factor]
    for b in range(1, terms - 1):
        powers.append((factor * powers[b] - b**0.5 * powers[b - 1]) / (b + 1) ** 0.5)
    return powers
