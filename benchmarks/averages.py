"""Bias, coverage and width of the 95% intervals of averages in the worlds of average_worlds.py. See docs/benchmarks.md.

Each fitted model is kept under results/, so a second run only asks. Give `--refit` after a change to fitting.
"""

import argparse
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from average_worlds import WORLDS, Cell, Question, World
from scipy.special import stdtrit
from tables import print_table

import iconet

RESULTS = Path(__file__).parent / "results" / "averages"
FIRST_SEED = {"tuning": 0, "holdout": 100_000}  # Never tune on the holdout.
KINDS = list(dict.fromkeys(question.kind for world in WORLDS.values() for question in world.questions))
CELL = ["kind", "world", "question", "outcome", "figure", "row", "people"]


def fitted(world: World, table: pl.DataFrame, seed: int, refit: bool) -> iconet.Model:
    """The file is named by all that the fit is given, so an edited world is fitted afresh."""
    given = f"{table.write_csv()}{world.study}{world.discover}{seed}"
    path = RESULTS / "models" / f"{hashlib.sha256(given.encode()).hexdigest()[:24]}.iconet"
    if refit or not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        iconet.fit(table, world.study, discover=world.discover, seed=seed, quiet=True).save(path)
    return iconet.load(path)


def read_cell(answer: pl.DataFrame, question: Question, cell: Cell) -> dict[str, float | None]:
    rows = answer.filter(outcome=cell.outcome)
    if cell.row:
        rows = rows.filter(pl.col("part" if question.through else "group").cast(pl.String) == cell.row)
    row, prefix = rows.row(0, named=True), "" if cell.figure == "mean_change" else f"{cell.figure}_"
    return {"estimate": row[cell.figure]} | {name: row.get(prefix + name) for name in ("se", "low", "high")}


def regression(world: World, question: Question, table: pl.DataFrame, outcome: str) -> dict[str, float]:
    """Least squares on the complete rows, with a straight line for each cause and HC2 errors.

    The estimate is the mean of d·β, where d is how far a person's causes move. As in `effect`, it stands for the
    population, so its variance includes that of the mean of d.
    """
    causes = list(world.study["causes"])
    rows = table.drop_nulls([*causes, outcome])

    def design(change: Any) -> np.ndarray:
        do = world.intervention(change)
        return np.column_stack([np.ones(len(rows)), *(do(name, rows[name].to_numpy()) for name in causes)])

    x, y, moves = design({}), rows[outcome].to_numpy(), design(question.change) - design({"set": question.versus})
    projection = np.linalg.pinv(x)
    slopes, leverage = projection @ y, (x * projection.T).sum(1)
    residuals, changes = (y - x @ slopes) / np.sqrt(1 - leverage), moves @ slopes
    influence = moves.mean(0) @ projection * residuals + (changes - changes.mean()) / len(x)
    half_width = stdtrit(len(x) - x.shape[1], 0.975) * np.linalg.norm(influence)
    return {"regression_low": changes.mean() - half_width, "regression_high": changes.mean() + half_width}


def measure(name: str, kinds: list[str], sizes: list[int], seeds: range, refit: bool) -> Iterator[dict[str, Any]]:
    """A row for each figure of each data set. A refusal or a failed fit leaves the estimate empty."""
    world = WORLDS[name]
    asked = [(question, world.truth(question)) for question in world.questions if question.kind in kinds]
    for people in sizes if asked else []:
        print(f"{name}, {people} people", file=sys.stderr, flush=True)
        for seed in seeds:
            table, model = world.sample(people, seed), None
            for question, truths in asked:
                try:
                    model = model or fitted(world, table, seed, refit)
                    answer = question.ask(model, table)
                except (iconet.InputError, iconet.FitError) as error:
                    print(f"Seed {seed}, {question}: {error}", file=sys.stderr)
                    answer = None
                for cell, truth in truths.items():
                    row = {"kind": question.kind, "world": name, "question": str(question), **cell._asdict()}
                    row |= {"people": people, "seed": seed, "truth": truth, "widest": question.widest}
                    if answer is not None:
                        row |= read_cell(answer, question, cell)
                    if cell.figure == "mean_change" and not cell.row:
                        row |= regression(world, question, table, cell.outcome)
                    yield row


def summary(rows: pl.DataFrame) -> pl.DataFrame:
    """An answer with no interval counts as a miss. Width is compared only where regression is right."""
    truth, spread = pl.col("truth"), pl.std("estimate")
    width, regression_width = pl.col("high") - pl.col("low"), pl.col("regression_high") - pl.col("regression_low")
    return rows.group_by(CELL, maintain_order=True).agg(
        truth.first(),
        width.count().alias("answered"),
        ((pl.col("estimate") - truth).mean() / spread).alias("bias/SD"),
        truth.is_between("low", "high").fill_null(False).mean().alias("covered"),
        (pl.mean("se") / spread).alias("SE/SD"),
        spread.alias("SD"),
        pl.when(pl.first("widest").is_not_null()).then(width.mean() / regression_width.mean()).alias("width"),
        pl.first("widest"),
        truth.is_between("regression_low", "regression_high").mean().alias("regression covered"),
    )


def by_kind(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.group_by("kind", "people", maintain_order=True).agg(
        pl.len().alias("cells"),
        pl.mean("covered").alias("mean covered"),
        pl.min("covered").alias("least covered"),
        pl.col("bias/SD").abs().max().alias("most bias/SD"),
        pl.mean("SE/SD").alias("mean SE/SD"),
        (pl.col("width") / pl.col("widest")).max().alias("most width/widest"),
        pl.mean("regression covered"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=FIRST_SEED)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=list(WORLDS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[300, 2000], help="numbers of people")
    parser.add_argument("--sets", type=int, default=200, help="data sets of each size")
    parser.add_argument("--refit", action="store_true")
    parser.add_argument("--out", type=Path, help="a CSV file for every data set's figures")
    options = parser.parse_args()
    seeds = range(FIRST_SEED[options.suite], FIRST_SEED[options.suite] + options.sets)
    numbers = ["truth", "widest", "estimate", "se", "low", "high", "regression_low", "regression_high"]
    schema = (
        dict.fromkeys(CELL, pl.String) | {"people": pl.Int64, "seed": pl.Int64} | dict.fromkeys(numbers, pl.Float64)
    )
    found = [
        row for name in options.worlds for row in measure(name, options.kinds, options.sizes, seeds, options.refit)
    ]
    rows = pl.DataFrame(found, schema).fill_nan(None)
    if options.out:
        rows.write_csv(options.out)
    cells = summary(rows).sort("people", pl.col("kind").cast(pl.Enum(KINDS)), maintain_order=True)
    print_table(cells, 3)
    print_table(by_kind(cells), 3)


if __name__ == "__main__":
    main()
