"""Bias from gaps in a confounder, in simulated worlds where the cause has no effect. See docs/benchmarks.md."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit
from tables import print_table
from worlds import SEEDS

import iconet

GROUP_MEANS = np.array([np.nan, 1, -1, 1.2, -1.2, 0])  # Of the groups 1 to 5.
# How the confounders a and b act on both the cause and the outcome. Each has an SD of about 1.
SHAPES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "lines": lambda a, b: (a + b) / 2**0.5,
    "U": lambda a, b: (a**2 - 1) / 2**0.5,
    "two Us": lambda a, b: (a**2 + b**2 - 2) / 2,
    "product": lambda a, b: a * b,
    "step": lambda a, b: 2.0 * (a > 0.5) - 0.6,
    "groups": lambda a, b: GROUP_MEANS[a.astype(int)],
}


@dataclass(frozen=True)
class World:
    shape: str
    people: int = 2000
    blank: float = 0.2
    lacking: tuple[str, ...] = ("a",)
    by_outcome: bool = False  # whether people who score higher have more of the gaps
    nominal: bool = False  # whether groups are declared to have no order
    strength: float = 1  # of the confounding, in SDs of the outcome's noise
    bystanders: int = 0  # further causes, which do nothing

    def draw(self, binary: bool, seed: int) -> tuple[pl.DataFrame, dict[str, Any]]:
        """A table and its study."""
        rng, size = np.random.default_rng(seed), self.people
        columns = {name: rng.normal(size=size) for name in ["a", "b", *(f"x{n}" for n in range(self.bystanders))]}
        if self.shape == "groups":
            columns["a"] = rng.integers(1, 6, size).astype(float)
        confounding = SHAPES[self.shape](columns["a"], columns["b"])
        cause, outcome = confounding + rng.normal(size=size), self.strength * confounding + rng.normal(size=size)
        chance = self.blank * (2 * expit(2 * (outcome - np.median(outcome)) / outcome.std()) if self.by_outcome else 1)
        for name in self.lacking:
            columns[name][rng.random(size) < chance] = np.nan
        table = pl.DataFrame(columns | {"cause": (cause > 0) * 1 if binary else cause, "y": outcome}, nan_to_null=True)
        if self.nominal:
            table = table.with_columns(pl.format("group {}", pl.col("a").cast(int)).alias("a"))
        return table, {"outcomes": {"y": {}}, "causes": {"cause": {}} | {name: {"fixed": True} for name in columns}}


WORLDS = {
    "U": World("U"),
    "product": World("product"),
    "groups coded 1-5": World("groups"),
    "nominal groups, 40% blank": World("groups", blank=0.4, nominal=True),
    "step, 40% blank": World("step", blank=0.4),
    "U, 40% blank by outcome": World("U", blank=0.4, by_outcome=True),
    "product, both 40% blank": World("product", blank=0.4, lacking=("a", "b")),
    "two Us, both 40% blank": World("two Us", blank=0.4, lacking=("a", "b")),
    "lines, both 40% blank by outcome": World("lines", blank=0.4, lacking=("a", "b"), by_outcome=True),
    "U, 300 people, 10 causes": World("U", people=300, bystanders=7),
    "product, 300 people, 10 causes": World("product", people=300, bystanders=7),
    "U, three times as strong": World("U", strength=3),
}


def measure(name: str, binary: bool, seed: int) -> dict[str, object]:
    """The answers are of a rise of the cause by 1, whose true effect is 0 for everyone."""
    table, study = WORLDS[name].draw(binary, seed)
    change = {"set": {"cause": 1}} if binary else {"shift": {"cause": 1}}
    contrast = change | ({"versus": {"cause": 0}} if binary else {})
    complete, model = table.drop_nulls(), iconet.fit(table, study, seed=seed, quiet=True)
    effect = model.effect(table, **contrast).row(0, named=True)
    dropped = iconet.fit(complete, study, seed=seed, quiet=True).effect(complete, **contrast).row(0, named=True)
    answers = model.what_if(table.filter(pl.col("cause") == 0) if binary else table, **change)
    row = {
        "world": name,
        "binary": binary,
        "effect": effect["mean_change"],
        "covers": effect["low"] <= 0 <= effect["high"],
        "width": effect["high"] - effect["low"],
        "what-if": answers["change"].mean(),
        "what-if covers": answers.select(pl.col("observed").is_between("low", "high").mean()).item(),
        "complete rows' effect": dropped["mean_change"],
        "complete rows' width": dropped["high"] - dropped["low"],
    }
    print(seed, row, file=sys.stderr, flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SEEDS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--worlds", nargs="*", choices=WORLDS, default=list(WORLDS))
    options = parser.parse_args()
    first = SEEDS[options.suite][0]
    cases = product(options.worlds, (True, False), range(first, first + options.seeds))
    rows = pl.DataFrame(measure(*case) for case in cases)
    print_table(rows.group_by("world", "binary", maintain_order=True).mean(), 3)


if __name__ == "__main__":
    main()
