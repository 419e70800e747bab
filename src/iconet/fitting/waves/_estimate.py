"""From people's rows to the fitted model of waves."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from iconet._arrays import Floats
from iconet._errors import InputError, count
from iconet._panel import Panel
from iconet._work import Progress, one_blas_thread
from iconet.fitting._links import design_links
from iconet.fitting._optimiser import covariance_root, maximise
from iconet.fitting.waves._effects import comparisons
from iconet.fitting.waves._findings import factor_of, gain_sd, supported_kinds
from iconet.fitting.waves._likelihood import Likelihood, Local
from iconet.fitting.waves._prior import Prior
from iconet.fitting.waves._specification import FEWEST_CHANGERS, specify_terms
from iconet.fitting.waves._start import starting_point
from iconet.fitting.waves._variogram import fit_courses, usual_gap
from iconet.model.waves import PanelSample, WavesModel
from iconet.model.waves._steps import Steps, blocks
from iconet.model.waves._system import Rows, Structure

# The rows or the people, whichever are more, of the first two rounds and of the third. A fourth takes everyone.
FIRST_PART, SECOND_PART = (3000, 100), (20_000, 500)
PASSES = 8, 25, 20, 2  # The most in each round. In the last, each step leaves about a fifth of the distance to go.
TOLERANCE = 0.2  # A round ends when it expects to gain less log likelihood than this.


def fit_waves_model(sample: PanelSample, seed: int, progress: Progress) -> WavesModel:
    with one_blas_thread():
        return _fit(sample, np.random.default_rng(seed), progress)


def _fit(sample: PanelSample, rng: np.random.Generator, progress: Progress) -> WavesModel:
    panel = informative(sample.panel, sample)
    some = random_part(panel, rng, *SECOND_PART)
    steps = Steps.of(some)
    if len(steps.counts) < 2 or steps.counts[1] < FEWEST_CHANGERS:
        repeated = count(int(steps.counts[1:2].sum()))
        raise InputError(f"Only {repeated} answered twice or more, and waves need {FEWEST_CHANGERS}. Take out `time`.")
    gap, terms = usual_gap(steps), specify_terms(sample, panel)
    seen = [own[~np.isnan(own)] for own in panel.outcomes.T]
    links = design_links(np.arange(len(seen)), seen, sample.outcome_scales)
    courses = fit_courses(some, terms.causes.of(some.causes), terms.followed[terms.causes.column], gap)
    structure, prior = Structure(terms, courses, links.family), Prior.of(terms, links, gap)

    vector = prior.vector(starting_point(structure, some, prior, gap))
    prior, vector, information, local = _rounds(
        structure, sample, _parts(sample, panel, some, rng), prior, vector, progress
    )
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


def _parts(sample: PanelSample, panel: Panel, some: Panel, rng: np.random.Generator) -> list[Panel | None]:
    """The people of each round, who never get fewer. None is everyone, where they are too many to hold."""
    few = random_part(some, rng, *FIRST_PART)
    few = few if 2 * len(few.time) < len(some.time) else some
    return [few, few, some, *([None] if sample.everyone or len(some.time) < len(panel.time) else [])]


def _rounds(
    structure: Structure,
    sample: PanelSample,
    parts: list[Panel | None],
    prior: Prior,
    vector: Floats,
    progress: Progress,
) -> tuple[Prior, Floats, Floats, Local]:
    """The prior, the posterior mode, the information there, and everyone's likelihood around it.

    The prior's variances are learnt between the rounds. The curvature that BFGS finds in a few people is scaled up to
    more, who then need few passes.
    """
    for done, (part, passes) in enumerate(zip(parts, PASSES, strict=False)):
        if not done or part is not parts[done - 1]:
            likelihood = Likelihood(structure, sample.design, _reader(structure, sample, part), np.zeros(0))
        likelihood.coefficients = prior.parameters(vector).coefficients
        weights = sample.design.weights[slice(None) if part is None else np.unique(part.person)]
        if part is not None:
            local = likelihood.around(prior, vector)
            if done:
                prior = prior.relearnt(local.score + local.information @ vector[prior.coefficients], local.information)
        if part is parts[0]:
            for_each_person = _information(local, len(weights)) / weights.sum()
        vector, information = _climb(likelihood, prior, vector, for_each_person * weights.sum(), passes, part is None)
        for_each_person = information / weights.sum()
        progress((done + 1) / len(parts))
    return prior, vector, information, likelihood.around(prior, vector)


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


def _reader(structure: Structure, sample: PanelSample, part: Panel | None) -> Callable[[], Iterable[Rows | Panel]]:
    """Of a part's blocks, which are held in memory, or else of everyone's, which are made afresh in each pass."""
    if part is not None:
        held = [structure.rows(block) for block in _blocks(part)]
        return lambda: held
    parts = sample.everyone or (lambda: iter([sample.panel]))
    return lambda: (block for own in parts() for block in _blocks(informative(own, sample)))


def _climb(
    likelihood: Likelihood, prior: Prior, start: Floats, information: Floats, passes: int, is_near: bool
) -> tuple[Floats, Floats]:
    """Where it ends, and the information as BFGS has corrected it on the way.

    Where the mode `is_near`, one more step is taken without a pass to try it.
    """
    root, everything = covariance_root(prior.variance, information), np.arange(len(start))
    found = maximise(
        partial(likelihood.with_gradient, prior), start, everything, root, prior.variance, passes, TOLERANCE
    )
    assert found.inverse_hessian is not None
    spread = np.sqrt(np.outer(prior.variance, prior.variance))
    sizes, axes = np.linalg.eigh(root.T @ found.inverse_hessian @ root / spread)
    step = is_near * found.gradient @ found.inverse_hessian @ root
    return found.coefficients + step, (axes * (1 / sizes - 1).clip(0)) @ axes.T / spread
