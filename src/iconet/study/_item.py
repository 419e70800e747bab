"""One column's answers as codes. Whatever is neither an answer nor declared missing is an error."""

import math
import sys
from typing import Literal, TypeAlias

import msgspec
import polars as pl

from iconet._errors import InputError
from iconet._words import as_number, fold, show
from iconet.reading import Survey
from iconet.study._amounts import Unit, in_unit
from iconet.study._suspects import is_refusal_code
from iconet.study._thresholds import FEWEST
from iconet.study._vocabulary import is_no_answer, look_up, split_number

AnswerKind: TypeAlias = Literal["number", "refusal code", "words", "refusal words"]
POOLED = "(a rare answer)"  # What stands for the pooled answers in a result or a form.


class UnknownAnswerError(InputError):
    """A column holds a value that is neither an answer nor declared missing."""


class Pool(msgspec.Struct, frozen=True, kw_only=True):
    """A nominal column's rare answers. Their names are not kept. This is part of the model file's format."""

    code: float  # after those of the named levels
    is_gap: bool  # whether too few people gave them for a level of their own
    # An unknown answer is taken for one of them, unless it is of another kind or too common. Then it is a slip.
    kinds: tuple[AnswerKind, ...]
    largest_share: float  # of a column's answers


class Item(msgspec.Struct, frozen=True, kw_only=True):
    """How to read one column. This is part of the model file's format."""

    column: str
    range: tuple[float, float] | None = None  # of the codes
    whole: bool = False  # whether a code must be a whole number
    words: dict[str, float] = {}
    #: Each number in the file with its code. None where a number is its own code.
    numbers: tuple[tuple[float, float], ...] | None = None
    missing: tuple[float | str, ...] = ()
    reverse: bool = False
    self_harm: bool = False
    pool: Pool | None = None
    unit: Unit | None = None  # of a time or a duration
    day_starts: float = 0.0  # the lowest time of day; an earlier one counts as the next day's

    def code(self, value: object) -> float | None:
        """The code of one answer, NaN if it is declared missing, or None if it is neither."""
        text = str(value) if isinstance(value, str | bool) else None
        number = as_number(text) if text is not None else float(value) if isinstance(value, int | float) else None
        if text is not None:
            beside, word = split_number(text)
            if not text.strip() or {fold(text), fold(word)} & {fold(m) for m in self.missing if isinstance(m, str)}:
                return math.nan
            if (code := look_up(text, self.words)) is not None:
                return code
            if isinstance(value, bool):
                number = float(value)
            elif self.unit and number is None:
                return self._within_range(in_unit(text, self.unit))
            elif number is None and beside is not None and (self.range or beside in self._missing_numbers):
                number = beside
        if number is None or math.isinf(number):
            return None
        if math.isnan(number) or number in self._missing_numbers:
            return math.nan
        if self.numbers is not None:
            return dict(self.numbers).get(number)
        if self.unit == "time of day":
            return self._within_range(self._as_hours(number))
        return None if self.whole and number % 1 else self._within_range(number)

    @property
    def choices(self) -> list[tuple[float, str]]:
        """Each standard code with its words, where there are few enough to pick from."""
        low, high = self.range or (0, math.inf)
        codes = (
            [low + step for step in range(int(high - low) + 1)]
            if high - low < 12 and (self.whole or self.words) and not self.unit
            else []
        )
        return [
            (code, f"{show(code)} {next((w for w, c in self.words.items() if c == code), '')}".strip())
            for code in codes
        ]

    def is_gap(self, value: object) -> bool:
        """Whether this stands for no answer."""
        return math.isnan(self.code(value) or 0)

    def kind_of(self, value: object) -> AnswerKind:
        """What sort of thing an answer is that this item does not know."""
        if (number := as_number(str(value))) is None:
            return "refusal words" if is_no_answer(str(value)) else "words"
        known = dict(self.numbers or ())
        return "refusal code" if known and is_refusal_code(number, min(known), max(known)) else "number"

    def may_be_pooled(self, value: object) -> bool:
        """Whether an answer is unknown, and could be one of those whose names were not kept."""
        if self.pool is None or value in (math.inf, -math.inf):
            return False
        return self.code(value) is None and self.kind_of(value) in self.pool.kinds

    def read(self, survey: Survey, heading: str) -> pl.Series:
        """The column's codes, with null for a gap."""
        column = answers(survey, self.column)
        is_own_code = column.dtype.is_numeric() and self.numbers is None and self.unit != "time of day"
        if is_own_code and (plain := self._if_plain(column)) is not None:
            return plain
        codes = {value: self.code(value) for value in column.drop_nulls().unique()}
        if self.pool:
            codes |= dict.fromkeys(self._pooled_among(column, self.pool), self.pool.code)
        if None in codes.values():
            raise UnknownAnswerError(f"In {survey.source}, column {self.column!r} holds a value that is no answer.")
        self._check_numbering(codes, survey, heading)
        return column.replace_strict(codes, default=None, return_dtype=pl.Float64).fill_nan(None)

    @property
    def _missing_numbers(self) -> list[float]:
        numbers = (as_number(code) if isinstance(code, str) else code for code in self.missing)
        return [float(number) for number in numbers if number is not None]

    def _as_hours(self, number: float) -> float | None:
        """A time of day that is a bare number: 23.5 or 2330. On a form, 23.3 could as well mean half past."""
        if 100 <= number < 2400 and number % 100 < 60:
            return number // 100 + number % 100 / 60
        is_plain = min(0, self.day_starts) <= number <= 24 + max(0, self.day_starts)
        return number if is_plain and not (self.whole and number % 0.25) else None

    def _within_range(self, number: float | None) -> float | None:
        if number is None:
            return None
        if self.unit == "time of day" and not self.day_starts <= number < self.day_starts + 24:
            number = (number - self.day_starts) % 24 + self.day_starts
        low, high = self.range or (number, number)
        return number if low <= number <= high else None

    def _pooled_among(self, column: pl.Series, pool: Pool) -> list[object]:
        """The column's rare answers. One that many gave is not rare, and shows a file that is coded differently."""
        counts = column.drop_nulls().rename("value").value_counts().rows()
        given = {value: times for value, times in counts if not self.is_gap(value)}
        knows_some = any(self.code(value) is not None for value in given)
        most = pool.largest_share * sum(given.values()) if knows_some else 0
        return [
            value for value, times in given.items() if self.may_be_pooled(value) and (times < FEWEST or times <= most)
        ]

    def _if_plain(self, column: pl.Series) -> pl.Series | None:
        """The codes of a column of numbers, if its lowest and highest show that all are in order."""
        low, high = extremes(column)
        if present := [code for code in self._missing_numbers if low <= code <= high]:
            column = column.set(
                pl.select(pl.any_horizontal(pl.lit(column) == code for code in present)).to_series(), None
            )
            low, high = extremes(column)
        ends = self.range or (-sys.float_info.max, sys.float_info.max)
        whole = column.dtype.is_integer() or not self.whole or (column == column.round()).all()
        return column if whole and ends[0] <= low and high <= ends[1] else None

    def _check_numbering(self, codes: dict[object, float | None], survey: Survey, heading: str) -> None:
        """Unknown words are read by the number beside them only where that is plainly their code.

        It is not in "2 or 3" among bare numbers, nor where known words show that the author counts differently.
        """
        if self.unit:
            return
        given = {text: code for text, code in codes.items() if isinstance(text, str) and not self.is_gap(text)}
        given = {text: code for text, code in given.items() if not self.may_be_pooled(text)}
        numbered = {text: number for text in given if (number := split_number(text)[0]) is not None}
        guessed = [text for text in numbered if look_up(text, self.words) is None]
        renumbered = any(self.code(number) != given[text] for text, number in numbered.items())
        anchors = (*self.range, sum(self.range) / 2) if self.range else ()
        for text in guessed:
            twice = len({fold(other) for other, code in given.items() if code == given[text]}) > 1
            if renumbered or twice or (len(numbered) < len(given) and given[text] not in anchors):
                raise InputError(
                    f"In {survey.source}, column {self.column!r} holds {show(text)}, whose number may not be its code. "
                    f"Correct the file, or list all the `answers`, lowest first, under {heading}."
                )


