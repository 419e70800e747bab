"""The estimators of a study with `time`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from iconet._arrays import Bools, Ints
from iconet._design import Design
from iconet._panel import Panel
from iconet._work import Progress
from iconet.model import Child
from iconet.model.waves import PanelSample, WavesModel
from iconet.study import Codebook, Coded, Prepared


def fit_over_time(
    prepared: Prepared, parents: dict[int, Ints], seed: int, stages: Iterator[Progress], described: bool
) -> tuple[WavesModel, WavesModel | None, dict[int, Child]]:
    """The outcomes' model, that without their overlap, and those of the causes downstream that change within people.

    The first keeps its effects within and between people side by side, if it is to be `described`.
    """
    from iconet.fitting.waves import fit_waves_model, side_by_side

    codebook, rest = prepared.codebook, None
    whole = _sample(prepared, codebook, lambda part: part)
    model = fit_waves_model(whole, seed, next(stages))
    if described:
        model = replace(model, contrasts=side_by_side(model, whole, np.array([not x.fixed for x in codebook.causes])))
    if codebook.without_overlap:
        sample = _sample(prepared, codebook.without_overlap, lambda part: part.without_overlap or part)
        rest = fit_waves_model(sample, seed, next(stages))
    children = {
        j: Child(j, own, fit_waves_model(whole.of_cause(j, own), seed, next(stages)))
        for j, own in parents.items()
        if model.followed[j]
    }
    return model, rest, children


def one_row_each(prepared: Prepared) -> Prepared:
    """Each person's earliest row among their fullest, for the parts of a model that count a row as a person."""
    coded = prepared.coded
    return prepared._replace(coded=replace(coded.only(fullest_rows(coded.panel)), waves=None), everyone=None)


def fullest_rows(panel: Panel) -> Bools:
    """Causes count before outcomes. A column that is mostly asked in other waves adds a row of those who gave it."""
    gaps = np.isnan(panel.causes)
    order = np.lexsort((panel.time, np.isnan(panel.outcomes).sum(1), gaps.sum(1), panel.person))
    chosen = np.zeros(len(order), bool)
    for known in (np.ones(len(order), bool), *~gaps.T, *~np.isnan(panel.outcomes).T):
        holders = order[known[order]]
        firsts = holders[np.diff(panel.person[holders], prepend=-1) != 0]
        if 2 * np.count_nonzero(chosen & known) < len(firsts):
            chosen[firsts[~np.isin(panel.person[firsts], panel.person[chosen & known])]] = True
    return chosen


def _sample(prepared: Prepared, codebook: Codebook, scored: Callable[[Coded], Coded]) -> PanelSample:
    """`scored` picks the outcomes that belong to this codebook: whole, or without their overlap."""
    coded, cohort = scored(prepared.coded), prepared.everyone
    return PanelSample(
        coded.panel,
        [cause.scale for cause in codebook.causes],
        codebook.modelled_scales(coded),
        codebook.acts_on,
        codebook.starts,
        np.array([cause.randomised for cause in codebook.causes]),
        prepared.people or _of_people(prepared.coded),
        (lambda: (scored(part).panel for part in cohort)) if cohort else None,
    )


def _of_people(coded: Coded) -> Design:
    """From the rows' design. Someone who has no row here has no weight."""
    person = coded.panel.person
    first = np.zeros(person.max() + 1, int)
    first[person] = np.arange(len(person))
    design = coded.design.only(first)
    return design._replace(weights=design.weights * (np.bincount(person) > 0))
