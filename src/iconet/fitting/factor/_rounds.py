"""The estimator: approximate the likelihood, average over the terms, climb to the new mode, and repeat."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._errors import DIVERGED, FitError
from iconet._work import Progress
from iconet.fitting._optimiser import covariance_root, maximise
from iconet.fitting.factor._blocks import Block
from iconet.fitting.factor._covariance import draw_deviations, posterior_mean
from iconet.fitting.factor._features import Shape
from iconet.fitting.factor._information import Quadratic, Sampled, approximate
from iconet.fitting.factor._objective import Objective
from iconet.fitting.factor._prior import Prior
from iconet.fitting.factor._shrinkage import TRUSTED_GAIN, Averaged, average, shortlist
from iconet.fitting.factor._terms import Terms
from iconet.model._basis import Basis
from iconet.model._kinds import Kind
from iconet.model._likelihood import Structure

ROUNDS, PASSES = 10, 50  # At most; and passes over the people in one climb, which the next round carries on.
SETTLED = 3.0  # A round that gains less log likelihood than this is the last.
FURTHEST = 4.0  # A climb starts with no term more than this many SDs out under its prior.
DAMPING = 0.02  # The share by which a streamed round raises the information of each constant.


class State(NamedTuple):
    structure: Structure
    coefficients: Floats  # [term]
    variance: Floats  # [term]: of its normal prior; 0 for one that is held at 0
    local: Quadratic
    averaged: Averaged | None = None
    log_likelihood: float = 0.0


@dataclass(frozen=True)
class Estimation:
    basis: Basis
    terms: Terms
    prior: Prior
    rng: np.random.Generator
    seed: int  # of the simulated information, which is the same in every round so that the rounds can settle

    def settle(self, structure: Structure, sampled: Sampled, progress: Progress) -> State:
        noise, state = self.terms.noise, self._first(structure, sampled)
        for done in range(1, ROUNDS):
            progress(1 - 0.6**done)
            structure, coefficients = noise.annealed(state.structure, state.coefficients)
            before = state._replace(structure=structure, coefficients=coefficients)
            if state.averaged and noise.is_explained(state.structure, state.coefficients):
                # Further terms would only game the likelihood.
                local = self._approximate(structure, coefficients, sampled, state.local.listed)
                state = self._climb(before._replace(local=local), lambda: sampled.blocks, PASSES)
            else:
                state = self.advance(before, sampled, PASSES)
            # A small loss is the shrinkage of the start's wide priors. After a large one, there is more to do.
            gain = state.log_likelihood - before.log_likelihood
            if -TRUSTED_GAIN * state.local.people < gain < SETTLED or noise.is_gone(
                state.structure, state.coefficients
            ):
                break
        return state

    def advance(self, state: State, sampled: Sampled, passes: int) -> State:
        """One round."""
        terms, units = self.terms, self.terms.units
        coefficients = units.redrawn(state.coefficients, state.variance, self.rng)
        always = np.union1d(self._always_listed, units.inputs[units.in_use(state.variance)])

        def choose(gradient: Floats, diagonal: Floats) -> Ints:
            return shortlist(terms, self.prior, coefficients, state.variance, gradient, diagonal, always)

        local = self._approximate(state.structure, coefficients, sampled, choose)
        return self._climb(self._reweighed(state, local), lambda: sampled.blocks, passes)

    def extend(
        self, state: State, sampled: Sampled, blocks: Callable[[], Iterable[Block]], people: float, passes: int
    ) -> State:
        """One round on more people than fit in memory. Their information is that of the `sampled`, scaled up.

        It is worked out afresh, since the directions in which the likelihood is flat turn with the coefficients.
        """
        gradient = Objective(self.basis, state.structure, self.terms, state.coefficients).total(blocks())[1]
        local = self._approximate(state.structure, state.coefficients, sampled, np.flatnonzero(state.variance))
        local = local.scaled_to(people)._replace(gradient=gradient)
        # Marquardt's damping. The constants lie on curved ridges, and there are too few passes to recover from a slip.
        is_constant = self.terms.features.shape[self.terms.feature[local.listed]] == Shape.CONSTANT
        local = local._replace(information=local.information * (1 + DAMPING * np.diag(is_constant)))
        return self._climb(self._reweighed(state, local), blocks, passes - 1)

    def draws(self, state: State, count: int) -> Floats:
        """From the full posterior, less the estimate, which is the sceptical posterior's: [draw, term]."""
        local = state.local
        averaged = average(self.terms, Prior.of(self.terms), state.variance, local, self._log_costs(state))
        variance = self.terms.units.only(self.terms.units.in_use(state.variance), averaged.variance)
        shift = posterior_mean(variance, local) - posterior_mean(state.variance, local)
        return shift + draw_deviations(averaged, variance, local, count, self.rng)

    def _climb(self, state: State, blocks: Callable[[], Iterable[Block]], passes: int) -> State:
        """To the mode under the normal priors that stand in."""
        local = state.local.only(state.variance[state.local.listed] > 0)
        variance = state.variance[local.listed]

        def total(coefficients: Floats) -> tuple[float, Floats]:
            return Objective(self.basis, state.structure, self.terms, coefficients).total(blocks())

        start, shrunk = state.coefficients * (state.variance > 0), self.prior.members
        reach = FURTHEST * np.sqrt(state.variance[shrunk])
        start[shrunk] = start[shrunk].clip(-reach, reach)
        found = maximise(total, start, local.listed, covariance_root(variance, local.information), variance, passes)
        if not np.isfinite(found.log_likelihood + found.gradient.sum()):
            raise FitError(DIVERGED)
        return state._replace(coefficients=found.coefficients, log_likelihood=found.log_likelihood)

    def _reweighed(self, state: State, local: Quadratic) -> State:
        """With the normal priors that stand in for the sceptical prior under this approximation."""
        terms, coefficients = self.terms, local.coefficients
        averaged = average(terms, self.prior, state.variance, local, self._log_costs(state))
        # A term that shrinks by more than the quadratic can foresee does so over several rounds.
        is_large = (coefficients**2 * local.diagonal / 2 > TRUSTED_GAIN * local.people) & (averaged.variance > 0)
        variance = np.maximum(averaged.variance, is_large * (coefficients / FURTHEST) ** 2)
        in_use = np.any(((averaged.kept > 0.5) | is_large)[terms.units.outputs], 1)
        variance = terms.units.only(in_use, variance)
        return State(state.structure, coefficients, variance, local.including(terms.units.inputs[in_use]), averaged)

    def _first(self, structure: Structure, sampled: Sampled) -> State:
        """The terms of the start, under wide priors."""
        terms = self.terms
        started, wide = np.union1d(self._always_listed, np.flatnonzero(terms.start)), np.zeros(len(terms.start))
        wide[started] = np.where(terms.normal_variance, terms.normal_variance, 0.1**2 + 4 * terms.start**2)[started]
        variance = terms.units.only(np.any(terms.start[terms.units.outputs], 1), wide)
        listed = np.flatnonzero(variance)
        state = State(structure, terms.start, variance, self._approximate(structure, terms.start, sampled, listed))
        return self._climb(state, lambda: sampled.blocks, PASSES)

    @cached_property
    def _always_listed(self) -> Ints:
        lines = [batch.members for batch in self.terms.batches if batch.kind is Kind.LINES]
        return np.sort(np.concatenate([np.flatnonzero(self.terms.normal_variance), *lines]))

    def _approximate(
        self,
        structure: Structure,
        coefficients: Floats,
        sampled: Sampled,
        listed: Ints | Callable[[Floats, Floats], Ints],
    ) -> Quadratic:
        objective = Objective(self.basis, structure, self.terms, coefficients)
        choose = listed if callable(listed) else lambda *_: listed
        local = approximate(objective, self.terms, coefficients, sampled, choose, self.seed)
        if not np.isfinite(local.information.sum() + local.meat.sum()):
            raise FitError(DIVERGED)
        return local

    def _log_costs(self, state: State) -> Floats:
        """What each term pays for having been picked from among others, or fitted, before it is weighed."""
        terms, costs = self.terms, np.log(self.terms.features.alternatives[self.terms.feature])
        costs += terms.units.log_costs(state.coefficients, state.variance)
        if terms.noise.is_faint(state.coefficients):
            for members in (batch.members for batch in terms.batches if batch.is_last_resort):
                costs[members[state.variance[members] * state.local.diagonal[members] < 1]] = np.inf
        return costs
