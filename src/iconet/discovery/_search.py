"""From a survey to a graph's edges, with how often each is found again in resampled people."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from iconet._arguments import checked_seed
from iconet._arrays import Floats, Ints
from iconet._errors import InputError, suggest
from iconet._limits import NODES
from iconet._work import Progress, one_blas_thread
from iconet.discovery._knowledge import knowledge
from iconet.discovery._resampling import effective_counts, resampled
from iconet.graph import Direction, Knowledge, Traits, covariance, directions, natural_order, notears, order_search
from iconet.reading import Survey
from iconet.study import Study, Variable, settle

RESAMPLES = {"order": 50, "notears": 0}  # By default. NOTEARS is run as published, with none.
NOTEARS_THRESHOLD = 0.3  # The least weight that its authors keep.
# Restarts of the order search without a gain, before it ends. Past as many nodes, they cost more and get fewer.
PATIENCE, RESAMPLE_PATIENCE = 40, 4
STABLE = 0.5  # An edge that fewer of the resamples have gets no direction from the data, and is not proposed.
SURE = 0.8  # A direction is discovered only if this share of the resamples that have the edge agree on it.


@dataclass(frozen=True)
class Found:
    study: Study
    edges: pl.DataFrame  # source, target, weight, directed, stability, direction
    parts: tuple[tuple[str, str], ...]  # each cause that is an item of an outcome, with that outcome
    search: str
    people: int
    notes: tuple[str, ...]

    @property
    def roles(self) -> dict[str, str]:
        causes = {name: "fixed" if cause.fixed else "cause" for name, cause in self.study.causes.items()}
        return dict(sorted((causes | dict.fromkeys(self.study.outcomes, "outcome")).items()))


def find_graph(
    survey: Survey,
    study: Study,
    search: str,
    bootstrap: int | None,
    threshold: float | None,
    seed: int,
    progress: Progress,
) -> Found:
    _check(study, search, bootstrap, threshold)
    rng, resamples = np.random.default_rng(checked_seed(seed)), RESAMPLES[search] if bootstrap is None else bootstrap
    codebook, coded, notes, *_ = settle(survey, study)
    coded = coded.only(coded.design.weights > 0)
    # By name, so that the order of the columns decides no tie.
    by_name = sorted(enumerate(codebook.causes + codebook.outcomes), key=lambda each: each[1].name)
    nodes, values = [node for _, node in by_name], np.hstack([coded.causes, coded.modelled])[:, [j for j, _ in by_name]]
    known, values = knowledge(study, nodes), _ordered(values, nodes)
    counts, units = effective_counts(values, coded.design), coded.design.units()
    run = _searcher(values, counts, known, search, NOTEARS_THRESHOLD if threshold is None else threshold, rng)

    kinds, weights = run(None)
    linked, pointed = np.zeros((2, *kinds.shape))
    for done in range(resamples):
        progress((done + 1) / (resamples + 1))
        again = run(resampled(units, rng))[0]
        linked, pointed = linked + (again + again.T > 0), pointed + (again > Direction.UNDECIDED)
    if search == "order":
        kinds[(kinds == Direction.DISCOVERED) & (pointed < SURE * linked)] = Direction.UNDECIDED
    kinds[(kinds > 0) & ~known.forced & (linked < STABLE * resamples)] = Direction.UNDECIDED

    # An undecided edge is listed by its names, whichever way the search happened to leave it.
    for i, j in np.argwhere(np.tril(kinds == Direction.UNDECIDED)):
        for table in (kinds, weights):
            table[i, j], table[j, i] = 0, table[i, j]
    rows = [
        (
            nodes[i].name,
            nodes[j].name,
            weights[i, j],
            bool(kinds[i, j] > Direction.UNDECIDED),
            linked[i, j] / resamples if resamples else None,
            Direction(kinds[i, j]).name.lower(),
        )
        for i, j in np.argwhere(kinds)
    ]
    schema = {"source": str, "target": str, "weight": float, "directed": bool, "stability": float, "direction": str}
    parts = tuple((cause, outcome) for outcome, split in codebook.splits.items() for cause in split.parts)
    return Found(study, pl.DataFrame(rows, schema, orient="row"), parts, search, len(values), notes)


def _searcher(
    values: Floats, counts: Floats, known: Knowledge, search: str, threshold: float, rng: np.random.Generator
) -> Callable[[Floats | None], tuple[Ints, Floats]]:
    """What gives each edge's `Direction` and weight, from each person's multiplier if it is a resample."""
    traits = Traits.behind(values, counts) if search == "order" else None

    def run(multipliers: Floats | None) -> tuple[Ints, Floats]:
        drawn = counts if multipliers is None else counts * multipliers
        if traits is None:
            edges, weights = notears(covariance(values, drawn), known, threshold)
            return np.select([edges & known.forced, edges], [Direction.ASSUMED, Direction.DISCOVERED]), weights
        correlation, people = traits.correlation(drawn)
        patience = min(PATIENCE, PATIENCE**2 // len(people))
        if multipliers is not None:
            patience = RESAMPLE_PATIENCE * patience**2 // PATIENCE**2
        with one_blas_thread():
            edges, weights = order_search(correlation, people, traits.reliability, known, patience, rng)
        return directions(edges, known), weights

    return run


def _ordered(values: Floats, nodes: list[Variable]) -> Floats:
    """With the levels of each nominal cause in the order that the other columns give them."""
    unordered = np.array([node.unordered for node in nodes])
    for j in np.flatnonzero(unordered):
        others, levels = values[:, ~unordered], np.unique(values[~np.isnan(values[:, j]), j])
        others = np.nan_to_num((others - np.nanmean(others, 0)) / np.nanstd(others, 0))
        values[:, j] = np.interp(values[:, j], levels, np.argsort(natural_order(values[:, j], levels, others)))
    return values


def _check(study: Study, search: str, bootstrap: int | None, threshold: float | None) -> None:
    if search not in RESAMPLES:
        raise InputError(f"The search {search!r} is unknown. {suggest(search, RESAMPLES)}")
    if bootstrap is not None and (bootstrap < 0 or bootstrap % 1):
        raise InputError(f"`bootstrap` is the number of resamples, 0 or more, but it is {bootstrap}.")
    if threshold is not None and (search != "notears" or not 0 <= threshold < math.inf):
        raise InputError("`threshold` applies to the search 'notears', and must be 0 or more.")
    NODES.check(nodes := len(study.causes) + len(study.outcomes), "This graph would have")
    if not study.causes or nodes < 2:
        raise InputError(
            f"A graph needs 2 columns or scores, one of them a cause, but there are {nodes}. {NODES.advice}"
        )
