"""A cause or an outcome as a model knows it: how it is read, and the scale that the fitted people showed it to have."""

import math
from typing import Self

import msgspec
import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._errors import InputError, UnusableColumnError, listing
from iconet._scale import Scale
from iconet._words import show
from iconet.study._item import POOLED, Item
from iconet.study._measure import Measure
from iconet.study._rounding import rounded_ends, rounded_reach
from iconet.study._spec import Entry, Outcome
from iconet.study._thresholds import FEW_LEVELS, FEWEST, SMALLEST_CELL

MOST_STEPS = 64  # A fractional score with more steps than this is taken as continuous.
# Single precision holds the squares of values that lie this far apart, or as many times closer than 1.
WIDEST = 1e12
PILE = 0.02  # This share of people at the lowest or highest value of a continuous score shows a floor or a ceiling.


class Variable(msgspec.Struct, frozen=True, kw_only=True):
    """This is part of the model file's format."""

    measure: Measure
    low: float | None
    high: float | None
    step: float  # 0 where continuous
    nominal: bool
    declared: bool  # whether the ends are known, and not merely inferred from the values seen
    held: tuple[int, ...]  # people at each level, where there are few levels; a pool is not among them
    reach: tuple[float, float]  # a low and a high value that FEWEST people reach, nearly the furthest such
    span: float  # the width of the range, or of the values seen (rounded) where an end is open or lies beyond them
    fixed: bool = False
    randomised: bool = False
    causes: tuple[str, ...] | None = None

    @classmethod
    def seen_in(cls, measure: Measure, entry: Entry, scores: Floats, complete: Floats, source: str) -> Self:
        """`scores` has no gaps, and `complete` are those of them that were not prorated."""
        first = measure.items[0]
        if np.ptp(scores) == 0:
            only = _level_name(measure, scores[0]) if first.numbers else scores[0].item()
            raise UnusableColumnError(
                f"In {source}, everyone has {show(only)} for {measure.name}. Leave it out of the study.", measure.name
            )
        if not 1 / WIDEST <= (width := scores.max().item() - scores.min().item()) <= WIDEST:
            raise UnusableColumnError(
                f"In {source}, {measure.name} runs from {scores.min():.3g} to {scores.max():.3g}, which is too "
                f"{'narrow' if width < 1 else 'wide'} to compute with. Give it in other units.",
                measure.name,
            )
        nominal = measure.nominal
        ends = (0.0, _last_level(first)) if nominal else measure.ends
        low, high = ends or (scores.min().item(), scores.max().item())
        step = 0.0 if entry.kind == "continuous" else _step(complete if len(complete) else scores, low, high, measure)
        step = 1.0 if nominal else step
        if not step and not ends:
            low = low if _piled(scores, low) else 0.0 if low >= 0 else -math.inf
            high = high if _piled(scores, high) else math.inf
        variable = cls(
            measure=measure,
            low=low if math.isfinite(low) else None,
            high=high if math.isfinite(high) else None,
            step=step,
            nominal=nominal,
            declared=ends is not None,
            held=(),
            reach=(low, high),
            span=high - low,
            fixed=getattr(entry, "fixed", False),
            randomised=getattr(entry, "randomised", False),
            causes=getattr(entry, "causes", None),
        )
        return variable.with_rounded_ends(scores, isinstance(entry, Outcome)).counted(scores)

    def with_rounded_ends(self, scores: Floats, is_outcome: bool) -> Self:
        """With inferred ends, and a span, that hold these scores and give away none of them."""
        if self.declared or self.scale.levels <= FEW_LEVELS:
            return self
        low, high = rounded_ends(scores, self.step)
        if not self.step:  # Its ends are open, 0, or values that many people sit on.
            return self if None not in (self.low, self.high) else msgspec.structs.replace(self, span=high - low)
        # A what-if stops at an outcome's end, and the highest count that was seen is no ceiling.
        ceiling = rounded_ends(scores, self.step, open_above=is_outcome)[1]
        return msgspec.structs.replace(self, low=low, high=ceiling, span=high - low)

    def counted(self, scores: Floats) -> Self:
        """With `held` and `reach` as they are among people with these scores."""
        order, held = np.sort(scores), tuple(self.held_among(scores).tolist())
        exact = order[FEWEST - 1].item(), order[-FEWEST].item()
        reach = exact if held else rounded_reach(order, self.step, self.scale.low)
        return msgspec.structs.replace(self, held=held, reach=reach)

    def held_among(self, scores: Floats) -> Ints:
        """The people at each level, where there are few levels."""
        if not self.nominal and self.scale.levels > FEW_LEVELS:
            return np.zeros(0, int)
        levels = int(self.scale.levels)
        positions = np.round((scores - self.scale.low) / self.step).clip(0, levels - 1).astype(int)
        held = np.bincount(positions, minlength=levels)
        return held[:-1] if self.has_pooled_level else held

    @property
    def name(self) -> str:
        return self.measure.name

    @property
    def scale(self) -> Scale:
        low, high = -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high
        return Scale(low, high, self.step, self.nominal, self.declared)

    @property
    def seen(self) -> tuple[float, float]:
        """The scale's ends, without the margin that an outcome's inferred upper end is given above the scores seen."""
        low, high = self.scale.low, self.scale.high
        has_margin = self.step and high - low - self.span > self.step / 2
        return low, low + self.span if has_margin else high

    @property
    def has_pooled_level(self) -> bool:
        """Whether the scale's last level is the pool of rare answers, which has no name and cannot be set."""
        return self.measure.pool is not None and not self.measure.pool.is_gap

    @property
    def distinct(self) -> int:
        """The levels that get an effect of their own. A cause with many gets a spline with five knots."""
        return int(self.scale.levels) if self.held else 5

    @property
    def unordered(self) -> bool:
        """Two nominal levels can be put in an order, and more cannot. A pool stands for several."""
        return self.nominal and (len(self.held) > 2 or self.has_pooled_level)

    @property
    def levels(self) -> list[float]:
        """The values that `held` counts."""
        return [round(self.scale.low + n * self.step, 10) for n in range(len(self.held))]

    @property
    def choices(self) -> list[tuple[float | str, str]]:
        """Each level as the user would give it, with its words, where there are few enough to pick from."""
        given = [(self.as_given(level), self.words_for(level)) for level in self.levels]
        return [(code, words or (code if isinstance(code, str) else show(code))) for code, words in given]

    def may_act_on(self, other: "Variable") -> bool:
        """What is adjusted for acts on every outcome, whichever `causes` it lists."""
        return other.causes is None or self.fixed or self.name in other.causes

    def holders(self, value: float) -> int | None:
        """How many fitted people held this level; None where that was not counted."""
        return self.held[round((value - self.scale.low) / self.step)] if self.held else None

    def is_rare(self, values: Floats) -> Bools:
        """Where fewer than FEWEST fitted people held a value or, among many levels, went as far."""
        if self.held:
            return np.interp(values, self.levels, self.held) < FEWEST
        return (values < self.reach[0]) | (values > self.reach[1])

    def is_beyond(self, values: Floats) -> Bools:
        """Where values lie past the ends seen or, at an open end, far past any that a fitted person had."""
        low = self.reach[0] - self.span if self.low is None else self.low
        return (values < low) | (values > (self.reach[1] + self.span if self.high is None else self.seen[1]))

    def as_given(self, value: float) -> float | str:
        """A value as the user would write it: a nominal level by its code in the file, or else its words."""
        return _level_name(self.measure, value) if self.nominal else value

    def words_for(self, value: float) -> str | None:
        words = self.measure.items[0].words if len(self.measure.items) == 1 else {}
        return next((word for word, code in words.items() if code == value), None)

    def value_of(self, given: object) -> float:
        """The value that the user means by a number or an answer's words. It must lie on the scale."""
        given = given.item() if isinstance(given, np.generic) else given
        first, scale = self.measure.items[0], self.scale
        is_its_score = self.measure.is_column or (len(self.measure.items) == 1 and not first.unit)
        reader = first if is_its_score else Item(column=self.name)
        value = reader.code(given) if given is not None else None
        if value is not None and scale.low <= value <= scale.high:
            nearest = min(self.levels, key=lambda level: abs(level - value), default=value)
            if abs(nearest - value) <= 0.02 * self.step:
                return nearest
        why = f" Answers that under {SMALLEST_CELL} people gave are pooled, and cannot be set." if first.pool else ""
        raise InputError(f"{self.name} cannot be {show(given)}. It takes {self.describe()}.{why}")

    def describe(self) -> str:
        if self.nominal or (self.held and all(map(self.words_for, self.levels))):
            named = [(self.as_given(level), self.words_for(level)) for level in self.levels]
            return listing(show(code) + (f" ({word})" if word and word != code else "") for code, word in named)
        steps = "" if not self.step else "whole numbers " if self.step == 1 else f"steps of {self.step:.4g} "
        if self.low is None:
            return "any number" if self.high is None else f"any number up to {show(self.high)}"
        if self.high is None:
            return f"any number from {show(self.low)}"
        origin = "" if self.declared else " (as seen)" if self.held else " (inferred)"
        return f"{steps or 'any number '}from {show(self.low)} to {show(self.high)}{origin}"


