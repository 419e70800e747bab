"""Counterfactuals that flow along edges, beside DoWhy's gcm with the same graph. See docs/benchmarks.md."""

import argparse
import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from tables import print_table
from worlds import SEEDS

import iconet
from iconet.simulate import FlowWorld, People

RESULTS = Path(__file__).parent / "results" / "total-effects"
FITTED, ASKED, GAIN = 3000, 600, 0.4
QUESTIONS = list(product((0, 1), (-1, 1)))  # Each cause with a child goes a step down, and up.
Answers = Callable[[FlowWorld, People, People, int], list[np.ndarray]]


def shifted(world: FlowWorld, people: People, cause: int, step: int) -> np.ndarray:
    return (people.causes[:, cause] + step).clip(*world.cause_ranges[cause] or (None, None))


def ours(world: FlowWorld, fitted: People, asked: People, seed: int) -> list[np.ndarray]:
    model = iconet.fit(world.table(fitted), world.study, seed=seed, quiet=True)
    answers = (model.what_if(world.table(asked), shift={f"x{j + 1}": step}) for j, step in QUESTIONS)
    return [each["counterfactual"].to_numpy().reshape(-1, 3) for each in answers]


def dowhy(world: FlowWorld, fitted: People, asked: People, seed: int) -> list[np.ndarray]:
    from peers import gcm

    edges = [[world.cause_names.index(name) for name in edge] for edge in world.study["edges"]]
    parents = {child: [source for source, target in edges if target == child] for child in (1, 2)}
    children = {
        child: gcm.fit(fitted.causes[:, own], fitted.causes[:, [child]], seed) for child, own in parents.items()
    }
    outcomes, answers = gcm.fit(fitted.causes, world.outcomes(fitted, fitted.causes), seed), []
    for cause, step in QUESTIONS:
        before, after = asked.causes, asked.causes.copy()
        after[:, cause] = shifted(world, asked, cause, step)
        for child in range(cause + 1, 3):
            moved = children[child](before[:, parents[child]], before[:, [child]], after[:, parents[child]])
            after[:, child] = moved[:, 0].clip(*world.cause_ranges[child] or (None, None))
        scores = outcomes(before, world.outcomes(asked, before), after)
        answers.append(scores.clip(*world.outcome_ranges[0] or (None, None)))
    return answers


def best(world: FlowWorld, _: People, asked: People, __: int) -> list[np.ndarray]:
    return [world.best_total(asked, cause, shifted(world, asked, cause, step)) for cause, step in QUESTIONS]


METHODS: dict[str, Answers] = {"best": best, "gcm": dowhy, "iconet": ours}


def measure(structure: str, ordinal: bool, gain: float, seed: int, again: list[str]) -> dict[str, object]:
    world = FlowWorld(structure, seed, ordinal=ordinal, gain=gain)
    fitted, asked, answers = world.draw(FITTED, seed), world.draw(ASKED, seed + 1), {}
    for name, method in METHODS.items():
        path = RESULTS / f"{structure} {ordinal} {gain} {seed} {name}.npy"
        if name in again or not path.exists():
            np.save(path, method(world, fitted, asked, seed))
        answers[name] = np.load(path)
    truth = [world.outcomes(asked, world.flowed(asked, j, shifted(world, asked, j, step))) for j, step in QUESTIONS]
    spread = world.outcomes(asked, asked.causes).std(0)
    errors = {name: np.mean(np.abs(answers[name] - answers["best"]) / spread) for name in ("gcm", "iconet")}
    errors |= {f"{name} from the truth": np.mean(np.abs(each - truth) / spread) for name, each in answers.items()}
    row = {"factor scales effects": gain > 0, "ordinal": ordinal, "structure": structure} | errors
    print(seed, row, file=sys.stderr, flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SEEDS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--again", nargs="*", choices=METHODS, default=[])
    options = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    cases = product((GAIN, 0.0), (False, True), ("chain", "triangle", "simpson"), SEEDS[options.suite][: options.seeds])
    rows = pl.DataFrame(
        measure(structure, ordinal, gain, seed, options.again) for gain, ordinal, structure, seed in cases
    )
    means = rows.group_by(rows.columns[:3], maintain_order=True).mean()
    print_table(means.with_columns(share=pl.col("iconet") / pl.col("gcm")), 3)


if __name__ == "__main__":
    main()
