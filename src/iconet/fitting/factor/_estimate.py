"""From a sample to the fitted factor model."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats
from iconet._work import Progress, one_blas_thread
from iconet.fitting.factor._blocks import Block, as_blocks, with_functions
from iconet.fitting.factor._information import Sampled
from iconet.fitting.factor._people import People, in_random_order, lone_levels
from iconet.fitting.factor._prior import Prior
from iconet.fitting.factor._rounds import Estimation, State
from iconet.fitting.factor._specification import specify
from iconet.fitting.factor._start import LEAST_CORRELATION, Sought
from iconet.model import Everyone, FactorModel, Imputer, Sample
from iconet.model._factor_model import SCENARIOS
from iconet.model._kinds import Kind
from iconet.model._likelihood import Conditional
from iconet.model._parameters import LOADING, Parameters

SEARCH_PEOPLE = 12_000  # The rounds run on this many, and then once more on everyone in memory.
SIMULATED_PEOPLE = 4096  # A smaller sample is repeated this far when Fisher's information is simulated.
REVERSAL_GAIN = 10.0  # In log likelihood: more than two fits of the same model differ by.
FINAL_PASSES, STREAMED_PASSES = 12, 5  # Each leaves about a tenth of the distance still to go.


class _Attempt(NamedTuple):
    model: FactorModel
    log_likelihood: float  # of the people on whom the rounds ran
    reverses: bool  # whether the factor works one way for some people, and the other way for others


def fit_factor_model(sample: Sample, imputer: Imputer, seed: int, progress: Progress) -> FactorModel:
    with one_blas_thread():
        found = _fit(sample, imputer, seed, progress, "any factor")
        if found.reverses:
            # Turning the factor round in one arm of a trial leaves the likelihood as it is, and would turn each
            # person's what-if round too. So a reversal must be shown, and is never a matter of where fitting started.
            steady = _fit(sample, imputer, seed, progress, "a steady factor")
            found = found if found.log_likelihood > steady.log_likelihood + REVERSAL_GAIN else steady
        if found.model.direction and np.sort(found.model.loadings)[-2:].prod() < LEAST_CORRELATION / 2:
            # What the start took for a factor was its own misfit.
            found = _fit(sample, imputer, seed, progress, "no factor")
        return found.model


def _fit(sample: Sample, imputer: Imputer, seed: int, progress: Progress, sought: Sought) -> _Attempt:
    rng = np.random.default_rng(seed)
    order = in_random_order(sample, rng)
    design, lone = sample.design.only(order), lone_levels(sample, order)
    people = People(sample.causes[order], sample.outcomes[order], design.counts, np.arange(len(order)))
    people = people.without_outcomes_at(lone)
    some, others = people.take(slice(SEARCH_PEOPLE)), people.take(slice(SEARCH_PEOPLE, None))
    completed = some.completed_causes(imputer, rng)
    basis, structure, terms = specify(sample, completed, some.outcomes, sought)
    estimation = Estimation(basis, terms, Prior.of(terms, sceptical=True), rng, seed)

    replicates = blocks = with_functions(as_blocks(some, imputer, basis, structure), basis)
    if (repeats := SIMULATED_PEOPLE // len(order)) > 1:
        repeated = people._replace(weights=people.weights / repeats).take(np.tile(people.places, repeats))
        replicates = with_functions(as_blocks(repeated, imputer, basis, structure), basis)
    clusters = None if design.clusters is None else design.units()
    share = 0.2 if sample.everyone else 0.6 if len(others.places) else 1
    sampled = Sampled(blocks, replicates, clusters)
    state = estimation.settle(structure, sampled, lambda done: progress(share * done))
    log_likelihood = state.log_likelihood
    if len(others.places):
        blocks = blocks + as_blocks(others, imputer, basis, structure)
        sampled = Sampled(blocks, blocks, clusters)
        state = estimation.advance(state, sampled, FINAL_PASSES)
    if sample.everyone:
        state = _on_everyone(
            estimation, state, sampled, sample.everyone, lone, imputer, lambda done: progress(0.3 + 0.7 * done)
        )

    estimate = terms.parameters(state.coefficients)
    draws = estimation.draws(state, SCENARIOS)
    parts = zip(*(terms.change(draw).parts() for draw in draws), strict=True)
    deviations = Parameters.of_parts([np.array(part, np.float32) for part in parts])
    loadings = _loadings(Conditional.of(state.structure, estimate.at(basis.functions(basis.standardised(completed)))))
    direction = float(np.copysign(loadings.any(), loadings[0].mean()))
    sizes = np.sqrt((loadings**2).mean(1))
    kinds = _supported_kinds(estimation, state)
    model = FactorModel(basis, state.structure, estimate, deviations, sample.acts_on, kinds, direction, sizes)
    return _Attempt(model, log_likelihood, _reverses(loadings))


def _on_everyone(
    estimation: Estimation,
    state: State,
    sampled: Sampled,
    everyone: Everyone,
    lone: dict[int, Floats],
    imputer: Imputer,
    progress: Progress,
) -> State:
    """The last round, on more people than fit in memory."""
    weights, passes = everyone.design.counts, count()

    def blocks() -> Iterator[Block]:
        progress(next(passes) / STREAMED_PASSES)
        for rows, causes, outcomes in everyone.placed():
            people = People(causes, outcomes, weights[rows], np.arange(rows.start, rows.stop))
            yield from as_blocks(people.without_outcomes_at(lone), imputer, estimation.basis, state.structure)

    return estimation.extend(state, sampled, blocks, weights.sum(), STREAMED_PASSES)


def _loadings(model: Conditional) -> Floats:
    """Each outcome's correlation with the factor, given each row's causes: [outcome, row]. 0 if both are tiny."""
    of_factor = model.coefficients[LOADING:]
    if not len(of_factor):
        return np.zeros_like(model.spread)[model.structure.main_scores]
    shared = (of_factor**2).sum(0)
    return (np.sign(of_factor[0]) * np.sqrt(shared / (shared + model.spread**2 + 0.02**2)))[model.structure.main_scores]


def _reverses(loadings: Floats) -> bool:
    """Whether some rows' loadings, [outcome, row], point clearly against others'."""
    along = np.linalg.eigh(loadings @ loadings.T)[1][:, -1] @ loadings
    return bool(min(-np.quantile(along, 0.01), np.quantile(along, 0.99)) > LEAST_CORRELATION)


def _supported_kinds(estimation: Estimation, state: State) -> tuple[Kind, ...]:
    """Those of the batches that are in the model, with odds of 20 to 1 on having a term."""
    assert state.averaged
    kept = state.averaged.kept
    odds = zip(estimation.terms.batches, state.averaged.marginals.log_odds, strict=True)
    kinds = {batch.kind for batch, log_odds in odds if log_odds > np.log(20) and kept[batch.members].sum() > 0.5}
    kinds.add(Kind.LINES)
    if len(state.structure.owners) > len(state.structure.main_scores):
        kinds.add(Kind.ZEROS)
    return tuple(kind for kind in Kind if kind in kinds)