def _last_level(item: Item) -> float:
    if item.pool and not item.pool.is_gap:
        return item.pool.code
    return max([*item.words.values(), *(code for _, code in item.numbers or ())])


def _level_name(measure: Measure, level: float) -> float | str:
    first = measure.items[0]
    if first.pool and level == first.pool.code:
        return POOLED
    names: list[float | str] = [
        *(number for number, code in first.numbers or () if code == level),
        *(w for w, c in first.words.items() if c == level),
    ]
    return names[0] if names else float(level)


def _piled(scores: Floats, end: float) -> bool:
    return bool((scores == end).sum() >= max(SMALLEST_CELL, PILE * len(scores)))


def _step(scores: Floats, low: float, high: float, measure: Measure) -> float:
    """The distance between levels: one item's step, or one that a score computed elsewhere shows; else 0."""
    values = np.unique(np.r_[low, scores, high])

    def fits(step: float, slack: float) -> bool:
        steps = (values - low) / step
        return bool(np.abs(steps - steps.round()).max() <= slack)

    if fits(measure.gain, 1e-6) and measure.scoring != "positive_mean" and not measure.table:
        # A column of doubled sums, or of percentages in fours, has wider steps than 1. Two values prove nothing.
        wider = np.gcd.reduce(np.round((values - low) / measure.gain).astype(np.int64))
        return measure.gain * (
            int(wider)
            if len(measure.items) == 1 and (len(values) > 4 or (len(values) == 2 and not measure.ends))
            else 1
        )
    # Means of items and the like, even if written to two decimals.
    counts = range(len(values) - 1, min(MOST_STEPS, len(scores) // 3) + 1)
    return next(((high - low) / steps for steps in counts if fits((high - low) / steps, 0.05)), 0.0)
