"""A person's 95% interval in worlds that straight lines miss. See docs/benchmarks.md."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from tables import print_table

import iconet
from iconet.fitting.factor._rounds import Estimation
from iconet.model._kinds import Kind
from iconet.simulate import People, SurpriseWorld
from iconet.simulate._surprise import SURPRISES

ASKED, CLEAR = 300, 4.0
# The method is developed on `tuning` alone. `holdout` has other seeds and other shapes: never tune on it.
SUITES = {"tuning": (0, {"levels": 7, "others": 2}), "holdout": (1000, {"levels": 9, "others": 3})}


def world_of(suite: str, surprise: str, number: int, scale: float = 1) -> SurpriseWorld:
    """Every other world has a continuous first cause, and the surprise's size runs from 0.3 to 0.9, times `scale`."""
    first, shape = SUITES[suite]
    shape = shape | ({"levels": None} if number % 2 else {})
    return SurpriseWorld(first + number, surprise, size=scale * (0.3 + 0.15 * (number % 5)), **shape)


def only_lines_and_shapes(estimation: Estimation, state: Any) -> np.ndarray:
    """An infinite cost for every other kind of term."""
    costs = np.zeros(len(state.coefficients))
    for batch in estimation.terms.batches:
        costs[batch.members] = 0 if batch.kind in (Kind.LINES, Kind.SHAPE) else np.inf
    return costs


def with_true_terms(
    world: SurpriseWorld, fitted: People, asked: People, changed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The widths of a fit that is given the true terms, and each outcome's |t| for the surprise's.

    That is least squares where the noise is normal. Elsewhere the true terms are straight lines, and it is iconet with
    no others, but with the shape of its noise left free.
    """
    if not world.term(fitted.causes).any():
        with patch.object(Estimation, "_log_costs", only_lines_and_shapes):
            answers = what_if(world, fitted, asked)
        return (answers["high"] - answers["low"]).to_numpy().reshape(len(changed), -1), np.zeros(2)
    design, before, after = (np.c_[np.ones(len(x)), x, world.term(x)] for x in (fitted.causes, asked.causes, changed))
    coefficients, squares = np.linalg.lstsq(design, world.outcomes(fitted, fitted.causes))[:2]
    variance, inverse = squares / (len(design) - design.shape[1]), np.linalg.inv(design.T @ design)
    errors = np.sqrt(np.outer(((after - before) @ inverse * (after - before)).sum(1), variance))
    return 2 * 1.96 * errors, np.abs(coefficients[-1]) / np.sqrt(inverse[-1, -1] * variance)


def shift(world: SurpriseWorld) -> float:
    return 2 if world.levels else 1


def what_if(world: SurpriseWorld, fitted: People, asked: People) -> pl.DataFrame:
    model = iconet.fit(world.table(fitted), world.study, quiet=True)
    return model.what_if(world.table(asked), shift={"x1": shift(world)})


def measure(suite: str, surprise: str, people: int, number: int, scale: float = 1) -> dict:
    world, seed = world_of(suite, surprise, number, scale), SUITES[suite][0] + number
    fitted, asked = world.draw(people, seed + 10_000 * people), world.draw(ASKED, seed + 1)
    changed = asked.causes.copy()
    changed[:, 0] = (changed[:, 0] + shift(world)).clip(*world.cause_ranges[0] or (-np.inf, np.inf))
    answers, moved = what_if(world, fitted, asked), changed[:, 0] != asked.causes[:, 0]
    low, high, change = (answers[name].to_numpy().reshape(ASKED, -1)[moved] for name in ("low", "high", "change"))
    truth, observed = (world.outcomes(asked, causes)[moved] for causes in (changed, asked.causes))
    covered, true_change = (low - 1e-4 <= truth) & (truth <= high + 1e-4), truth - observed
    order = np.argsort(-np.abs(true_change.round(6)), 0, kind="stable")[: moved.sum() // 5]
    widths, t = with_true_terms(world, fitted, asked, changed)
    agrees = np.take_along_axis(change * true_change > 0, order, 0).mean(0) > 0.9
    return {
        "world": surprise,
        "people": people,
        "covered": covered.mean(),
        "largest fifth": np.take_along_axis(covered, order, 0).mean(),
        "width": (high - low).mean(),
        "true width": widths[moved].mean(),
        "clear": (t > CLEAR).sum(),
        "right sign": agrees[t > CLEAR].sum(),
        "error": np.abs(change - true_change).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--worlds", nargs="*", choices=SURPRISES, default=SURPRISES)
    parser.add_argument("--people", type=int, nargs="*", default=[150, 300, 1000])
    parser.add_argument("--fits", type=int, default=50)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the surprises' sizes")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    jobs = zip(
        *product([options.suite], options.worlds, options.people, range(options.fits), [options.scale]), strict=True
    )
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        rows = pl.DataFrame(list(pool.map(measure, *jobs, chunksize=10)))
    summary = rows.group_by("world", "people", maintain_order=True).agg(
        pl.mean("covered", "largest fifth", "error"),
        (pl.mean("width") / pl.mean("true width")).alias("width ratio"),
        pl.sum("clear", "right sign"),
    )
    print_table(summary, 3)


if __name__ == "__main__":
    main()
