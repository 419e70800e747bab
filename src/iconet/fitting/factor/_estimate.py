"""From a sample to the fitted factor model."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._work import Progress, one_blas_thread
from iconet.fitting.factor._blocks import IMPUTATIONS, Block, People, as_blocks, with_functions
from iconet.fitting.factor._information import Sampled
from iconet.fitting.factor._main_effects import FEWEST_HOLDERS, RAMPS
from iconet.fitting.factor._prior import Prior
from iconet.fitting.factor._rounds import Estimation, State
from iconet.fitting.factor._specification import specify
from iconet.fitting.factor._start import LEAST_CORRELATION
from iconet.model import Everyone, FactorModel, Imputer, Sample
from iconet.model._factor_model import SCENARIOS
from iconet.model._kinds import Kind
from iconet.model._likelihood import Conditional
from iconet.model._parameters import LOADING, Parameters

SEARCH_PEOPLE = 12_000  # The rounds run on this many, and then once more on everyone in memory.
SIMULATED_PEOPLE = 4096  # A smaller sample is repeated this far when Fisher's information is simulated.
FINAL_PASSES, STREAMED_PASSES = 12, 5  # Each leaves about a tenth of the distance still to go.


def fit_factor_model(sample: Sample, imputer: Imputer, seed: int, progress: Progress) -> FactorModel:
    with one_blas_thread():
        model = _fit(sample, imputer, seed, progress, seek_factor=True)
        if model.direction and np.sort(model.loadings)[-2:].prod() < LEAST_CORRELATION / 2:
            # What the start took for a factor was its own misfit.
            return _fit(sample, imputer, seed, progress, seek_factor=False)
        return model


def _fit(sample: Sample, imputer: Imputer, seed: int, progress: Progress, seek_factor: bool) -> FactorModel:
    rng = np.random.default_rng(seed)
    order = rng.permutation(np.flatnonzero(~np.isnan(sample.outcomes).all(1) & (sample.design.weights > 0)))
    order = order[np.argsort(~_first_holders(sample, order), kind="stable")]
    design = sample.design.only(order)
    lone = _lone_levels(sample, order)
    people = _unless_lone(
        People(sample.causes[order], sample.outcomes[order], design.counts, np.arange(len(order))), lone
    )
    some, others = people.take(slice(SEARCH_PEOPLE)), people.take(slice(SEARCH_PEOPLE, None))
    completed = _completed(some, imputer, rng)
    basis, structure, terms, is_continuous = specify(sample, completed, some.outcomes, seek_factor)
    estimation = Estimation(basis, terms, Prior.of(terms, sceptical=True), is_continuous, rng, seed)

    replicates = blocks = with_functions(as_blocks(some, imputer, basis, structure), basis)
    if (repeats := SIMULATED_PEOPLE // len(order)) > 1:
        repeated = people._replace(weights=people.weights / repeats).take(np.tile(people.places, repeats))
        replicates = with_functions(as_blocks(repeated, imputer, basis, structure), basis)
    clusters = None if design.clusters is None else design.units()
    share = 0.2 if sample.everyone else 0.6 if len(others.places) else 1
    state = estimation.settle(structure, Sampled(blocks, replicates, clusters), lambda done: progress(share * done))
    if len(others.places):
        blocks = blocks + as_blocks(others, imputer, basis, structure)
        state = estimation.advance(state, Sampled(blocks, blocks, clusters), FINAL_PASSES)
    if sample.everyone:
        state = _on_everyone(estimation, state, sample.everyone, lone, imputer, lambda done: progress(0.3 + 0.7 * done))

    assert state.averaged
    estimate = terms.parameters(state.coefficients)
    draws = estimation.draws(state, SCENARIOS)
    parts = zip(*(terms.change(draw).parts() for draw in draws), strict=True)
    deviations = Parameters.of_parts([np.array(part, np.float32) for part in parts])
    loadings = _loadings(Conditional.of(state.structure, estimate.at(basis.functions(basis.standardised(completed)))))
    direction = float(np.copysign(loadings.any(), loadings[0].mean()))
    sizes = np.sqrt((loadings**2).mean(1))
    kinds = _supported_kinds(estimation, state)
    return FactorModel(basis, state.structure, estimate, deviations, sample.acts_on, kinds, direction, sizes)


def _first_holders(sample: Sample, order: Ints) -> Bools:
    """True for one holder of each level of each cause that has few, so that no level is missed in a large sample."""
    holders = np.zeros(len(order), bool)
    for column, scale in zip(sample.causes.T, sample.cause_scales, strict=True):
        if scale.nominal or scale.levels <= RAMPS + 1:
            holders[np.unique(column[order], return_index=True)[1]] = True
    return holders


def _lone_levels(sample: Sample, order: Ints) -> dict[int, Floats]:
    """For each nominal or binary cause, the levels that very few hold. Their coefficients would give them away."""
    lone = {}
    for j, scale in enumerate(sample.cause_scales):
        if scale.nominal or scale.levels == 2:
            levels, holders = np.unique(sample.causes[order, j], return_counts=True)
            lone[j] = levels[holders < FEWEST_HOLDERS]
    return lone


def _unless_lone(people: People, lone: dict[int, Floats]) -> People:
    """Without the outcomes of those who hold such a level."""
    outcomes = people.outcomes.copy()
    for j, levels in lone.items():
        outcomes[np.isin(people.causes[:, j], levels)] = np.nan
    return people._replace(outcomes=outcomes)


def _completed(people: People, imputer: Imputer, rng: np.random.Generator) -> Floats:
    """Their causes, with one imputation drawn for each person who has gaps."""
    causes, has_gaps = people.causes.copy(), np.isnan(people.causes).any(1)
    if has_gaps.any():
        values, log_weights = imputer.impute(causes[has_gaps], IMPUTATIONS)
        causes[has_gaps] = values[np.arange(len(values)), (log_weights + rng.gumbel(size=log_weights.shape)).argmax(1)]
    return causes


def _on_everyone(
    estimation: Estimation,
    state: State,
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
            yield from as_blocks(_unless_lone(people, lone), imputer, estimation.basis, state.structure)

    return estimation.extend(state, blocks, weights.sum(), STREAMED_PASSES)


def _loadings(model: Conditional) -> Floats:
    """Each outcome's correlation with the factor, given each row's causes: [outcome, row]. 0 if both are tiny."""
    of_factor = model.coefficients[LOADING:]
    if not len(of_factor):
        return np.zeros_like(model.spread)[model.structure.main_scores]
    shared = (of_factor**2).sum(0)
    return (np.sign(of_factor[0]) * np.sqrt(shared / (shared + model.spread**2 + 0.02**2)))[model.structure.main_scores]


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
