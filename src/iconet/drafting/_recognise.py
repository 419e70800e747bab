"""Finding instruments among a survey's columns: by their names, their wording, or how their items run."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from iconet._errors import InputError, listing
from iconet._words import fold, squeeze
from iconet.drafting._coding import settle_coding
from iconet.drafting._columns import missing_codes
from iconet.drafting._families import Family, families, loose_families
from iconet.drafting._proposal import Proposal
from iconet.reading import Survey
from iconet.study import Key, Study, instruments, read_entries

# A telling phrase of each item, for the instruments whose wording is free to use.
_PHQ = ["little interest", "depressed or hopeless", "sleeping too much", "little energy", "appetite"]
_PHQ += ["bad about yourself", "concentrating", "speaking s", "better off dead"]
_GAD = ["on edge", "control worrying", "worrying too much", "trouble relaxing", "sit still", "annoyed or irritable"]
_GAD += ["something awful"]
_PHRASES = {"PHQ-9": _PHQ, "PHQ-8": _PHQ[:8], "GAD-7": _GAD, "PHQ-4": _GAD[:2] + _PHQ[:2], "PHQ-2": _PHQ[:2]}
_PHRASES["GAD-2"] = _GAD[:2]
_WITH_DIFFICULTY = ("PHQ-9", "GAD-7")  # A question on difficulty follows these two, and is not summed.
_NAMED_AS_COLUMNS = ("PROMIS", "SWEMWBS")  # Short forms, which people call by the name of the whole.
_TOTAL = re.compile(r"^(total|sum)|((total|tot|sum|score|global|raw)s?)+$")
LEAST_SHARE = 0.7  # Of an instrument's items. Fewer are no near match.


class Candidate(NamedTuple):
    key: Key
    prefix: str
    items: list[str]
    caveat: str = ""  # what the user must check
    is_guess: bool = False  # It then counts only if its items can be scored.
    scale: str | None = None  # where only that scale's items are there


def recognise(survey: Survey) -> list[Proposal]:
    """One proposal for each instrument found, with no `scale` unless only that one is there."""
    found: list[Proposal] = []
    for key, prefix, items, caveat, is_guess, scale in _candidates(survey):
        if {*items} & {column for other in found for column in other.columns} or {*items} & {*survey.ambiguous}:
            continue
        missing, checks = missing_codes(survey, [items[n] for n in range(len(items)) if n + 1 not in key.units])
        keys = {"instrument": key.instrument} | ({"scale": scale} if scale else {}) | {"items": items}
        name = squeeze(key.instrument) + (f"_{scale}" if scale else "")
        if key.instrument.startswith(_NAMED_AS_COLUMNS) or any(other.name == name for other in found):
            name = "_".join(re.findall(r"[^\W_]+", prefix.casefold()))
        proposal = Proposal(name, keys, [*filter(None, [caveat]), *checks], {key.instrument, prefix})
        proposal.keys |= {"missing": missing} if missing else {}
        if settle_coding(proposal, survey) or not is_guess:
            found.append(proposal)
    return found


def totals(survey: Survey, found: list[Proposal]) -> list[Proposal]:
    """Columns that are named as an instrument's score and lie in its range, unless its items were found."""
    taken, proposals = {*survey.ambiguous, *(column for each in found for column in each.columns)}, list[Proposal]()
    known = {each.keys["instrument"] for each in found}
    for column in (column for column in survey.columns if column not in taken):
        names = (_TOTAL.sub("", squeeze(text)) for text in (column, survey.labels.get(column, "")))
        named = [each for name in names for each in _scales_by_name().get(name, ())]
        if not any(key.instrument in known for key, _ in named):
            proposals += islice(filter(None, (_as_total(survey, column, *each) for each in named)), 1)
    return proposals


def _as_total(survey: Survey, column: str, key: Key, scale: str) -> Proposal | None:
    keys: dict[str, object] = (
        {"instrument": key.instrument} if scale == "total" else {"instrument": key.instrument, "scale": scale}
    )
    check = f"Taken by its name for a score of {key.instrument}. If it is none, take out {' and '.join(keys)}."
    try:
        missing, checks = missing_codes(survey, [column])
        keys |= {"missing": missing} if missing else {}
        measure, scored = read_entries(survey, Study.from_dict({"scales": {column: keys}}), [column])[column]
    except InputError:
        return None
    # One item, a mean of items or a yes or no is no total.
    is_total = measure.ends and key.range and (scored.scores > min(key.range[1] + 1, measure.ends[1] - 2)).any()
    return Proposal(column, keys, [check, *checks], {column, key.instrument}) if is_total else None


def near_misses(survey: Survey, found: list[Proposal]) -> list[str]:
    """Sentences on columns that look like most of an instrument, and were not taken for it."""
    taken, misses = {column for each in found for column in each.columns}, {}
    suspects = [
        (key, [*family.columns.values()])
        for family in loose_families(survey)
        for key in _forms()
        if {*family.names[:2]} & {*key.names}
    ]
    suspects += [
        (next(iter(instruments()[name].values())), [own[0] for own in holders if own])
        for name, holders in _holders(survey).items()
    ]
    for key, columns in suspects:
        if max(3, LEAST_SHARE * key.form) <= len(columns) <= key.form + 2 and not {*columns} & taken:
            taken |= {*columns}
            misses[key.instrument] = (
                f"{len(columns)} columns look like {key.instrument}, which has {key.form} items: "
                f"{listing(map(repr, columns), 3)}. To score it, name the `instrument` and list all its `items`."
            )
    return [*misses.values()]


