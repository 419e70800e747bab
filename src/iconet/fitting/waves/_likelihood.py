"""Passes over the people, a block at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._design import Design
from iconet._panel import Panel
from iconet._work import Result, on_all_cores
from iconet.fitting.waves._prior import Prior
from iconet.fitting.waves._scores import Regression, scores
from iconet.model.waves._kalman import Normal
from iconet.model.waves._propagation import Posterior, propagate
from iconet.model.waves._system import Parameters, Parts, Rows, Structure

TOLERANCE = 0.03  # Of expectation propagation, in posterior SDs. The log likelihood's error is of its square.


class Local(NamedTuple):
    """The log likelihood around one point."""

    products: Floats  # the weighted sum of the outer squares of people's centred scores
    score: Floats  # [coefficient]
    information: Floats  # [coefficient, coefficient]
    errors: Floats  # [sampling unit, coefficient], whose outer squares add up to the variance of the score


@dataclass
class Likelihood:
    structure: Structure
    design: Design
    blocks: Callable[[], Iterable[Rows | Panel]]  # the same ones each time
    #: What gaps in the causes add to the noise follows these, so that how noisy those rows are says nothing of effects.
    coefficients: Floats
    _cavities: dict[int, Normal] = field(default_factory=dict)  # of each block, where the next pass starts from

    def with_gradient(self, prior: Prior, vector: Floats) -> tuple[float, Floats]:
        value, gradient, weights = 0.0, np.zeros(len(vector)), self.design.counts

        def on(rows: Rows, parts: Parts, posterior: Posterior) -> tuple[float, Floats]:
            own = weights[rows.steps.people]
            return float(own @ posterior.log_likelihood), own @ prior.along_vector(
                scores(self.structure, rows, parts, posterior)
            )

        for own_value, own_gradient in self._each(prior.parameters(vector), on):
            value, gradient = value + own_value, gradient + own_gradient
        return value, gradient

    def around(self, prior: Prior, vector: Floats) -> Local:
        weights, units, size = self.design.counts, self.design.units(), prior.coefficients.stop

        def on(rows: Rows, parts: Parts, posterior: Posterior) -> tuple[Ints, Floats, Regression]:
            people, own = rows.steps.people, prior.along_vector(scores(self.structure, rows, parts, posterior))
            return people, own, Regression.of(rows, posterior, weights[people])

        products, gradient, weight = np.zeros((len(vector), len(vector))), np.zeros(len(vector)), 0.0
        information, totals = np.zeros((size, size)), np.zeros((len(units.strata), size))
        for people, own, regression in self._each(prior.parameters(vector), on):
            products += own.T * weights[people] @ own
            gradient, weight = gradient + weights[people] @ own, weight + weights[people].sum()
            information += regression.information
            np.add.at(totals, units.of[people], weights[people, None] * regression.scores)
        sizes, axes = np.linalg.eigh(information)
        products -= np.outer(gradient, gradient) / weight
        return Local(products, gradient[:size], (axes * sizes.clip(0)) @ axes.T, units.errors(totals))

    def _each(self, at: Parameters, work: Callable[[Rows, Parts, Posterior], Result]) -> Iterator[Result]:
        def on(numbered: tuple[int, Rows | Panel]) -> Result:
            number, block = numbered
            rows = block if isinstance(block, Rows) else self.structure.rows(block)
            with np.errstate(all="ignore"):  # The optimiser turns down a step that overflows.
                parts = Parts.of(self.structure, rows, at)
                unknown = self.structure.unknown_effects(rows, self.coefficients)
                posterior = propagate(
                    parts.system(self.structure.family, rows, unknown), TOLERANCE, self._cavities.get(number)
                )
                if np.isfinite(posterior.log_likelihood).all():
                    self._cavities[number] = Normal._make(part.astype(np.float32) for part in posterior.cavity)
                return work(rows, parts, posterior)

        return on_all_cores(on, enumerate(self.blocks()))
