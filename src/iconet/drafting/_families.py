"""Columns whose names differ in an item's number."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from iconet._words import squeeze
from iconet.reading import Survey

_NUMBERED = re.compile(r"(.*?)[\W_]*(?:SQ)?(\d+)\]?")
# An item's number may have a letter, as in 5a, and words may follow it.
_NUMBER, _LETTER = re.compile(r"(?i)\d+(_?[a-j](?![a-z]))?"), re.compile(r"(?i)(?<=[\d\W_])[a-u]$")


class Family(NamedTuple):
    prefix: str
    suffix: str  # that all its columns share, such as a wave's
    columns: dict[str, str]  # by each item's number, as written but for case and leading zeros

    def in_order(self, numbers: tuple[str, ...] = ()) -> list[str] | None:
        """The columns, if they have these numbers, or are numbered or lettered from the start with no holes."""
        size = range(len(self.columns))
        runs = [
            [str(n + 1) for n in size],
            [str(10 * n + 10) for n in size],  # NHANES counts in tens.
            [chr(ord("a") + n) for n in size],
        ]
        run = next((own for own in ([numbers] if numbers else runs) if {*own} <= self.columns.keys()), None)
        return [self.columns[number] for number in run] if run else None

    @property
    def names(self) -> list[str]:
        """What it might be named after: its whole prefix first, and then its first or last words."""
        words = [
            word for word in re.split(r"[\W_]+", self.prefix.casefold()) if word and word not in ("q", "item", "sq")
        ]
        names = filter(None, map("".join, (words, words[:2], words[:1], words[1:], words[-1:])))
        return [each for name in names for each in (name, re.sub(r"(?<=...)(q|item)$", "", name))]  # As in phq9q1.


def families(survey: Survey) -> dict[str, list[str]]:
    """Columns that share a name and end in a number, from 1 with no holes, in that order."""
    numbered: dict[str, dict[str, str]] = {}
    for name in survey.columns:
        if match := _NUMBERED.fullmatch(name):
            numbered.setdefault(match[1], {})[str(int(match[2]))] = name
    found = {prefix: Family(prefix, "", columns).in_order() for prefix, columns in numbered.items() if prefix}
    return {prefix: columns for prefix, columns in found.items() if columns and len(columns) > 1}


def loose_families(survey: Survey) -> Iterator[Family]:
    """Also those with holes, and with words after the number."""
    by_prefix: dict[str, list[tuple[str, str, str]]] = {}
    for name in (name for name in survey.columns if len(name) < 80):
        for match in (*_NUMBER.finditer(name), *_LETTER.finditer(name)):
            number, rest = squeeze(match[0]).lstrip("0"), name[match.end() :]
            by_prefix.setdefault(name[: match.start()], []).append((number, rest, name))
    for prefix, members in by_prefix.items():
        by_suffix: dict[str, dict[str, str]] = {}
        for number, rest, name in members:
            by_suffix.setdefault(rest, {})[number] = name
        numbers = [number for number, _, _ in members]
        if len(by_suffix) > 1 and len({*numbers}) == len(numbers):  # Each item has words of its own.
            yield Family(prefix, "", {number: name for number, _, name in members})
        yield from (Family(prefix, squeeze(rest), columns) for rest, columns in by_suffix.items() if len(columns) > 1)