def _forms() -> list[Key]:
    return [next(iter(scales.values())) for scales in instruments().values()]


@cache
def _scales_by_name() -> dict[str, list[tuple[Key, str]]]:
    """The scales that a column or a family of items may be named after, as hads_a and dass_dep are."""
    found: dict[str, list[tuple[Key, str]]] = {}
    for scales in instruments().values():
        for scale, key in scales.items():
            short = {squeeze(scale)[:size] for size in (1, 3, 4, None)}
            ends = {end for end in short if sum(squeeze(other).startswith(end) for other in scales) == 1}
            for name in (name + end for name in key.names for end in ({""} if scale == "total" else ends)):
                found.setdefault(name, []).append((key, scale))
    return found


def _candidates(survey: Survey) -> Iterator[Candidate]:
    """The surest come first."""
    loose = list(loose_families(survey))
    for rank in range(10):
        for family in (family for family in loose if rank < len(family.names)):
            yield from _by_name(family, family.names[rank])
    yield from _by_wording(survey)
    for prefix, columns in families(survey).items():
        for key in _forms():
            if key.reverse and len(columns) == key.form and _runs_as(key, columns, survey):
                caveat = f"Taken for {key.instrument} by its number of items and by which are reversed."
                yield Candidate(key, prefix, columns, caveat, is_guess=True)


def _by_name(family: Family, name: str) -> Iterator[Candidate]:
    prefix = f"{family.prefix}{family.suffix}".strip("_ .[")
    for at, key in enumerate(key for key in _forms() if name in key.names):
        columns = (key.numbers and family.in_order(key.numbers)) or family.in_order() or []
        if len(columns) in (key.form, key.form + (key.instrument in _WITH_DIFFICULTY)):
            caveat = key.caveat or f"Taken for {key.instrument} by its number of items." * bool(at)
            if key.instrument == "BDI":
                yield Candidate(key, prefix, columns, caveat, is_guess=True)
                second = "Taken for the second edition, since items 16 and 18 have seven answers."
                yield Candidate(instruments()["BDI-II"]["total"], prefix, columns, second, is_guess=True)
            yield Candidate(key, prefix, columns[: key.form], caveat, is_guess=at > 0 and key.form < 5)
    for key, scale in _scales_by_name().get(name, ()):
        if scale != "total" and not key.components and len(columns := family.in_order() or []) == len(key.items):
            caveat = f"Taken for the {scale} items of {key.instrument}, in the form's order."
            yield Candidate(key, prefix, columns, caveat, is_guess=True, scale=scale)


def _holders(survey: Survey) -> dict[str, list[list[str]]]:
    """For each item of the instruments whose wording is known, the columns that hold its phrase."""
    texts = {column: fold(f"{column} {survey.labels.get(column, '')}") for column in survey.columns}
    holders = {phrase: [column for column, text in texts.items() if fold(phrase) in text] for phrase in _PHQ + _GAD}
    return {name: [holders[phrase] for phrase in phrases] for name, phrases in _PHRASES.items()}


def _by_wording(survey: Survey) -> Iterator[Candidate]:
    """An item that was reworded is known by its place among the others."""
    columns, holders = list(survey.columns), _holders(survey)
    worded = {column for own in holders.values() for each in own for column in each}
    for name, own in holders.items():
        key = next(iter(instruments()[name].values()))
        if key.form < 5 and len(worded) > 5:  # Then these are the first items of a longer form.
            continue
        if all(len(each) == 1 for each in own) and len({each[0] for each in own}) == key.form:
            yield Candidate(key, name, [each[0] for each in own])
        starts = Counter(columns.index(column) - n for n, each in enumerate(own) for column in each)
        for start in (start for start, held in starts.items() if held >= max(4, LEAST_SHARE * key.form)):
            items = columns[max(start, 0) : start + key.form]
            odd = {n + 1: column for n, column in enumerate(items) if column not in own[n]}
            if len(items) == key.form and not {*odd.values()} & worded:
                guesses = listing(f"{column!r} for item {n}" for n, column in odd.items())
                caveat = f"Not all the wording is that of {name}. By its place, this takes {guesses}." * bool(odd)
                yield Candidate(key, name, items, caveat, is_guess=True)


def _runs_as(key: Key, columns: list[str], survey: Survey) -> bool:
    """Whether just the key's reversed items clearly run against the others."""
    if not all(survey.table[name].dtype.is_numeric() or survey.table[name].dtype == pl.String for name in columns):
        return False
    table = (
        pl.DataFrame([survey.table[name].cast(pl.Float64, strict=False) for name in columns]).drop_nulls().head(5000)
    )
    values, reverse = table.to_numpy(), np.isin(np.arange(1, key.form + 1), key.reverse)
    if len(values) < 50 or not values.std(0).all():
        return False
    correlations = np.corrcoef(values.T, values[:, ~reverse].sum(1))[-1, :-1]
    return bool((np.where(reverse, -correlations, correlations) > 0.2).all())
