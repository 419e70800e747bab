"""A cause or an outcome as a model knows it: how it is read, and the scale that the fitted people showed it to have."""

import math
from typing import Self

import msgspec
import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._errors import InputError, UnusableColumnError, listing
from iconet._scale import Scale
from iconet._words import show
from iconet.study._item import Item
from iconet.study._measure import Measure
from iconet.study._spec import Entry

LEAST_PEOPLE = 20  # Who have each cause and outcome. Fewer cannot show even a strong straight-line effect.
FEWEST = 10  # People who must hold a level before an average is given for moving everyone there.
FEW_LEVELS = 12  # A scale with no more levels than this has its people counted at each.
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
    declared: bool  # whether the ends are known, and not merely the most extreme values seen
    held: tuple[int, ...]  # people at each level, where there are few levels
    reach: tuple[float, float]  # the lowest and highest values that FEWEST people reach
    span: float  # the width of the range, or of the values seen where an end is open
    fixed: bool = False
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
        ends = (
            (0.0, max([*first.words.values(), *(code for _, code in first.numbers or ())])) if nominal else measure.ends
        )
        low, high = ends or (scores.min().item(), scores.max().item())
        step = 0.0 if entry.kind == "continuous" else _step(complete if len(complete) else scores, low, high, measure)
        if not step and not ends:
            low = low if _piled(scores, low) else 0.0 if low > 0 else -math.inf
            high = high if _piled(scores, high) else math.inf
        return cls(
            measure=measure,
            low=low if math.isfinite(low) else None,
            high=high if math.isfinite(high) else None,
            step=step,
            nominal=nominal,
            declared=ends is not None,
            held=(),
            reach=(low, high),
            span=high - low if math.isfinite(high - low) else np.ptp(scores).item(),
            fixed=getattr(entry, "fixed", False),
            causes=getattr(entry, "causes", None),
        ).counted(scores)

    def counted(self, scores: Floats) -> Self:
        """With `held` and `reach` as they are among people with these scores."""
        order, held = np.sort(scores), tuple(self.held_among(scores).tolist())
        return msgspec.structs.replace(self, held=held, reach=(order[FEWEST - 1].item(), order[-FEWEST].item()))

    def held_among(self, scores: Floats) -> Ints:
        """The people at each level, where there are few levels."""
        if not self.nominal and self.scale.levels > FEW_LEVELS:
            return np.zeros(0, int)
        levels = int(self.scale.levels)
        return np.bincount(
            np.round((scores - self.scale.low) / self.step).clip(0, levels - 1).astype(int), None, levels
        )

    @property
    def name(self) -> str:
        return self.measure.name

    @property
    def scale(self) -> Scale:
        low, high = -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high
        return Scale(low, high, self.step, self.nominal)

    @property
    def distinct(self) -> int:
        """The levels that get an effect of their own. A cause with many is cut at five places."""
        return len(self.held) or 5

    @property
    def unordered(self) -> bool:
        """Two nominal levels can be put in an order, and more cannot."""
        return self.nominal and len(self.held) > 2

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
        """Where values lie past the scale's ends or, at an open end, far past any that a fitted person had."""
        low = self.reach[0] - self.span if self.low is None else self.low
        return (values < low) | (values > (self.reach[1] + self.span if self.high is None else self.high))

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
        reader = first if len(self.measure.items) == 1 else Item(column=self.name)
        value = reader.code(given) if given is not None else None
        if value is not None and scale.low <= value <= scale.high:
            nearest = min(self.levels, key=lambda level: abs(level - value), default=value)
            if abs(nearest - value) <= 0.02 * self.step:
                return nearest
        raise InputError(f"{self.name} cannot be {show(given)}. It takes {self.describe()}.")

    def describe(self) -> str:
        if self.nominal or (self.held and all(map(self.words_for, self.levels))):
            named = [(self.as_given(level), self.words_for(level)) for level in self.levels]
            return listing(show(code) + (f" ({word})" if word and word != code else "") for code, word in named)
        steps = "" if not self.step else "whole numbers " if self.step == 1 else f"steps of {self.step:.4g} "
        if self.low is None:
            return "any number" if self.high is None else f"any number up to {show(self.high)}"
        if self.high is None:
            return f"any number from {show(self.low)}"
        return f"{steps or 'any number '}from {show(self.low)} to {show(self.high)}{' (as seen)' * (not self.declared)}"


def _level_name(measure: Measure, level: float) -> float | str:
    first = measure.items[0]
    names: list[float | str] = [
        *(number for number, code in first.numbers or () if code == level),
        *(w for w, c in first.words.items() if c == level),
    ]
    return names[0] if names else float(level)


def _piled(scores: Floats, end: float) -> bool:
    return bool((scores == end).sum() >= max(3, PILE * len(scores)))


def _step(scores: Floats, low: float, high: float, measure: Measure) -> float:
    """The distance between levels: one item's step, or one that a score computed elsewhere shows; else 0."""
    values = np.unique(np.r_[low, scores, high])

    def fits(step: float, slack: float) -> bool:
        steps = (values - low) / step
        return bool(np.abs(steps - steps.round()).max() <= slack)

    if fits(measure.gain, 1e-6) and measure.scoring != "positive_mean":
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
