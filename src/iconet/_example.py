"""`iconet.example`."""

import tomllib
from functools import cache

import numpy as np
import polars as pl

from iconet._model import Model, fit
from iconet.simulate import DemoWaves

_PEOPLE = 600
_STUDY = {
    "population": "simulated adults",
    "id": "id",
    "outcomes": {"depression": {"range": [0, 27], "better": "lower"}, "anxiety": {"range": [0, 21], "better": "lower"}},
    "causes": {
        "poor_sleep": {"range": [0, 4], "better": "lower"},
        "lonely": {"range": [0, 4], "better": "lower"},
        "woman": {"fixed": True},
    },
}


@cache
def example(*, waves: bool = False) -> tuple[Model, pl.DataFrame]:
    """A small model to try things on, and the 600 simulated people that it was fitted to.

    Each step of `poor_sleep` adds 2 points to `depression` and 1 to `anxiety`, and each step of `lonely` 1 to both,
    except at the ends of the scales. With `waves`, it is a model of 300 other people, who were asked up to five times.

    >>> model, people = example()
    >>> people.columns
    ['id', 'poor_sleep', 'lonely', 'woman', 'depression', 'anxiety']
    """
    if waves:
        cohort = DemoWaves(0, people=300, waves=5)
        return fit(cohort.table, tomllib.loads(cohort.study_file), quiet=True), cohort.table
    rng = np.random.default_rng(0)
    poor_sleep, lonely, woman = (rng.integers(0, levels, _PEOPLE) for levels in (5, 5, 2))
    factor, *noise = rng.normal(size=(3, _PEOPLE))
    depression = 3 + 2 * poor_sleep + lonely + woman + 2.5 * factor + 1.5 * noise[0]
    anxiety = 3 + poor_sleep + lonely + woman + 2 * factor + 1.5 * noise[1]
    people = pl.DataFrame(
        {
            "id": [f"P{number}" for number in range(1, _PEOPLE + 1)],
            "poor_sleep": poor_sleep,
            "lonely": lonely,
            "woman": woman,
            "depression": depression.round().clip(0, 27).astype(int),
            "anxiety": anxiety.round().clip(0, 21).astype(int),
        }
    )
    return fit(people, _STUDY, quiet=True), people
