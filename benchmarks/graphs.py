"""`discover` beside other searches, on random graphs and on Sachs's data. See docs/benchmarks.md."""

import argparse
import importlib
import json
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from peers.searches import SEARCHES, Search
from tables import print_table
from threadpoolctl import threadpool_limits
from worlds import SEEDS

import iconet
from iconet.simulate import GraphWorld

RESULTS = Path(__file__).parent / "results" / "graphs"
Edges = set[tuple[str, str]]


def simulated(items: int, people: int, kind: str, missing: float, seed: int) -> tuple[pl.DataFrame, Edges]:
    world = GraphWorld(items, seed, kind)
    return world.table(people, seed + 1, missing), world.edges


def sachs(folder: Path, _: int) -> tuple[pl.DataFrame, Edges]:
    truth = re.findall(r"(\w+) --> (\w+)", (folder / "sachs.2005.ground.truth.graph.txt").read_text())
    return pl.read_csv(folder / "sachs.2005.continuous.txt", separator="\t", infer_schema_length=None), set(truth)


CASES: dict[str, Callable[[int], tuple[pl.DataFrame, Edges]]] = {
    "30 × 5,000": partial(simulated, 30, 5000, "linear", 0),
    "10% missing": partial(simulated, 30, 5000, "linear", 0.1),
    "skewed": partial(simulated, 30, 5000, "skewed", 0),
    "nonlinear": partial(simulated, 30, 5000, "nonlinear", 0),
    "79 × 153,514": partial(simulated, 79, 153_514, "linear", 0),
    "79 × 153,514, 10% missing": partial(simulated, 79, 153_514, "linear", 0.1),
}


def ours(table: pl.DataFrame, **options: object) -> Edges:
    edges = iconet.discover(table, quiet=True, **options).edges
    return {*edges.select("source", "target").rows(), *edges.filter(directed=False).select("target", "source").rows()}


def theirs(search: Search, table: pl.DataFrame) -> Edges:
    with threadpool_limits(1, "blas"):  # Each is faster so, on two cores.
        found = search(table.cast(pl.Float64).fill_null(strategy="mean").to_numpy(order="c", writable=True))
    return {(table.columns[source], table.columns[target]) for source, target in np.argwhere(found)}


METHODS = {name: partial(theirs, search) for name, search in SEARCHES.items()} | {
    "iconet's NOTEARS": partial(ours, search="notears"),
    "iconet, no bootstrap": partial(ours, bootstrap=0),
    "iconet": ours,
}
# These take minutes for each set.
SKIPPED = {(case, method) for case in CASES if case.startswith("79") for method in ("NOTEARS", "PC")}
SKIPPED |= {("79 × 153,514, 10% missing", method) for method in ("iconet", "iconet's NOTEARS")}


def judge(found: Edges, truth: Edges) -> dict[str, float]:
    links, true_links = ({frozenset(edge) for edge in each} for each in (found, truth))
    decided = {(source, target) for source, target in found if (target, source) not in found}
    return {
        "F1": 2 * len(links & true_links) / (len(links) + len(true_links)),
        "right": len(decided & truth),
        "wrong": len({(target, source) for source, target in decided} & truth),
    }


def measure(case: str, method: str, seed: int, again: bool) -> dict[str, object]:
    path = RESULTS / f"{case} {method} {seed}.json"
    if again or not path.exists():
        table, truth = CASES[case](seed)
        started = time.perf_counter()
        found = METHODS[method](table)
        path.write_text(json.dumps({"seconds": time.perf_counter() - started} | judge(found, truth)))
        print(case, method, seed, path.read_text(), file=sys.stderr, flush=True)
    return {"case": case, "method": method} | json.loads(path.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sachs", type=Path, help="the folder with Sachs's data and graph")
    parser.add_argument("--cases", nargs="*")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--again", action="store_true", help="do not reuse earlier results")
    options = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    for module in ("dagma.linear", "causallearn.search.ConstraintBased.PC", "iconet._discover"):
        importlib.import_module(module)  # Or the first run would be timed with it.
    if options.sachs:
        CASES["Sachs"] = partial(sachs, options.sachs)
    rows = [
        measure(case, method, seed, options.again)
        for case in options.cases or CASES
        for method in options.methods
        for seed in SEEDS["holdout"][: 1 if case == "Sachs" else None]
        if (case, method) not in SKIPPED
    ]
    means = pl.DataFrame(rows).group_by("case", "method", maintain_order=True).mean()
    print_table(means.with_columns(share_wrong=pl.col("wrong") / (pl.col("right") + pl.col("wrong"))), 3)


if __name__ == "__main__":
    main()
