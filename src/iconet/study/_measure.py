"""From a study's entry to the rule that scores it: the one piece of code behind every column, scale and instrument."""

import operator
from functools import reduce
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._errors import InputError, suggest
from iconet._words import literal
from iconet.study._instruments import Key, Scoring, find_key
from iconet.study._item import Item, Pool
from iconet.study._pittsburgh import total_of
from iconet.study._spec import Entry, Outcome

_RANGES = {"time of day": (0.0, 24.0), "hours": (0.0, 24.0), "minutes": (0.0, 720.0)}  # Of a night's.


class Measure(msgspec.Struct, frozen=True, kw_only=True):
    """A score is offset + gain × the prorated sum of its items. This is part of the model file's format."""

    name: str
    heading: str  # where the study defines it, for messages
    label: str | None = None
    items: tuple[Item, ...]
    parts: tuple[tuple[int, ...], ...]  # positions in `items`; each part is prorated on its own
    others: tuple[Item, ...] = ()  # the rest of the form, where that decides who is scored or flagged
    scoring: Scoring = "sum"
    offset: float = 0.0
    gain: float = 1.0
    max_gaps: int = 0  # in each part
    form_gaps: int | None = None
    round_fills: bool = False
    bands: dict[str, float] = {}
    better: Literal["lower", "higher"] | None = None
    instrument: str | None = None
    #: Pairs of columns that all have their lowest code, and columns whose gaps then stand for theirs.
    skips: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...] = ()
    table: tuple[float, ...] = ()  # the score for each sum, from the lowest up
    components: tuple[str, ...] = ()  # those of the Pittsburgh index that take the place of the sum

    @property
    def is_column(self) -> bool:
        """Whether the score is one column's code."""
        return len(self.items) == 1 and not self.components

    @property
    def is_sum(self) -> bool:
        """Whether each item adds its own points, so that some can be taken apart from the rest."""
        return self.scoring in ("sum", "mean") and not self.table and not self.components

    @property
    def graded(self) -> tuple[Item, ...]:
        """The items with a few graded answers, and not a time or a duration."""
        return tuple(item for item in self.items if not item.unit)

    @property
    def ends(self) -> tuple[float, float] | None:
        """The lowest and highest score."""
        if (codes := self.items[0].range) is None:
            return None
        size = len(self.items)
        raw = {"count": (0, size), "bimodal": (0, size), "positive_mean": (codes[0] + 1, codes[1])}
        low, high = raw.get(self.scoring, (size * codes[0], size * codes[1]))
        low, high = (0, 3 * len(self.components)) if self.components else (low, high)
        return round(self.offset + self.gain * low, 10), round(self.offset + self.gain * high, 10)

    @property
    def nominal(self) -> bool:
        return len(self.items) == 1 and self.items[0].numbers is not None and self.items[0].range is None

    @property
    def pool(self) -> Pool | None:
        return self.items[0].pool

    def pooled(self, codes: list[pl.Series]) -> pl.Series:
        """Who gave one of a nominal column's rare answers."""
        return codes[0].eq_missing(self.pool.code) if self.pool else pl.repeat(False, len(codes[0]), eager=True)

    def bands_of(self, scores: Floats) -> pl.Series:
        """A band starts at its lowest score, so that a prorated 9.5 is still below 10. A gap has none."""
        names = sorted(self.bands, key=self.bands.__getitem__)
        reached = scores >= np.array([self.bands[name] for name in names])[:, None] - 1e-6
        return pl.Series(f"{self.name}_band", [None, *names], pl.String).gather(reached.sum(0, np.uint32))

    def implied(self, codes: list[pl.Series]) -> list[pl.Series]:
        """With the answers filled in that a form tells some people to skip."""
        if not self.skips:
            return codes
        items = {item.column: item for item in self.items + self.others}
        own, lowest = dict(zip(items, codes, strict=True)), {c: (item.range or [0])[0] for c, item in items.items()}
        for after, skipped in self.skips:
            if {*after} <= own.keys():
                skips = reduce(
                    operator.and_, (own[c].eq_missing(lowest[c]) for c in after), codes[0].eq_missing(codes[0])
                )
                own |= {
                    c: own[c].cast(pl.Float64).set(skips & own[c].is_null(), lowest[c]) for c in skipped if c in own
                }
        return list(own.values())

    def keyed(self, codes: list[pl.Series]) -> pl.DataFrame:
        """The items' codes, with the reversed ones turned round."""
        pairs = zip(self.items, codes, strict=False)
        return pl.DataFrame(
            {literal(item.column): sum(item.range or ()) - c if item.reverse else c for item, c in pairs}
        )

    def score(self, codes: list[pl.Series]) -> tuple[pl.Series, pl.Series]:
        """Scores and numbers of gaps, from the codes of `items` and then `others`."""
        keyed, gaps = self.keyed(codes), _gaps(codes[: len(self.items)])
        scored = _gaps(codes) <= self.form_gaps if self.form_gaps is not None else gaps >= 0
        raw = pl.zeros(len(keyed), eager=True)
        for part in self.parts:
            total = keyed[:, part].sum_horizontal().cast(pl.Float64)
            unanswered = gaps if len(self.parts) == 1 else _gaps([codes[i] for i in part])
            mean = total / (len(part) - unanswered)
            raw += total + unanswered * ((mean + 0.5).floor() if self.round_fills else mean)
            scored &= unanswered <= min(self.max_gaps, len(part) - 1)
        if self.pool and self.pool.is_gap:
            scored &= ~self.pooled(codes)
        if self.scoring in ("count", "positive_mean"):
            positive = (keyed > 0).sum_horizontal().cast(pl.Float64)
            raw = positive if self.scoring == "count" else (total / positive).fill_nan(None)
        if self.scoring == "bimodal":
            raw = (keyed >= 2).sum_horizontal().cast(pl.Float64) * len(self.items) / (len(self.items) - gaps)
        if self.table and (ends := self.items[0].range):
            sums = len(self.items) * ends[0] + np.arange(len(self.table))
            raw = pl.Series(np.interp(raw.to_numpy(), sums, self.table))
        if self.components:
            raw = total_of(self.components, codes[: len(self.items)])
        if len(self.items) > 1 or self.gain != 1 or self.offset:
            # Rounded, so that a score on a band's or the scale's edge is exactly there.
            raw = (self.offset + self.gain * raw).round(10)
        return raw.set(~scored, None).alias(self.name), gaps


