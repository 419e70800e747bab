"""Simulated survey files of any size, for timing: text ids, PHQ-9 and GAD-7 items, a total, and Likert causes."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import tomlkit

from iconet.simulate import ItemSumWorld

AT_ONCE = 50_000  # People drawn.
ITEMS = [f"phq{n}" for n in range(1, 10)] + [f"gad{n}" for n in range(1, 8)]


def write(path: Path, people: int, causes: int, seed: int, skipping: float) -> Path:
    """The answers as .csv or .parquet, and their study beside them, whose path is returned.

    The share `skipping` of the people skip two causes and an item each.
    """
    world = ItemSumWorld(seed, causes=causes, gain=0.3)
    parts = (_part(world, start, min(AT_ONCE, people - start), seed, skipping) for start in range(0, people, AT_ONCE))
    table = pl.concat(parts)
    if path.suffix == ".csv":
        table.write_csv(path)
    else:
        pq.write_table(table.to_arrow(), path)  # As pandas would, in row groups of a million.
    outcomes = {
        "phq": {"instrument": "PHQ-9", "items": ITEMS[:9]},
        "gad": {"instrument": "GAD-7", "items": ITEMS[9:]},
        "stress": {"range": [0, 15], "better": "lower"},
    }
    signs = dict(zip(world.cause_names, world.questions.weights[:, 0], strict=False))
    levers = {name: {"range": [0, 4], "better": "lower" if sign >= 0 else "higher"} for name, sign in signs.items()}
    study = path.with_suffix(".toml")
    study.write_text(tomlkit.dumps({"id": "id", "outcomes": outcomes, "causes": levers}))
    return study


def _part(world: ItemSumWorld, start: int, size: int, seed: int, share: float) -> pl.DataFrame:
    rng = np.random.default_rng([seed, start])
    people = world.draw(size, rng.integers(2**32))
    causes, items = people.causes.copy(), world.items(people, people.causes)
    skipping = np.flatnonzero(rng.random(size) < share)
    for answers, width in ((causes, causes.shape[1]), (causes, causes.shape[1]), (items, len(ITEMS))):
        answers[skipping, rng.integers(width, size=len(skipping))] = np.nan
    values = np.c_[causes, items[:, : len(ITEMS)], items[:, len(ITEMS) :].sum(1)]
    table = pl.DataFrame(values, [*world.cause_names, *ITEMS, "stress"], orient="row", nan_to_null=True)
    return table.select(pl.format("P{}", pl.int_range(start, start + size)).alias("id"), pl.all().cast(pl.Int64))


if __name__ == "__main__":  # In a process of its own, whose memory is then not counted as the next one's.
    write(Path(sys.argv[1]), *map(int, sys.argv[2:5]), float(sys.argv[5]))
