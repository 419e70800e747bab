"""Fitting: descend, weigh the evidence for every term at the new weights, and repeat until the form has settled."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Floats, Ints
from iconet._errors import DIVERGED, FitError
from iconet._work import Progress
from iconet.methods.factor import _evidence, _information
from iconet.methods.factor._descent import descend
from iconet.methods.factor._likelihood import Block, Likelihood
from iconet.methods.factor._mechanism import Frame, Weights
from iconet.methods.factor._terms import Rung, Terms

SEARCH_PEOPLE = 12_000  # The form is found on this many, and then weighed and fitted once more on everyone.
OPTIONAL_WEIGHTS = 224  # Kept at most, beyond those that every model has.
CANDIDATES = 160  # Weights outside the model that a round weighs exactly; the rest by their gradient alone.
ROUNDS = 10  # Later rounds trade one weak term for another.
PASSES, FINAL_PASSES = 50, 12  # Of one descent. One that is cut short goes on in the next round.
STREAMED_PASSES = 4  # Over people who do not fit in memory. Each leaves about a tenth of the distance still to go.
SETTLED = 3.0  # Two rounds running that each gain less log likelihood than this end the search.
FAINT = 0.1  # Noise below this many SDs is mostly misfit, so its shape and size are not modelled.
SETBACK = 50.0  # A round that loses this much has outrun its quadratic approximation, and is undone.
# An exact outcome's least noise falls by this factor each round, down to the last value. A floor that started there
# would let one outcome capture the factor before the terms that explain it are in.
ANNEALING, LAST_FLOOR = 0.25, 0.001
KEPT_RAW = 64  # Blocks of the search whose basis is worked out once, and kept.
UNSEEN_GAIN = 0.1  # The standard deviation of a gain that the data did not show, and cannot rule out.


class _State(NamedTuple):
    flat: Floats  # [weight]
    variance: Floats  # [weight]: of its prior; 0 for a weight that is not in the model
    gradient: Floats  # [weight]
    floor: Floats  # [outcome]
    log_likelihood: float


class Stream(NamedTuple):
    """Everyone, where the blocks in memory hold only a random part of them."""

    people: float
    blocks: Callable[[], Iterable[Block]]


def climb(
    frame: Frame,
    start: Weights,
    terms: Terms,
    blocks: list[Block],
    stream: Stream | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Frame, Weights, list[Rung], tuple[Ints, Floats]]:
    """The frame with its final floor, the fitted weights, the rungs that they use, and their `posterior`."""
    variance, flat = terms.fixed.copy(), start.flat()
    for family in terms.families:
        variance[family.members] = np.where(flat[family.members] != 0, 0.5**2, 0 if family.optional else 0.1**2)
    always = np.count_nonzero(terms.fixed) + sum(len(f.members) for f in terms.families if not f.optional)
    most = int(max(always + OPTIONAL_WEIGHTS, np.count_nonzero(variance)))
    every, people = len(blocks), np.cumsum([0, *(block.weight.sum(dtype=float) for block in blocks)])
    some = min(every, int(np.ceil(every * SEARCH_PEOPLE / people[-1])))
    kept = [block._replace(raw=block.functions(frame.basis)) for block in blocks[: min(some, KEPT_RAW)]]
    blocks = kept + blocks[len(kept) :]
    fit = _Fit(frame, csr_array(frame.basis.mixing), start, terms, blocks, people, most, rng)
    share = 0.1 if stream else 0.95 if some == every else 0.55
    state, settled = fit.round(_State(flat, variance, 0 * flat, frame.floor, 0.0), some, PASSES, reweigh=False), 0
    for done in range(1, ROUNDS):
        progress(share * (1 - 0.6**done))
        # While all noise is at its floor, nothing is left to explain, and more terms would only game the likelihood.
        explained = fit.noise_below(state, state.floor / 4)
        before = fit.anneal(state)
        state = fit.round(before, some, PASSES, reweigh=False) if explained else fit.advance(before, some, PASSES)
        settled = settled + 1 if state.log_likelihood - before.log_likelihood < SETTLED else 0
        if settled == 2 or fit.noise_below(state, 2 * LAST_FLOOR - state.floor):
            break
    if some < every:
        progress(share)
        state = fit.advance(fit.round(state, every, FINAL_PASSES, reweigh=False), every, FINAL_PASSES)
    if stream and np.isfinite(state.log_likelihood):
        state = fit.finish(state, stream, lambda done: progress(0.2 + 0.7 * done))
    if not np.isfinite(state.log_likelihood):
        raise FitError(DIVERGED)
    used = {family.rung for family in terms.families if state.variance[family.members].any()}
    rungs = [rung for rung in Rung if rung in used]
    posterior = fit.posterior(state, some, stream.people if stream else people[-1])
    return frame._replace(floor=state.floor), start.holding(state.flat), rungs, posterior


@dataclass(frozen=True)
class _Fit:
    frame: Frame
    mixing: csr_array
    layout: Weights
    terms: Terms
    blocks: list[Block]
    people: Floats  # in the first 0, 1, 2… blocks
    most: int
    rng: np.random.Generator

    @property
    def exact(self) -> np.ndarray:
        return np.arange(len(self.frame.floor)) >= len(self.layout.link)

    def noise_below(self, state: _State, limit: Floats | float) -> bool:
        """Whether every outcome is exact, with less own noise than this above its floor."""
        return bool((self.exact & (np.exp(state.flat[self.terms.spreads].clip(None, 0)) < limit)).all())

    def anneal(self, state: _State) -> _State:
        """Lower the floor and leave the noise's size as it is."""
        floor = np.where(self.exact, np.maximum(state.floor * ANNEALING, LAST_FLOOR), state.floor)
        flat, at = state.flat.copy(), self.terms.spreads
        flat[at] = np.log(np.exp(flat[at].clip(-12, 4)) + state.floor - floor)
        return state._replace(flat=flat, floor=floor)

    def advance(self, state: _State, used: int, passes: int) -> _State:
        """A round with new priors or, where they do not earn their place, with the old."""
        new = self.round(state, used, passes, reweigh=True)
        # One outlier can make the quadratic promise much. But no Bayes factor exceeds the likelihood that is gained.
        entered = [f for f in self.terms.families if new.variance[f.members].any() > state.variance[f.members].any()]
        owed = sum(_evidence.caution(family, self.people[used]) for family in entered)
        # A ridge that leaves takes along what its direction had gained by chance.
        inputs = self.terms.ridge_inputs
        freed = np.count_nonzero(state.variance[inputs] * (new.variance[inputs] == 0))
        sound = new.log_likelihood - state.log_likelihood > (owed if owed > SETTLED else -SETBACK - freed)
        return new if sound else self.round(state, used, passes, reweigh=False)

    def finish(self, state: _State, stream: Stream, progress: Progress) -> _State:
        """Fit the chosen terms to everyone."""
        free, done = np.flatnonzero(state.variance), count()
        root = self._root(state, len(self.blocks), stream.people)

        def total(flat: Floats) -> tuple[float, Floats]:
            progress(next(done) / STREAMED_PASSES)
            return self._at(state, flat).total(stream.blocks())

        return _arrived(state, *descend(total, state.flat, free, root, 1 / state.variance[free], STREAMED_PASSES))

    def posterior(self, state: _State, used: int, people: float) -> tuple[Ints, Floats]:
        """The weights in doubt, and a root of their covariance."""
        variance = state.variance.copy()
        variance[self.terms.gains] = np.maximum(variance[self.terms.gains], UNSEEN_GAIN**2)
        return np.flatnonzero(variance), self._root(state._replace(variance=variance), used, people)

    def _root(self, state: _State, used: int, people: float) -> Floats:
        """Of the model's weights' covariance, with the information of `used` blocks scaled up to so many people."""
        listed = np.flatnonzero(state.variance)
        information = self._local(state, used, listed, 0).information * people / self.people[used]
        return _information.covariance_root(state.variance[listed], information)

    def _at(self, state: _State, flat: Floats) -> Likelihood:
        return Likelihood(self.frame._replace(floor=state.floor), self.mixing, self.layout.holding(flat))

    def _local(self, state: _State, used: int, listed: Ints, extra: int) -> _information.Quadratic:
        model, seed = (self._at(state, state.flat), self.layout.holding(state.flat)), int(self.rng.integers(2**32))
        return _information.approximate(*model, self.blocks[:used], state.gradient, self.terms, listed, extra, seed)

    def round(self, state: _State, used: int, passes: int, reweigh: bool) -> _State:
        """Update the priors if asked, and descend, on the first `used` blocks."""
        inputs = self.terms.ridge_inputs
        local = self._local(state, used, np.union1d(np.flatnonzero(state.variance), inputs), CANDIDATES * reweigh)
        if not np.isfinite(local.information).all():
            return state._replace(log_likelihood=np.nan)
        flat, variance = state.flat.copy(), state.variance.copy()
        if reweigh:
            barred = self.terms.of_noise if self.noise_below(state, FAINT) else ()
            variance = _evidence.reweigh(self.terms, variance, local, self.most, self.people[used], barred)
        idle = variance[self.terms.ridge_uses].max(1) == 0
        variance[inputs] = ~idle[:, None] * 2 / inputs.shape[1]

        inside = variance[local.shortlist] > 0
        kept, information = local.shortlist[inside], local.information[inside]
        root = _information.covariance_root(variance[kept], information[:, inside])
        # The weights that stay take over what those that leave were doing.
        leaving = ~inside & ~np.isin(local.shortlist, inputs)
        flat[kept] += root.T @ (root @ (information[:, leaving] @ flat[local.shortlist[leaving]]))
        flat[variance == 0] = 0
        # A ridge that is not in use tries a new direction each round.
        flat[inputs[idle]] = self.rng.normal(0, np.sqrt(1.2 / inputs.shape[1]), inputs[idle].shape)

        def total(flat: Floats) -> tuple[float, Floats]:
            return self._at(state, flat).total(self.blocks[:used])

        return _arrived(
            state._replace(variance=variance), *descend(total, flat, kept, root, 1 / variance[kept], passes)
        )


def _arrived(state: _State, flat: Floats, total: float, gradient: Floats) -> _State:
    return state._replace(flat=flat, gradient=gradient, log_likelihood=total if np.isfinite(gradient).all() else np.nan)
