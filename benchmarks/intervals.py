"""How often a person's 90% interval holds the truth. See docs/benchmarks.md."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri
from tables import print_table
from worlds import SEEDS, SUITES, questions

import iconet
from iconet.simulate import LikertWorld, LinearWorld, People, World

LEVEL, ASKED, LARGE = 0.9, 300, 1.5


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    suite, first = SUITES[options.suite], SEEDS[options.suite][0] * 10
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
        for seed in range(first, first + options.seeds)
        for table in for_people(world(seed), people, seed)
    )
    ratio, large = pl.mean("width") / pl.mean("true_width"), pl.col("covered").filter("large").mean()
    means = rows.group_by("world", maintain_order=True).agg(
        pl.mean("covered"), width_ratio=ratio, covered_if_large=large
    )
    print_table(means, 3)


if __name__ == "__main__":
    main()