def extremes(column: pl.Series) -> tuple[float, float]:
    """The lowest and highest of a column of numbers; with none, the lowest is infinite and above the highest."""
    return (float(column.min()), float(column.max())) if column.count() else (math.inf, -math.inf)  # type: ignore[arg-type]


def answers(survey: Survey, name: str) -> pl.Series:
    """A column as numbers, booleans or text, with null for a gap."""
    column = survey.column(name)
    if column.dtype in (pl.Boolean, pl.Int32):
        return column
    if column.dtype.is_integer():
        return column.cast(pl.Int64)  # Narrower ones would overflow in a sum.
    if column.dtype.is_numeric() or column.dtype == pl.Null:
        # By way of text, so that single precision's 0.1 stays 0.1.
        return (column.cast(pl.String) if column.dtype == pl.Float32 else column).cast(pl.Float64).fill_nan(None)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if column.dtype in (pl.Time, pl.Duration):  # As a text file would hold them.
        seconds = column.cast(pl.Duration("ms")).dt.total_seconds()
        shown = {
            each: f"{each // 3600:02}:{each // 60 % 60:02}:{each % 60:02}" for each in seconds.drop_nulls().unique()
        }
        return seconds.replace_strict(shown, default=None, return_dtype=pl.String)
    raise InputError(f"In {survey.source}, column {name!r} holds {column.dtype}, which is neither numbers nor words.")
