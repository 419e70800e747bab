"""Our NOTEARS beside the textbook version, on continuous linear data. See docs/benchmarks.md."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from peers import textbook_notears
from tables import print_table
from threadpoolctl import threadpool_limits
from worlds import SEEDS

import iconet
from iconet.simulate import GraphWorld

WEIGHTS = {"0.5 to 2, as NOTEARS's authors have them": (0.5, 2.0), "0.3 to 1": (0.3, 1.0)}


def timed(search: Callable[[pl.DataFrame], set], table: pl.DataFrame) -> tuple[set, float]:
    started = time.perf_counter()
    return search(table), time.perf_counter() - started


def textbook(table: pl.DataFrame) -> set:
    with threadpool_limits(1, "blas"):  # It is faster so, on two cores.
        weights = textbook_notears.search(table.to_numpy())
    return {(table.columns[source], table.columns[target]) for source, target in np.argwhere(weights)}


def ours(table: pl.DataFrame) -> set:
    return set(iconet.discover(table, search="notears", quiet=True).edges.select("source", "target").rows())


def measure(weights: tuple[float, float], seed: int) -> dict[str, float]:
    world = partial(GraphWorld, seed=seed, weights=weights)
    table, truth = world(30).traits(5000, seed + 1), world(30).edges
    (theirs, slow), (found, fast) = timed(textbook, table), timed(ours, table)
    return {
        "textbook s": slow,
        "iconet s": fast,
        "79 × 153,514 s": timed(ours, world(79).traits(153_514, seed + 1))[1],
        "edges": len(theirs),
        "differ": len(theirs ^ found),
        "textbook's errors": len(theirs ^ truth),
        "iconet's errors": len(found ^ truth),
    }


def main() -> None:
    ours(GraphWorld(5, 0).traits(100, 0))  # Or the first run would be timed with the imports.
    rows = pl.DataFrame(
        {"weights": name, "seed": seed} | measure(weights, seed)
        for name, weights in WEIGHTS.items()
        for seed in SEEDS["holdout"]
    )
    both = pl.concat([rows, rows.drop("seed").group_by("weights", maintain_order=True).mean()], how="diagonal_relaxed")
    print_table(both.with_columns(ratio=pl.col("textbook s") / pl.col("iconet s")), 2)


if __name__ == "__main__":
    main()
