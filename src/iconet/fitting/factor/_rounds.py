"""The estimator: approximate the likelihood, average over the terms, climb to the new mode, and repeat."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._errors import DIVERGED, FitError
from iconet._work import Progress
from iconet.fitting.factor._blocks import Block
from iconet.fitting.factor._covariance import draw_deviations, posterior_mean
from iconet.fitting.factor._information import Quadratic, Sampled, approximate, covariance_root
from iconet.fitting.factor._objective import Objective
from iconet.fitting.factor._optimiser import maximise
from iconet.fitting.factor._prior import Prior
from iconet.fitting.factor._shrinkage import TRUSTED_GAIN, Averaged, average, shortlist
from iconet.fitting.factor._terms import Terms
from iconet.model._basis import Basis
from iconet.model._kinds import Kind
from iconet.model._likelihood import Structure
from iconet.model._parameters import LOG_SPREAD_RANGE

ROUNDS, PASSES = 10, 50  # At most; and passes over the people in one climb, which the next round carries on.
SETTLED = 3.0  # A round that gains less log likelihood than this is the last.
FURTHEST = 4.0  # A climb starts with no term more than this many SDs out under its prior.
FAINT = 0.1  # Noise of fewer SDs than this is mostly misfit, so its shape and size are not modelled.
# A continuous outcome's least spread falls by this factor each round, down to the last value. One that started there
# would let a single outcome capture the factor before the terms that explain it are in.
ANNEALING, LAST_LEAST_SPREAD = 0.25, 0.001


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
    is_continuous: Bools  # [latent score]
    rng: np.random.Generator
    seed: int  # of the simulated information, which is the same in every round so that the rounds can settle

    def settle(self, structure: Structure, sampled: Sampled, progress: Progress) -> State:
        state = self._first(structure, sampled)
        for done in range(1, ROUNDS):
            progress(1 - 0.6**done)
            before = self._annealed(state)
            if state.averaged and self._noise_is_below(state, state.structure.least_spread[:, 0] * ANNEALING):
                # Nothing is left to explain, and further terms would only game the likelihood.
                local = self._approximate(before.structure, before.coefficients, sampled, before.local.listed)
                state = self.climb(before._replace(local=local), lambda: sampled.blocks, PASSES)
            else:
                state = self.advance(before, sampled, PASSES)
            is_exact = self._noise_is_below(state, 2 * LAST_LEAST_SPREAD - state.structure.least_spread[:, 0])
            if is_exact or -TRUSTED_GAIN * state.local.people < state.log_likelihood - before.log_likelihood < SETTLED:
                break
        return state

    def advance(self, state: State, sampled: Sampled, passes: int) -> State:
        """One round."""
        terms, coefficients = self.terms, state.coefficients.copy()
        # A hidden unit that is not in use tries a new direction.
        in_use = self._units_in_use(state)
        idle = terms.unit_inputs[~in_use]
        coefficients[idle] = self.rng.normal(0, np.sqrt(terms.normal_variance[idle]))
        always = np.union1d(self._always_listed, terms.unit_inputs[in_use])

        def choose(gradient: Floats, diagonal: Floats) -> Ints:
            return shortlist(terms, self.prior, coefficients, state.variance, gradient, diagonal, always)

        local = self._approximate(state.structure, coefficients, sampled, choose)
        return self.climb(self._reweighed(state, local), lambda: sampled.blocks, passes)

    def extend(self, state: State, blocks: Callable[[], Iterable[Block]], people: float, passes: int) -> State:
        """One round on more people than fit in memory. Their information is that of the others, scaled up."""
        gradient = Objective(self.basis, state.structure, self.terms, state.coefficients).total(blocks())[1]
        local = state.local.scaled_to(people)._replace(coefficients=state.coefficients, gradient=gradient)
        local = local.only(state.variance[local.listed] > 0)
        return self.climb(self._reweighed(state, local), blocks, passes - 1)

    def draws(self, state: State, count: int) -> Floats:
        """From the full posterior, less the estimate, which is the sceptical posterior's: [draw, term]."""
        local = state.local
        averaged = average(self.terms, Prior.of(self.terms), state.variance, local, self._log_costs(state))
        variance = self._with_units(averaged.variance, self._units_in_use(state))
        shift = posterior_mean(variance, local) - posterior_mean(state.variance, local)
        return shift + draw_deviations(averaged, variance, local, count, self.rng)

    def climb(self, state: State, blocks: Callable[[], Iterable[Block]], passes: int) -> State:
        """To the mode under the normal priors that stand in."""
        local = state.local.only(state.variance[state.local.listed] > 0)
        variance = state.variance[local.listed]

        def total(coefficients: Floats) -> tuple[float, Floats]:
            return Objective(self.basis, state.structure, self.terms, coefficients).total(blocks())

        reach = FURTHEST * np.sqrt(state.variance) + np.where(self.terms.normal_variance * state.variance, np.inf, 0)
        start, root = state.coefficients.clip(-reach, reach), covariance_root(variance, local.information)
        found = maximise(total, start, local.listed, root, variance, passes)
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
        in_use = np.any(((averaged.kept > 0.5) | is_large)[terms.unit_outputs], 1)
        variance = self._with_units(variance, in_use)
        return State(state.structure, coefficients, variance, local.including(terms.unit_inputs[in_use]), averaged)

    def _units_in_use(self, state: State) -> Bools:
        return state.variance[self.terms.unit_inputs[:, 0]] > 0

    def _with_units(self, variance: Floats, in_use: Bools) -> Floats:
        """The variances with only these hidden units."""
        terms, variance = self.terms, variance.copy()
        variance[terms.unit_outputs[~in_use]] = 0
        variance[terms.unit_inputs] = terms.normal_variance[terms.unit_inputs] * in_use[:, None]
        return variance

    def _first(self, structure: Structure, sampled: Sampled) -> State:
        """The terms of the start, under wide priors."""
        terms = self.terms
        listed, variance = np.union1d(self._always_listed, np.flatnonzero(terms.start)), np.zeros(len(terms.start))
        variance[listed] = np.where(terms.normal_variance, terms.normal_variance, 0.1**2 + 4 * terms.start**2)[listed]
        state = State(structure, terms.start, variance, self._approximate(structure, terms.start, sampled, listed))
        return self.climb(state, lambda: sampled.blocks, PASSES)

    @cached_property
    def _always_listed(self) -> Ints:
        lines = [batch.members for batch in self.terms.batches if batch.kind is Kind.LINES]
        return np.setdiff1d(
            np.concatenate([np.flatnonzero(self.terms.normal_variance), *lines]), self.terms.unit_inputs
        )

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
        # A hidden unit's direction was fitted to make it look good, so its main use pays 1 for each input (AIC).
        for outputs, inputs in zip(terms.unit_outputs, terms.unit_inputs, strict=True):
            costs[outputs[np.abs(state.coefficients[outputs]).argmax()]] = np.count_nonzero(state.variance[inputs])
        if self._noise_is_below(state, FAINT):
            for members in (batch.members for batch in terms.batches if batch.is_last_resort):
                costs[members[state.variance[members] * state.local.diagonal[members] < 1]] = np.inf
        return costs

    def _noise_is_below(self, state: State, limit: Floats | float) -> bool:
        """Whether every outcome is continuous, with less own noise than this above its least spread."""
        return bool(self.is_continuous.all() and (self._noise(state) < limit).all())

    def _noise(self, state: State) -> Floats:
        return np.exp(state.coefficients[self.terms.spreads].clip(*LOG_SPREAD_RANGE))

    def _annealed(self, state: State) -> State:
        """With a lower least spread, and the spread itself as it was."""
        least, at = state.structure.least_spread, self.terms.spreads
        lower = np.where(self.is_continuous[:, None], np.maximum(least * ANNEALING, LAST_LEAST_SPREAD), least)
        coefficients = state.coefficients.copy()
        coefficients[at] = np.log(self._noise(state) + (least - lower)[: len(at), 0])
        return state._replace(structure=state.structure._replace(least_spread=lower), coefficients=coefficients)
