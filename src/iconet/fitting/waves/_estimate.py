"""From people's rows to the fitted model of waves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from iconet._arrays import Floats
from iconet._errors import InputError, count
from iconet._panel import Panel
from iconet._work import Progress, one_blas_thread
from iconet.fitting.factor._information import covariance_root
from iconet.fitting.factor._links import design_links
from iconet.fitting.factor._optimiser import maximise
from iconet.fitting.waves._effects import comparisons
from iconet.fitting.waves._findings import factor_of, gain_sd, supported_kinds
from iconet.fitting.waves._likelihood import Likelihood, Local
from iconet.fitting.waves._prior import Prior
from iconet.fitting.waves._specification import FEWEST_CHANGERS, specify_terms
from iconet.fitting.waves._start import starting_point
from iconet.fitting.waves._variogram import fit_courses, usual_gap
from iconet.model.waves import PanelSample, WavesModel
from iconet.model.waves._steps import Steps, blocks
from iconet.model.waves._system import Structure

SEARCH_ROWS, SEARCH_PEOPLE = 20_000, 500  # The first rounds run on whichever is more, and a last one on everyone.
PASSES = 8, 15, 30  # The most in each round. The prior's variances are learnt between them.
FINAL_PASSES = 4  # Each leaves about a fifth of the distance still to go.


def fit_waves_model(sample: PanelSample, seed: int, progress: Progress) -> WavesModel:
    with one_blas_thread():
        return _fit(sample, np.random.default_rng(seed), progress)


def _fit(sample: PanelSample, rng: np.random.Generator, progress: Progress) -> WavesModel:
    panel = informative(sample.panel, sample)
    some = random_part(panel, rng, SEARCH_ROWS, SEARCH_PEOPLE)
    steps = Steps.of(some)
    if len(steps.counts) < 2 or steps.counts[1] < FEWEST_CHANGERS:
        repeated = count(int(steps.counts[1:2].sum()))
        raise InputError(f"Only {repeated} answered twice or more, and waves need {FEWEST_CHANGERS}. Take out `time`.")
    gap, terms = usual_gap(steps), specify_terms(sample, panel)
    seen = [own[~np.isnan(own)] for own in panel.outcomes.T]
    links = design_links(np.arange(len(seen)), seen, sample.outcome_scales)
    courses = fit_courses(some, terms.causes.of(some.causes), terms.followed[terms.causes.column], gap)
    structure, prior = Structure(terms, courses, links.family), Prior.of(terms, links, gap)

    start = starting_point(structure, some, prior, gap)
    vector, held = prior.vector(start), [structure.rows(block) for block in _blocks(some)]
    likelihood = Likelihood(structure, sample.design, lambda: held, start.coefficients)
    is_part = sample.everyone is not None or len(some.time) < len(panel.time)
    local = likelihood.around(prior, vector)
    for done, passes in enumerate(PASSES, 1):
        vector = _climb(likelihood, prior, vector, _information(local, len(steps.people)), passes)
        likelihood.coefficients, local = prior.parameters(vector).coefficients, likelihood.around(prior, vector)
        if done < len(PASSES):
            prior = prior.relearnt(local.score + local.information @ vector[prior.coefficients], local.information)
        progress(done / (len(PASSES) * (2 if is_part else 1)))

    information = _information(local, len(steps.people))
    if is_part:
        parts = sample.everyone or (lambda: iter([panel]))

        def everyone() -> Iterator[Panel]:
            return (block for part in parts() for block in _blocks(informative(part, sample)))

        likelihood = Likelihood(structure, sample.design, everyone, likelihood.coefficients)
        information *= sample.design.weights.sum() / sample.design.weights[steps.people].sum()
        vector = _climb(likelihood, prior, vector, information, FINAL_PASSES)
        local = likelihood.around(prior, vector)
        progress(1)

    at, rows = prior.parameters(vector), structure.rows(some)
    effects = comparisons(terms, rows, prior, at.coefficients, local, rng)
    return WavesModel(
        structure,
        at,
        *effects,
        acts_on=sample.acts_on,
        gained=terms.followed[terms.cause],
        supported=supported_kinds(terms, rows, prior, vector, information, effects.within),
        factor=factor_of(structure, rows, at),
        gain_sd=gain_sd(at, rows),
        usual_gap=gap,
    )


def informative(panel: Panel, sample: PanelSample) -> Panel:
    """The rows of people who have a weight and an outcome."""
    people = panel.person[~np.isnan(panel.outcomes).all(1) & (sample.design.weights[panel.person] > 0)]
    return panel.take(np.isin(panel.person, people))


def random_part(panel: Panel, rng: np.random.Generator, rows: int, fewest: int) -> Panel:
    """Whole people: those who make up so many rows, and no fewer than the `fewest`."""
    people, lengths = np.unique(panel.person, return_counts=True)
    order = rng.permutation(len(people))
    taken = max(int(np.searchsorted(lengths[order].cumsum(), rows)) + 1, fewest)
    return panel.take(np.isin(panel.person, people[order[:taken]]))


def _blocks(panel: Panel) -> list[Panel]:
    return [panel.take(rows) for rows in blocks(panel)]


def _information(local: Local, people: int) -> Floats:
    """The outer product of the scores (Berndt and others, 1974), which needs many more people than parameters.

    So it is shrunk to the coefficients' own information beside the rest's diagonal.
    """
    plain = block_diag(local.information, np.diag(np.diag(local.products)[len(local.score) :]))
    trust = people / (people + len(plain))
    return trust * local.products + (1 - trust) * plain


def _climb(likelihood: Likelihood, prior: Prior, start: Floats, information: Floats, passes: int) -> Floats:
    root, everything = covariance_root(prior.variance, information), np.arange(len(start))
    return maximise(
        partial(likelihood.with_gradient, prior), start, everything, root, prior.variance, passes
    ).coefficients
