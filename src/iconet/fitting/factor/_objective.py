"""The sample's log likelihood, its gradient and each person's score. This is the only place where JAX is used.

A person with missing causes has the likelihood Σ_m w_m p(y | x_m), over their imputations x_m.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Floats, Ints
from iconet._work import on_all_cores
from iconet.fitting.factor._blocks import ROWS, Block
from iconet.fitting.factor._terms import Terms
from iconet.model._basis import Basis
from iconet.model._likelihood import Conditional, Structure, posterior
from iconet.model._parameters import Parameters


class Scores(NamedTuple):
    """A block's gradients of the log likelihood. A term's is its feature times its target's."""

    features: Floats  # [feature, row]
    of_targets: Floats  # [target, row], times each imputation's posterior probability
    block: Block

    def of(self, terms: Terms, listed: Ints) -> Floats:
        """[listed term, person]."""
        each = self.features[terms.feature[listed]]
        each *= self.of_targets[terms.target[listed]]
        people, imputations = self.block.log_weights.shape
        return each if imputations == 1 else each.reshape(-1, people, imputations) @ np.ones(imputations, np.float32)

    def total(self, terms: Terms, power: int) -> Floats:
        """The weighted sum over the rows of each term's score, or of its square."""
        weights = np.repeat(self.block.weights, self.block.log_weights.shape[1]).astype(np.float32)
        return (self.of_targets**power * weights @ self.features.T**power)[terms.target, terms.feature]


class Objective:
    """The model at one set of coefficients."""

    def __init__(self, basis: Basis, structure: Structure, terms: Terms, coefficients: Floats) -> None:
        self._basis, self._structure, self._terms = basis, structure, terms
        self._parameters = jax.tree.map(lambda part: part.astype(np.float32), terms.parameters(coefficients))
        self._on_device = jax.device_put((structure, self._parameters._replace(linear=None, directions=None)))

    def total(self, blocks: Iterable[Block]) -> tuple[float, Floats]:
        """The log likelihood, and its gradient in every term's coefficient."""
        terms, (linear, directions, *_) = self._terms, self._parameters
        varying = linear[..., 0].size + len(directions)  # The other entries do not depend on the causes.

        @np.errstate(all="ignore")  # The optimiser turns down a step that overflows.
        def of_block(block: Block) -> tuple[float, Floats, Floats]:
            functions = self._functions(block)
            each, shares, gradient = self._per_person(block, self._parameters.at(functions), block.scores)
            weights = (shares * block.weights[:, None]).ravel().astype(np.float32)
            return float(each @ block.weights), gradient[:varying] * weights @ functions.T, gradient[varying:] @ weights

        total, table = 0.0, np.zeros((terms.targets.shape[1], self._basis.size))
        for value, of_varying, of_others in on_all_cores(of_block, blocks):
            total += value
            table[:varying] += of_varying
            table[varying:, 0] += of_others
        return total, (terms.features.mixing @ (terms.targets @ table).T)[terms.feature, terms.target]

    def scores(self, block: Block, rng: np.random.Generator | None = None) -> Scores:
        """At the observed outcomes or, given an `rng`, at outcomes drawn from the model."""
        at = self._parameters.at(functions := self._functions(block))
        _, shares, gradient = self._per_person(block, at, self._simulated(block, at, rng) if rng else block.scores)
        features, targets = self._in_single_precision
        return Scores(features @ functions, targets @ (gradient * shares.ravel().astype(np.float32)), block)

    @cached_property
    def _in_single_precision(self) -> tuple[csr_array, csr_array]:
        return self._terms.features.mixing.astype(np.float32), self._terms.targets.astype(np.float32)

    def _functions(self, block: Block) -> Floats:
        return self._basis.functions(block.standardised) if block.functions is None else block.functions

    @np.errstate(invalid="ignore")  # A fit that diverges is told by its result.
    def _per_person(self, block: Block, at: Parameters, scores: tuple[Floats, ...]) -> tuple[Floats, Floats, Floats]:
        """Each person's log likelihood, their imputations' posterior probabilities, and each row's gradient."""
        structure, constant = self._on_device
        each, gradient = _with_gradient(
            structure, constant._replace(linear=at.linear, directions=at.directions), scores
        )
        joint = np.asarray(each).reshape(block.log_weights.shape) + block.log_weights
        marginal = np.logaddexp.reduce(joint, 1)
        return marginal, np.exp(joint - marginal[:, None]), np.asarray(gradient)

    def _simulated(self, block: Block, at: Parameters, rng: np.random.Generator) -> tuple[Floats, ...]:
        """With the same gaps as the observed scores. A person's come from one of their imputations."""
        structure, model = self._structure, Conditional.of(self._structure, at)
        chances = np.exp(structure.log_prior[:, 0])
        node, noise = rng.choice(structure.nodes[:, 0], (1, ROWS), p=chances), rng.normal(size=model.spread.shape)
        if structure.has_offset:
            noise = noise + model.slope(node) * rng.normal(0, structure.offset_spread, ROWS)
        people, imputations = block.log_weights.shape
        chosen = (block.log_weights + rng.gumbel(size=(people, imputations))).argmax(1)
        rows = np.repeat(np.arange(people) * imputations + chosen, imputations)
        drawn = zip(model.scores(model.centre(node), noise), block.scores, strict=True)
        return tuple(np.where(np.isnan(seen), seen, own[0][:, rows].astype(np.float32)) for own, seen in drawn)


@jax.jit
def _with_gradient(structure: Structure, at: Parameters, scores: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
    """Each row's log likelihood, and its gradient in each entry of the parameters: [entry, row].

    Every row gets a copy of the parameters, so that one backward pass gives them all their own gradient.
    """

    def log_likelihood(at: Parameters) -> jax.Array:
        return posterior(Conditional.of(structure, at), scores).log_likelihood

    each, backward = jax.vjp(
        log_likelihood, jax.tree.map(lambda part: jnp.broadcast_to(part, (*part.shape[:-1], ROWS)), at)
    )
    return each, jnp.vstack([part.reshape(-1, ROWS) for part in backward(jnp.ones(ROWS))[0].parts()])
