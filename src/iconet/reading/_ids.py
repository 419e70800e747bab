"""Which column tells people apart, where nobody has said so."""

import re
from collections.abc import Collection

import polars as pl

from iconet._words import fold, squeeze
from iconet.reading._redcap import RedcapColumns
from iconet.reading._survey import Survey

# Names that mean a person, that mostly do, that may also mean a study or a party, and that may mean anything.
_PERSON = re.compile(r"(respondent|participant|subj(ect)?|person|patient)(id|number)|participant|seqn")
_SUBJECT, _ID = re.compile(r"subj(ect)?|person|patient|respondent|(user|client|child|student)id"), re.compile(r"id")
_RECORD = re.compile(r"(response|record|study|case)(id|number)|pid")
_VAGUE = re.compile(r"number|.*participant")
# In the order in which they are trusted: a long table may number its rows as `id`, and its people as `subject`.
_NAMES = (_PERSON, _SUBJECT, _ID, _RECORD, _VAGUE)
FEW_CODES = 12  # So few values that all repeat are more likely the codes of a site, a study or an answer.
MOST_ROWS_EACH = 20  # On average. Past that, a `study_id` is more likely that of the studies that were pooled.
_CONTACT = r"\S+@\S+\.\w+|^\d{1,3}(\.\d{1,3}){3}$"


def is_named_as_id(name: str) -> bool:
    return any(pattern.fullmatch(squeeze(name)) for pattern in _NAMES)


def ids_among(names: Collection[str], id: str | None) -> list[str]:
    """The columns of a file that may turn out to be its ids, and so must be read as they are written."""
    return [
        name
        for name in names
        if (id and fold(name) == fold(id))
        or any(each.fullmatch(squeeze(name)) for each in _NAMES if each is not _VAGUE)
    ]


def find_id(survey: Survey, but: Collection[str | None] = ()) -> str | None:
    """By its name and its values, which repeat if people answered several times. `but` are columns with other roles."""
    if survey.id:
        return survey.id
    if any(RedcapColumns.of(survey.columns)):
        return next(iter(survey.columns))
    for pattern in _NAMES:
        for name in survey.columns:
            if (
                name not in but
                and name not in survey.respelt
                and pattern.fullmatch(squeeze(name))
                and _holds_ids(survey.rows.get_column(name), pattern)
            ):
                return name
    return None


def holds_contacts(column: pl.Series) -> bool:
    """Email or IP addresses."""
    return mostly_matches(column, _CONTACT)


def mostly_matches(column: pl.Series, pattern: str) -> bool:
    return column.dtype == pl.String and 2 * column.head(1000).str.contains(pattern).sum() > column.head(1000).count()


def _holds_ids(column: pl.Series, name: re.Pattern[str]) -> bool:
    if column.dtype.is_nested() or column.dtype == pl.Object or holds_contacts(column):
        return False
    rows, different = column.count(), column.drop_nulls().n_unique()
    if 2 * rows <= len(column):
        return False
    if name is _VAGUE:  # Such as a count, or "age of participant".
        return different == rows
    if different <= FEW_CODES and 2 * different <= rows:
        return name is _PERSON and different > 2
    return name is not _RECORD or MOST_ROWS_EACH * different > rows
