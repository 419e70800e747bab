"""REDCap's own columns, and its data dictionary, which comes as a file of its own."""

import html
import re
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple, Self

from iconet._words import as_number, squeeze
from iconet.reading._survey import Survey

# Each column's name in the download, and in the API's export.
_COLUMNS = [
    ("Variable / Field Name", "field_name"),
    ("Field Type", "field_type"),
    ("Field Label", "field_label"),
    ("Choices, Calculations, OR Slider Labels", "select_choices_or_calculations"),
]
_IDENTIFIER = ("Identifier?", "identifier")
_BUILT_IN = {"yesno": "0, No | 1, Yes", "truefalse": "0, False | 1, True"}


class RedcapColumns(NamedTuple):
    """Those that tell a record's rows apart, under their raw names or their labels."""

    event: str | None
    form: str | None
    instance: str | None

    @classmethod
    def of(cls, columns: Collection[str]) -> Self:
        found = {
            squeeze(name).removeprefix("redcap"): name for name in columns if name[:3].lower() in ("red", "rep", "eve")
        }
        return cls(*map(found.get, ("eventname", "repeatinstrument", "repeatinstance")))


def is_dictionary(survey: Survey) -> bool:
    return all(any(name in survey.columns for name in names) for names in _COLUMNS)


def with_dictionary(survey: Survey, dictionary: Survey) -> Survey:
    labels, value_labels, identifying = {}, dict[str, dict[float | str, str]](), set()
    for row in dictionary.table.iter_rows(named=True):
        name, kind, label, choices, identifier = (
            str(row.get(a) or row.get(b) or "") for a, b in [*_COLUMNS, _IDENTIFIER]
        )
        label = " ".join(html.unescape(re.sub(r"</?[a-z][^>]*>", " ", label)).split())
        options = [option.partition(",") for option in _BUILT_IN.get(kind, choices).split("|")]
        words = {code.strip(): word.strip() for code, _, word in options}
        labels[name] = label
        if identifier:
            identifying.add(name)
        if kind == "checkbox":
            for code, word in words.items():
                column = f"{name}___{code.lower().replace('-', '_')}"
                labels[column], value_labels[column] = f"{label} - {word}", {0.0: "Unchecked", 1.0: "Checked"}
        elif kind in ("radio", "dropdown", *_BUILT_IN):
            value_labels[name] = {code if (n := as_number(code)) is None else n: w for code, w in words.items() if code}
    return replace(
        survey,
        labels=survey.labels | {name: label for name, label in labels.items() if name in survey.columns and label},
        value_labels=survey.value_labels
        | {name: words for name, words in value_labels.items() if name in survey.columns},
        identifying=survey.identifying | identifying,
        id=survey.id or next(iter(survey.columns)),
    )
