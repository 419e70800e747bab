"""The seven components of the Pittsburgh sleep quality index, each from 0 to 3 (Buysse and others, 1989)."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

# Someone who seems to lie in bed so long, from before 13:00, has written 11:00 for 23:00.
LONGEST_NIGHT = 16


class Component(NamedTuple):
    items: tuple[int, ...]  # of the 18: questions 1 to 4, 5a to 5j, and 6 to 9
    score: Callable[..., pl.Series]  # from those items' codes


def _above(values: pl.Series, *cuts: float) -> pl.Series:
    """How many of the cuts each value exceeds."""
    return sum(((values.round(6) > cut).cast(pl.Float64) for cut in cuts), values * 0)


def _efficiency(bedtime: pl.Series, rising: pl.Series, slept: pl.Series) -> pl.Series:
    in_bed = (rising - bedtime) % 24
    in_bed -= 12.0 * ((in_bed >= LONGEST_NIGHT) & (bedtime < 13)).cast(pl.Float64)
    return _above(-100 * slept / in_bed.replace(0, None), -85, -75, -65)


COMPONENTS = {
    "quality": Component((15,), lambda rating: rating),
    "latency": Component((2, 5), lambda minutes, often: _above(_above(minutes, 15, 30, 60) + often, 0, 2, 4)),
    "duration": Component((4,), lambda slept: _above(-slept, -7, -6, -5)),
    "efficiency": Component((1, 3, 4), _efficiency),
    "disturbances": Component(tuple(range(6, 15)), lambda first, *others: _above(sum(others, first), 0, 9, 18)),
    "medication": Component((16,), lambda often: often),
    "daytime_dysfunction": Component((17, 18), lambda awake, enthusiasm: _above(awake + enthusiasm, 0, 2, 4)),
}


def items_of(components: tuple[str, ...]) -> list[int]:
    return sorted({item for name in components for item in COMPONENTS[name].items})


def total_of(components: tuple[str, ...], codes: list[pl.Series]) -> pl.Series:
    """`codes` are those of the components' items, in the form's order. A gap in any leaves no score."""
    own = {item: column.cast(pl.Float64) for item, column in zip(items_of(components), codes, strict=True)}
    first, *others = (COMPONENTS[name].score(*map(own.get, COMPONENTS[name].items)) for name in components)
    return sum(others, first)
