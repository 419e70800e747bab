"""From a survey and its study to a model."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from iconet._arguments import checked_seed
from iconet._errors import DIVERGED, FitError, InputError, count, suggest
from iconet._recipe import Recipe
from iconet._work import Progress, stage
from iconet.discovery import Rule, find_graph, with_causes, with_inputs
from iconet.fitting._fitted import Fitted
from iconet.fitting._imputer import fit_imputer, fit_support
from iconet.fitting._methods import DEFAULT, METHODS
from iconet.fitting._ties import fit_ties
from iconet.fitting._waves import fit_over_time, one_row_each
from iconet.model import Child, Estimator, Everyone, Imputer, Sample
from iconet.reading import Survey
from iconet.study import LEAST_PEOPLE, Codebook, Coded, Prepared, Study, in_order, prepare


def fit_survey(
    survey: Survey, study: Study, method: str, recipe: Recipe, discover: bool, seed: int, progress: Progress
) -> tuple[Fitted, tuple[str, ...]]:
    """Also returns what was left out, in sentences."""
    _check(method, recipe, discover)
    kind, seed = METHODS[method], checked_seed(seed)
    if discover and kind.as_published:
        study = with_inputs(survey, study, dict.fromkeys(study.outcomes, Rule(recipe.threshold, recipe.top_items)))
    elif discover:
        study = with_causes(find_graph(survey, study, "order", 0, None, seed, progress))
    prepared = prepare(survey, study, kind.as_published)
    return replace(_fit_prepared(study, prepared, method, recipe, seed, progress), discovered=discover), prepared.notes


def refit(fitted: Fitted, study: Study, prepared: Prepared, progress: Progress) -> Fitted:
    """A model of other people or causes, fitted in the same way."""
    return _fit_prepared(study, prepared, fitted.method_name, fitted.recipe, fitted.seed, progress, described=False)


def _fit_prepared(
    study: Study,
    prepared: Prepared,
    method_name: str,
    recipe: Recipe,
    seed: int,
    progress: Progress,
    described: bool = True,
) -> Fitted:
    codebook, method = prepared.codebook, METHODS[method_name]
    people = one_row_each(prepared) if codebook.clock else prepared
    whole, rest = _sample(people, codebook, lambda part: part), None
    if codebook.without_overlap:
        rest = _sample(people, codebook.without_overlap, lambda part: part.without_overlap or part)
    parents = _parents(study, codebook, prepared.coded)
    stages = (stage(progress, n, 1 + (rest is not None) + len(parents)) for n in itertools.count())
    try:
        imputer = _imputer_of(whole)
        ties = fit_ties(whole, imputer)
        estimator: Estimator
        overlap_estimator: Estimator | None
        if codebook.clock:
            estimator, overlap_estimator, followed = fit_over_time(prepared, parents, seed, stages, described)
        else:
            estimator, followed = method.fit(whole, imputer, recipe, seed, next(stages)), {}
            overlap_estimator = method.fit(rest, imputer, recipe, seed, next(stages)) if rest else None
        children = followed | {
            j: _fit_edge(whole, j, own, seed, next(stages)) for j, own in parents.items() if j not in followed
        }
    except np.linalg.LinAlgError as error:
        raise FitError(DIVERGED) from error
    fitted = Fitted(
        study=study,
        codebook=codebook,
        imputer=imputer,
        support=fit_support(whole.causes, imputer),
        ties=ties,
        children=tuple(children[j] for j in parents),
        estimator=estimator,
        overlap_estimator=overlap_estimator,
        method_name=method_name,
        recipe=recipe,
        seed=seed,
        versions={package: version(package) for package in ("iconet", "jax", "jaxlib", "numpy", "scipy")},
    )
    if not fitted.is_finite:
        raise FitError(DIVERGED)
    return fitted


def _imputer_of(sample: Sample) -> Imputer:
    return fit_imputer(sample.causes, sample.outcomes, sample.cause_scales, sample.design.weights)


def _fit_edge(whole: Sample, position: int, parents: np.ndarray, seed: int, progress: Progress) -> Child:
    sample = whole.of_cause(position, parents)
    return Child(position, parents, DEFAULT.fit(sample, _imputer_of(sample), Recipe(), seed, progress))


def _check(method: str, recipe: Recipe, discover: bool) -> None:
    if method not in METHODS:
        raise InputError(f"The method {method!r} is unknown. {suggest(method, METHODS)}")
    changed = [name for name, value in vars(recipe).items() if value != getattr(Recipe, name)]
    if changed and not METHODS[method].as_published:
        raise InputError(f"`{changed[0]}` is an option of the method 'paper'. The method {method!r} needs none.")
    if not discover and {"threshold", "top_items"} & {*changed}:
        raise InputError(
            "`threshold` and `top_items` say how inputs are discovered. Add `discover`, or leave them out."
        )


def _sample(prepared: Prepared, codebook: Codebook, scored: Callable[[Coded], Coded]) -> Sample:
    """`scored` picks the outcomes that belong to this codebook: whole, or without their overlap."""
    coded, cohort, scales = scored(prepared.coded), prepared.everyone, [cause.scale for cause in codebook.causes]
    everyone = None
    if cohort:
        everyone = Everyone(cohort.design, lambda: ((part.causes, scored(part).modelled) for part in cohort))
    outcomes = codebook.modelled_scales(coded)
    changeable = np.array([not cause.fixed for cause in codebook.causes])
    design = prepared.coded.design
    return Sample(coded.causes, coded.modelled, scales, outcomes, codebook.acts_on, changeable, design, everyone)


def _parents(study: Study, codebook: Codebook, coded: Coded) -> dict[int, np.ndarray]:
    """Of each cause that an edge leads to, upstream ones first. What is adjusted for acts on them all."""
    names, parents = [cause.name for cause in codebook.causes], {}
    for source, target in study.edges:
        if codebook.causes[names.index(target)].unordered:
            raise InputError(f"An edge leads to {target}, whose answers have no order to move along. Take it out.")
        both = np.count_nonzero(~np.isnan(coded.causes[:, [names.index(source), names.index(target)]].sum(1)))
        if both < LEAST_PEOPLE:
            raise InputError(
                f"{source} and {target} are both known for {count(int(both))}, and an edge needs {LEAST_PEOPLE}."
            )
    for target in in_order(study.edges):
        if any(target == each for _, each in study.edges):
            acts = [cause.fixed or (cause.name, target) in study.edges for cause in codebook.causes]
            parents[names.index(target)] = np.flatnonzero(acts)
    return parents