def _gaps(codes: list[pl.Series]) -> pl.Series:
    gaps = np.zeros(len(codes[0]), np.int16)
    for column in (column for column in codes if column.has_nulls()):
        gaps += column.is_null().to_numpy()
    return pl.Series(gaps)


def single(name: str, heading: str, entry: Entry, item: Item, label: str | None) -> Measure:
    """A column that is its own score. If it is an instrument's total, the instrument gives its range and bands."""
    bands, better, instrument = entry.bands, entry.better, None
    if entry.instrument:
        key = find_key(entry.instrument, entry.scale)
        names = tuple(str(number) for number in key.items)
        whole = from_items(
            name, heading, msgspec.structs.replace(entry, column=None, items=names, range=None, answers=())
        )
        if item.range in (None, whole.ends):
            item, bands = msgspec.structs.replace(item, range=whole.ends), whole.bands
        better, instrument = whole.better, key.instrument
    return Measure(
        name=name,
        heading=heading,
        label=label,
        items=(item,),
        parts=((0,),),
        bands=bands,
        better=better,
        instrument=instrument,
    )


def listed_items(entry: Entry) -> dict[int, Item]:
    """Each of the entry's `items`, by its number on the form."""
    key = _key(entry)
    numbers = range(1, key.form + 1) if len(entry.items) == key.form else key.items
    if len(numbers) != len(entry.items):
        sizes = " or ".join(map(str, sorted({key.form, len(key.items)})))
        raise InputError(
            f"{key.instrument} needs {sizes} `items`, in the form's order, but {len(entry.items)} are listed."
        )
    columns = dict(zip(numbers, entry.items, strict=True))
    reverse, self_harm = (
        {*own, *_numbers(more, columns)}
        for own, more in ((key.reverse, entry.reverse), (key.self_harm, entry.self_harm))
    )
    already = reverse if entry.already_reversed is True else _numbers(entry.already_reversed or (), columns)
    if reverse and not key.range:
        raise InputError("reversing needs the items' `range`.")
    if entry.already_reversed and (not already or already - reverse):
        raise InputError("`already_reversed` applies to the items that the scale reverses.")

    def item(number: int) -> Item:
        if unit := key.units.get(number):
            is_time = unit == "time of day"
            return Item(column=columns[number], range=_RANGES[unit], whole=is_time, missing=entry.missing, unit=unit)
        words = key.words(number) | worded(entry, key.range[0] if key.range else None)
        return Item(
            column=columns[number],
            range=key.range,
            whole=bool(key.instrument) and entry.kind != "continuous",
            words=words,
            numbers=_file_codes(entry, key, number, number in already),
            missing=entry.missing,
            reverse=number in reverse,
            self_harm=number in self_harm,
        )

    return {number: item(number) for number in columns}


def from_items(name: str, heading: str, entry: Entry) -> Measure:
    key, listed = _key(entry), listed_items(entry)
    form_gaps = key.form_gaps if len(listed) == key.form else None
    others = [item for n, item in listed.items() if n not in key.items and (form_gaps is not None or item.self_harm)]
    if key.components and (entry.score or entry.max_gaps):
        raise InputError(f"{key.instrument} has its own rules, so it takes neither `score` nor `max_gaps`.")

    def columns(numbers: tuple[int, ...]) -> tuple[str, ...]:
        return tuple(listed[number].column for number in numbers if number in listed)

    standard = Measure(
        name=name,
        heading=heading,
        label=entry.label or (f"{key.instrument} {entry.scale or ''}".strip() or None),
        items=tuple(listed[number] for number in key.items),
        parts=tuple(tuple(map(key.items.index, part)) for part in key.sum_of or [key.items]),
        others=tuple(others),
        scoring=key.score,
        max_gaps=key.max_gaps if entry.max_gaps is None else entry.max_gaps,
        form_gaps=form_gaps,
        round_fills=key.round_fills,
        better=entry.better or key.better,
        instrument=key.instrument or None,
        skips=tuple((columns(skip.after), columns(skip.items)) for skip in key.skips),
        table=key.table,
        components=key.components,
    )
    own = _in_units(standard, key.score, key.rescale)
    chosen = _in_units(standard, entry.score or key.score, entry.rescale) if entry.score or entry.rescale else own
    bands = {
        band: round(chosen.offset + chosen.gain * (low - own.offset) / own.gain, 10) for band, low in key.bands.items()
    }
    return msgspec.structs.replace(chosen, bands=entry.bands or bands)


