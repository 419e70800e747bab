"""Counterfactual error of iconet and its peers in simulated worlds. See docs/benchmarks.md.

Each fit's result is kept under results/, so an interrupted run resumes. `--again iconet` measures a method afresh.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import shutil
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from tables import print_table
from worlds import SEEDS, SUITES, Question, questions

import iconet
from iconet.simulate import People, World

RESULTS = Path(__file__).parent / "results"
PEERS = {
    "linear": ("linear", {}),
    "gcm": ("gcm", {}),
    "affine flow": ("flows", {}),
    "spline flow": ("flows", {"spline": True}),
    "joint flow": ("flows", {"joint": True}),
    "Keras recipe": ("keras_recipe", {}),
}
METHODS = ["no change", *PEERS, "iconet"]


@lru_cache(1)
def prepare(suite: str, name: str, seed: int) -> tuple[World, People, People, np.ndarray]:
    """The world, the people to fit, the people to ask about, and the best answers [question, person, outcome]."""
    case = SUITES[suite][name]
    world = case.world(seed)
    fitted, asked = world.draw(case.fitted, 1000 + seed), world.draw(case.asked, 2000 + seed)
    best = [world.best_answer(asked, question.apply(world, asked.causes)) for question in questions(world)]
    return world, fitted, asked, np.stack(best)


def answerer(method: str, world: World, fitted: People, asked: People, seed: int) -> Callable[[Question], np.ndarray]:
    observed = world.outcomes(asked, asked.causes)
    if method == "no change":
        return lambda _: observed
    if method == "iconet":
        model, table = iconet.fit(world.table(fitted), study=world.study, seed=seed), world.table(asked)
        return lambda q: model.what_if(table, **{q.verb: q.values})["counterfactual"].to_numpy().reshape(len(table), -1)
    module, options = PEERS[method]
    peer = importlib.import_module(f"peers.{module}")
    answer = peer.fit(fitted.causes, world.outcomes(fitted, fitted.causes), seed, **options)
    low, high = np.transpose([ends or (-np.inf, np.inf) for ends in world.outcome_ranges])
    return lambda q: answer(asked.causes, observed, q.apply(world, asked.causes)).clip(low, high)


def measure(suite: str, name: str, seed: int, methods: list[str]) -> None:
    for method in methods:
        path = RESULTS / suite / method / f"{name} {seed}.json"
        if path.exists():
            continue
        world, fitted, asked, best = prepare(suite, name, seed)
        answer = answerer(method, world, fitted, asked, seed)
        errors = np.abs(np.stack([answer(question) for question in questions(world)]) - best)
        errors /= world.outcomes(asked, asked.causes).std(0)
        central = (np.abs(asked.causes - asked.causes.mean(0)) <= 2.5 * asked.causes.std(0)).all(1)
        result = {"world": name, "method": method, "error": errors.mean(), "central": errors[:, central].mean()}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
        print(f"{name}, seed {seed}, {method}: {errors.mean():.4f}", flush=True)


def summary(suite: str) -> pl.DataFrame:
    """Mean error over the seeds, for the methods that have finished them all."""
    results = pl.DataFrame([json.loads(path.read_text()) for path in (RESULTS / suite).glob("*/*.json")])
    means = results.filter(pl.len().over("world", "method") == len(SEEDS[suite])).group_by("world", "method").mean()
    errors = means.pivot("method", index="world", values="error")
    peers = [peer for peer in PEERS if peer in errors.columns]
    targets = pl.DataFrame([{"world": name, "target": case.target} for name, case in SUITES[suite].items()])
    table = targets.join(errors, "world", maintain_order="left")
    table = table.select("world", *(method for method in METHODS if method in errors.columns), "target")
    if "iconet" not in errors.columns or not peers:
        return table
    central = means.filter(method="iconet").select("world", pl.col("central").alias("iconet within 2.5 SD"))
    share = (pl.col("iconet") / pl.min_horizontal(peers)).alias("share of best peer")
    return table.with_columns(share).join(central, "world", maintain_order="left")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=METHODS)
    parser.add_argument("--again", nargs="*", choices=METHODS, default=[])
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    for method in options.again:
        shutil.rmtree(RESULTS / options.suite / method, ignore_errors=True)
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"], "1"))
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        jobs = [
            pool.submit(measure, options.suite, name, seed, options.methods)
            for seed in SEEDS[options.suite]
            for name in SUITES[options.suite]
        ]
        for job in jobs:
            job.result()
    print_table(summary(options.suite), 4)


if __name__ == "__main__":
    main()
