"""From a survey and its study to a model."""

from dataclasses import replace
from importlib.metadata import version

import numpy as np

from iconet._errors import InputError, checked_seed, count, suggest
from iconet._recipe import Recipe
from iconet._work import Progress
from iconet.discovery import Rule, find_graph, with_causes, with_inputs
from iconet.fitting._fitted import Fitted
from iconet.methods import METHODS, CauseModel, Child, Sample
from iconet.reading import Survey
from iconet.study import LEAST_PEOPLE, Codebook, Coded, Study, in_order, prepare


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
    codebook, coded, notes = prepare(survey, study, kind.as_published)
    return fit_coded(study, codebook, coded, method, recipe, seed, progress), notes


def fit_coded(
    study: Study, codebook: Codebook, coded: Coded, method: str, recipe: Recipe, seed: int, progress: Progress
) -> Fitted:
    kind, parents, samples = METHODS[method], _parents(study, codebook, coded), [_sample(codebook, coded)]
    if codebook.without_overlap and coded.without_overlap:
        samples.append(_sample(codebook.without_overlap, replace(coded.without_overlap, design=coded.design)))

    def stage(number: int) -> Progress:
        return lambda share: progress((number + share) / (len(samples) + len(parents)))

    cause_model = CauseModel.fit(coded.causes, samples[0].cause_scales)
    whole, *rest = (kind.fit(sample, cause_model, recipe, seed, stage(n)) for n, sample in enumerate(samples))
    children = tuple(
        Child.fit(samples[0], child, own, seed, stage(n))
        for n, (child, own) in enumerate(parents.items(), len(samples))
    )
    versions = {package: version(package) for package in ("iconet", "jax", "jaxlib", "numpy", "scipy")}
    return Fitted(study, codebook, cause_model, children, method, whole, next(iter(rest), None), recipe, seed, versions)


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


def _sample(codebook: Codebook, coded: Coded) -> Sample:
    scales = [cause.scale for cause in codebook.causes]
    return Sample(coded.causes, coded.modelled, scales, codebook.modelled_scales(coded), codebook.acts_on, coded.design)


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
