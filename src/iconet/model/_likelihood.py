"""A person's likelihood, with their factor φ integrated out. JAX differentiates this, and NumPy answers with it.

In each of a person's rows, latent score k is  z_k = Σ_b c_kb(x) H_b(φ) + σ_k(x) ε_k,  for Hermite polynomials H. So

    p(y | x) = Σ_nodes p(node) Π_rows Π_outcomes p(y | x, φ).

Rows lie along the last axis of every array, where it runs fastest. With several rows to a person, that axis holds
everyone's first row, then everyone's second, and so on. Someone with fewer has missing scores in the others.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet.model._namespace import Array, namespace
from iconet.model._parameters import LOG_SPREAD, LOG_SPREAD_RANGE, Parameters, predictors
from iconet.model.families import Continuous, Family, Observation


class Structure(NamedTuple):
    """All of the model that is settled before its parameters are estimated, but for the basis."""

    families: tuple[Family, ...]
    nodes: Floats  # [node, 1]: the factor's quadrature nodes, evenly spaced; one if there is no factor
    index_scale: Floats  # [latent score, 1]: roughly the standard deviation of its mean across people
    least_spread: Floats  # [latent score, 1]

    @property
    def owners(self) -> Ints:
        """The position in the study of each latent score's outcome."""
        return np.concatenate([family.owners for family in self.families])

    @property
    def main_scores(self) -> Ints:
        """Each outcome's first latent score, in the study's order. A second one is the gate of a spike at zero."""
        return np.unique(self.owners, return_index=True)[1]

    @property
    def log_prior(self) -> Array:
        """Of each node, under the standard normal distribution."""
        return -(self.nodes**2) / 2 - namespace(self.nodes).log(namespace(self.nodes).exp(-(self.nodes**2) / 2).sum())

    @property
    def is_continuous(self) -> Bools:
        """[latent score]."""
        return np.array([isinstance(family, Continuous) for family in self.families for _ in range(len(family.owners))])

    @property
    def has_offset(self) -> bool:
        return len(self.nodes) > 1 and bool(self.is_continuous.any())

    @property
    def offset_spread(self) -> Array:
        """The factor is a node plus a normal offset with this standard deviation, which fills the gaps between nodes.

        Around a node the model is taken as linear in the offset, so continuous scores give it in closed form, and data
        without noise need no finer grid. Other families say too little of it to matter, and leave it at 0.
        """
        return (self.nodes[-1] - self.nodes[0]) / max(len(self.nodes) - 1, 1) / 2

    def split(self, values: Array) -> list[Array]:
        """Each family's part of [..., latent score, row]. A single number holds for them all."""
        if not np.ndim(values):
            return [values] * len(self.families)
        ends = accumulate((len(family.owners) for family in self.families), initial=0)
        return [values[..., start:end, :] for start, end in pairwise(ends)]

    def encode(self, outcomes: Floats) -> tuple[Floats, ...]:
        """From [row, outcome] to each family's scores."""
        return tuple(family.encode(outcomes.T) for family in self.families)


class Conditional(NamedTuple):
    """The model at given rows of causes."""

    structure: Structure
    shapes: tuple[Array, ...]
    coefficients: Array  # c_kb: [degree, latent score, row]
    spread: Array  # σ_k: [latent score, row]

    @classmethod
    def of(cls, structure: Structure, at: Parameters) -> "Conditional":
        xp, values = namespace(at.linear), predictors(at, structure.index_scale)
        spread = xp.exp(xp.clip(values[LOG_SPREAD], *LOG_SPREAD_RANGE)) + structure.least_spread
        return cls(structure, at.shapes, values[:LOG_SPREAD], spread)

    def centre(self, node: Array) -> Array:
        """Σ_b c_kb H_b(node): [n, latent score, row], from [n, row or 1]."""
        return sum(c * h for c, h in zip(self.coefficients, hermite(node[:, None]), strict=False))

    def slope(self, node: Array) -> Array:
        """Of the centre in the factor, in units of the spread."""
        terms = zip(self.coefficients[1:], hermite(node[:, None]), strict=False)
        return sum(c * (b + 1) ** 0.5 / self.spread * h for b, (c, h) in enumerate(terms))

    def observe(self, scores: tuple[Array, ...], node: Array) -> list[Observation]:
        split = self.structure.split
        parts = zip(
            self.structure.families, self.shapes, scores, split(self.centre(node)), split(self.spread), strict=True
        )
        return [family.observe(*own) for family, *own in parts]

    def scores(self, centre: Floats, noise: Floats) -> list[Floats]:
        """Each family's, from latent scores' centres and standard normal noise."""
        split = self.structure.split
        parts = zip(self.structure.families, self.shapes, split(centre), split(self.spread), split(noise), strict=True)
        return [family.scores(*own) for family, *own in parts]


class Posterior(NamedTuple):
    """Of each person's factor, [node, person]."""

    log_joint: Array  # log p(node, scores | causes)
    offset: Array | None  # the mean offset from each node, where scores show it

    @property
    def log_likelihood(self) -> Array:
        """log p(scores | causes), up to a constant: [person]."""
        xp, peak = namespace(self.log_joint), self.log_joint.max(0)
        return peak + xp.log(xp.exp(self.log_joint - peak).sum(0))


def posterior(model: Conditional, scores: tuple[Array, ...], rows_each: int = 1) -> Posterior:
    xp, structure = namespace(model.spread), model.structure

    def by_person(values: Array) -> Array:
        return values.reshape(len(values), rows_each, -1).sum(1)

    observations = model.observe(scores, structure.nodes)
    log_joint, offset, shift = structure.log_prior, None, 0.0
    if structure.has_offset:
        exact = [observation.exact() for observation in observations]
        # A normal prior and a normal likelihood, so that Laplace's method is exact.
        slope, prior = model.slope(structure.nodes), structure.offset_spread**-2
        known = [(noise[0], own * noise[1]) for noise, own in zip(exact, structure.split(slope), strict=True) if noise]
        precision = prior + by_person(sum((own**2).sum(1) for _, own in known))
        offset = by_person(sum((noise * own).sum(1) for noise, own in known)) / precision
        log_joint = log_joint - prior * offset**2 / 2 - xp.log(precision / prior) / 2
        shift = slope * xp.tile(offset, rows_each)[:, None]
    of_rows = sum(each.log_likelihood(own) for each, own in zip(observations, structure.split(shift), strict=True))
    return Posterior(log_joint + by_person(of_rows), offset)


def hermite(factor: Array) -> Iterator[Array]:
    """H_0, H_1, …, which are orthonormal under the standard normal distribution."""
    before, current, degree = 0, namespace(factor).ones_like(factor), 0
    while True:
        yield current
        before, current = current, (factor * current - degree**0.5 * before) / (degree + 1) ** 0.5
        degree += 1
