"""How often 90% intervals hold the truth, for a person and for an average. See docs/benchmarks.md."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri, stdtrit
from tables import print_table
from worlds import SEEDS, SUITES, Question, questions

import iconet
from iconet.simulate import LikertWorld, LinearWorld, People, World

LEVEL, ASKED, LARGE = 0.9, 300, 1.5
AVERAGES = {
    "x1 up a step": Question("shift", {"x1": 1}),
    "x1 to 0": Question("set", {"x1": 0}),
    "x2 to 0, no effect": Question("set", {"x2": 0}),
    "x3 to its rare top": Question("set", {"x3": 4}),
}


def true_width(world: LikertWorld, people: People, changed: np.ndarray) -> float:
    """Of the intervals of one who knows the mechanism: from draws of the factor and the noise, given each row."""
    rng, grid, draws = np.random.default_rng(0), np.linspace(-4.5, 4.5, 37), 200
    scores, centre = world.outcomes(people, people.causes).astype(int), world._centre(people.causes, grid[None])
    edges = [np.r_[-np.inf, cuts, np.inf] for cuts in world.cuts]
    ends = [np.transpose([each[own + step] for each, own in zip(edges, scores.T, strict=True)]) for step in (0, 1)]
    low, high = (ndtr((end[:, None] - centre) / world.spread) for end in ends)
    below = ((high - low).prod(-1) * np.exp(-(grid**2) / 2)).cumsum(1)
    person = np.repeat(np.arange(len(scores)), draws)
    point = (below[person, :-1] < rng.random((len(person), 1)) * below[person, -1:]).sum(1)
    noise = ndtri(rng.uniform(low[person, point], high[person, point]))
    drawn = world.outcomes(People(people.causes[person], grid[point, None], noise), changed[person])
    tails = np.quantile(
        drawn.reshape(len(scores), draws, -1), [0.5 - LEVEL / 2, 0.5 + LEVEL / 2], 1, method="inverted_cdf"
    )
    return np.ptp(tails, axis=0)[(changed != people.causes).any(1)].mean()


def for_people(world: World, people: int, seed: int) -> Iterator[pl.DataFrame]:
    """Among the people whom each question moves: the others' intervals are single points, and always right."""
    model = iconet.fit(world.table(world.draw(people, seed)), world.study, seed=seed, quiet=True)
    asked = world.draw(ASKED, seed + 1000)
    for question in questions(world):
        changed = question.apply(world, asked.causes)
        answers = model.what_if(world.table(asked), **{question.verb: question.values}, level=LEVEL)
        truth = pl.Series(world.outcomes(asked, changed).ravel())
        yield answers.select(
            covered=(pl.col("low") - 1e-4 <= truth) & (pl.col("high") + 1e-4 >= truth),
            width=pl.col("high") - pl.col("low"),
            large=pl.col("change").abs() > LARGE,
            true_width=pl.lit(
                true_width(world, asked, changed) if isinstance(world, LikertWorld) else None, pl.Float64
            ),
        ).filter(np.repeat((changed != asked.causes).any(1), len(world.outcome_names)))


def regression_width(people: People, scores: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """With a line for each cause and a term for the rare top level, which is the true form in the linear world."""
    before, after = (np.c_[np.ones(len(x)), x, x[:, 2] == 4] for x in (people.causes, changed))
    squares, freedom = np.linalg.lstsq(before, scores)[1], len(before) - before.shape[1]
    shift = (after - before).mean(0)
    return (
        2
        * stdtrit(freedom, (1 + LEVEL) / 2)
        * np.sqrt(squares / freedom * (shift @ np.linalg.solve(before.T @ before, shift)))
    )


def for_averages(world: World, people: int, seeds: range) -> Iterator[pl.DataFrame]:
    linear, crowd = isinstance(world, LinearWorld), world.draw(300_000, 10**6)
    top = world.cause_ranges[0][1]
    asked = AVERAGES if linear else {
        "x1 up a step": Question("shift", {"x1": 1}),
        "x2 to 0": Question("set", {"x2": 0}),
        "x3 to its top": Question("set", {"x3": top}),
        "the last to 0, no effect": Question("set", {world.cause_names[-1]: 0}),
    }  # fmt: skip
    before, after = (
        world.outcomes(crowd, crowd.causes),
        {name: world.outcomes(crowd, each.apply(world, crowd.causes)) for name, each in asked.items()},
    )
    cut = round(np.quantile(before[:, 0], 0.8), 1)
    truths = {
        name: ((each - before).mean(0), (each[:, 0] >= cut).mean() - (before[:, 0] >= cut).mean())
        for name, each in after.items()
    }
    group = crowd.causes[:, 3]
    gaps = {
        name: (each - before)[group == 2].mean(0) - (each - before)[group == 0].mean(0) for name, each in after.items()
    }
    for seed in seeds:
        drawn = world.draw(people, seed)
        model = iconet.fit(table := world.table(drawn), world.study, seed=seed, quiet=True)
        for name, question in asked.items():
            ask = partial(model.effect, table, **{question.verb: question.values}, level=LEVEL)
            (mean, risk), changed = truths[name], question.apply(world, drawn.causes)
            found, grouped = ask(case=f"y1>={cut}"), ask(by="x4").filter(group=2)
            yield found.select(
                question=pl.lit(name),
                covered=pl.lit(mean).is_between("low", "high"),
                width=pl.col("high") - pl.col("low"),
                regression=pl.lit(
                    regression_width(drawn, world.outcomes(drawn, drawn.causes), changed) if linear else None
                ).cast(float),
                bias=(pl.col("mean_change") - mean) / before.std(0),
                risk_covered=pl.lit(risk).is_between("risk_difference_low", "risk_difference_high"),
                difference_covered=(grouped["difference_low"] <= pl.Series(gaps[name]))
                & (grouped["difference_high"] >= pl.Series(gaps[name])),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("of", choices=["people", "linear", "Likert"], help="for a person, or for averages in a world")
    parser.add_argument("--seeds", type=int, help="by default 20 for people, and 200 for averages")
    options = parser.parse_args()
    suite, first = SUITES[options.suite], SEEDS[options.suite][0] * 10
    seeds = range(first, first + (options.seeds or (20 if options.of == "people" else 200)))
    if options.of == "people":
        worlds: dict[str, tuple[Callable[[int], World], int]] = {
            name: (suite[name].world, suite[name].fitted)
            for name in ("Likert, 7000", "Likert additive, 7000", "Likert, 700", "item sums")
        } | {
            "continuous": (partial(LinearWorld, outcomes=3, gain=0.3), 7000),
            "continuous additive": (LinearWorld, 7000),
        }
        rows = pl.concat(
            table.with_columns(world=pl.lit(name))
            for name, (world, people) in worlds.items()
            for seed in seeds
            for table in for_people(world(seed), people, seed)
        )
        ratio, large = pl.mean("width") / pl.mean("true_width"), pl.col("covered").filter("large").mean()
        print_table(
            rows.group_by("world", maintain_order=True).agg(
                pl.mean("covered"), width_ratio=ratio, covered_if_large=large
            ),
            3,
        )
        return
    world = LinearWorld(first) if options.of == "linear" else suite["Likert, 7000"].world(first)
    rows = pl.concat(
        table.with_columns(people=people) for people in (300, 3000) for table in for_averages(world, people, seeds)
    )
    means = rows.group_by("people", "question", maintain_order=True).mean()
    print_table(means.with_columns(width=pl.col("width") / pl.col("regression")).drop("regression"), 3)


if __name__ == "__main__":
    main()