def without_overlap(measure: Measure, entry: Outcome) -> Measure:
    """The score of the other items, in the same points."""
    if measure.table or measure.components:
        raise InputError(f"this score of {measure.instrument} is no sum of items, so it takes no `overlap`.")
    columns = {number: item.column for number, item in listed_items(entry).items()}
    named = {columns[number] for number in _numbers(entry.overlap, columns)}
    rest = [i for i, item in enumerate(measure.items) if item.column not in named]
    if strays := named - {item.column for item in measure.items}:
        raise InputError(f"`overlap` names {min(strays)!r}, which is no item of this scale.")
    if not rest:
        raise InputError("`overlap` names every item, so nothing of the score would be left.")
    parts = (tuple(rest.index(i) for i in part if i in rest) for part in measure.parts)
    return msgspec.structs.replace(
        measure, items=tuple(measure.items[i] for i in rest), parts=tuple(filter(None, parts)), bands={}
    )


def worded(entry: Entry, low: float | None) -> dict[str, float]:
    """The study's `answers`. A list counts up from `low`, or else from `codes_from`, or else from 0."""
    if isinstance(entry.answers, dict):
        return entry.answers
    first = low if low is not None else entry.codes_from or 0
    return {word: float(first + step) for step, word in enumerate(entry.answers)}


def _key(entry: Entry) -> Key:
    if entry.instrument:
        key = find_key(entry.instrument, entry.scale)
        if key.range and entry.range not in (None, key.range):
            raise InputError(
                f"{key.instrument} items are coded {key.range[0]:g} to {key.range[1]:g}. Leave `range` out, and give "
                "`codes_from` if the file counts from another number."
            )
    else:
        codes = worded(entry, entry.range[0] if entry.range else None).values()
        ends = entry.range or ((min(codes), max(codes)) if codes else None)
        key = Key(form=len(entry.items), items=tuple(range(1, len(entry.items) + 1)), range=ends)
    if key.range and not all(key.range[0] <= code <= key.range[1] for code in worded(entry, key.range[0]).values()):
        raise InputError(f"the `answers` do not fit the codes {key.range[0]:g} to {key.range[1]:g}.")
    return key


def _numbers(items: tuple[str | int, ...], columns: dict[int, str]) -> set[int]:
    """Items named by their column or their number."""
    numbers = {column: number for number, column in columns.items()} | {number: number for number in columns}
    for item in items:
        if item not in numbers:
            raise InputError(f"{item!r} is not among the `items`. {suggest(str(item), columns.values())}")
    return {numbers[item] for item in items}


def _file_codes(entry: Entry, key: Key, item: int, already_reversed: bool) -> tuple[tuple[float, float], ...] | None:
    """Each number in the file with the standard code of the answer that it stands for, unless they are the same."""
    options, turned = (
        key.options(item) if entry.printed_order else (),
        entry.printed_order and item in key.highest_first,
    )
    if not (entry.codes or entry.codes_from is not None or already_reversed or turned or options):
        return None
    if not key.range:
        raise InputError("`codes` and `codes_from` need the items' `range`.")
    standard = np.arange(key.range[0], key.range[1] + 1).tolist()
    first = standard[0] if entry.codes_from is None else entry.codes_from
    if options:
        return tuple((min(entry.codes or [first]) + place, score) for place, score in enumerate(options))
    in_file = entry.codes or [first + code - standard[0] for code in standard]
    if len(set(in_file)) != len(standard) or len(in_file) != len(standard):
        raise InputError(f"`codes` needs {len(standard)} different numbers, one for each answer from the lowest up.")
    return tuple(zip(in_file, standard[::-1] if already_reversed or turned else standard, strict=True))


def _in_units(measure: Measure, scoring: Scoring, rescale: tuple[float, float] | None) -> Measure:
    if rescale is None:
        return msgspec.structs.replace(measure, gain=1 / len(measure.items) if scoring == "mean" else 1.0)
    if measure.ends is None:
        raise InputError("`rescale` needs the items' `range`.")
    gain = (rescale[1] - rescale[0]) / (measure.ends[1] - measure.ends[0])
    return msgspec.structs.replace(measure, gain=gain, offset=rescale[0] - gain * measure.ends[0])
