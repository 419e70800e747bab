"""Which columns hold the sampling design, and which are no answers at all."""

import re

import polars as pl

from iconet._words import squeeze
from iconet.reading import Survey, holds_contacts, is_named_as_id, mostly_matches

_IDENTIFYING = re.compile(
    r"(recipient)?(first|last|full|sur|user|middle)?name|.*e?mail(address)?|ip(addr|address)?|.*phone(number)?\d*"
    r"|.*address|location(lat|long)itude|(lat|long)itude|externalreference|customdata\d*|dob|dateofbirth|birthdate"
    r"|(zip|post|postal)(code)?|ssn|mrn|token|refurl"
)
_BOOKKEEPING = re.compile(
    r"(start|end|recorded|submit)date|date(submitted|started|lastaction|stamp)|.*timestamp|status|progress|finished"
    r"|duration(inseconds)?|distributionchannel|(user|start)language|lastpage|seed|collectorid|redcap.*|eventname"
    r"|repeat(instrument|instance)|created|modified|.*(first|last)click|.*pagesubmit|.*clickcount|complete\d*"
    r"|consent|permissions|sdmv(psu|stra)|wt(mec|int)\dyr"
)
_BY_SUFFIX = re.compile(r".*(_complete|_TEXT|_DO(_.*)?)|SC\d+")
_DATE = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
_AMOUNT = r"(?i)^[-+]?[\d.,:]+ ?([ap]m|h(ou)?r?s?|min(ute)?s?)?$"
_SAMPLING = {
    "weight": re.compile(
        r"wtmec\dyr|(survey|sampl(e|ing)|final|person|design)(weight|wt|wgt)s?|pweight|dweight|pspwght"
    ),
    "strata": re.compile(r"sdmvstra|strat(um|a)"),
    "clusters": re.compile(r"sdmvpsu|psu|cluster(id)?"),
}
LEAST_PER_ANSWER = 4  # People per different answer, on average. Fewer means free text.
MOST_WORDS = 30  # Different answers. More are not listed in a study file.


def find_sampling(survey: Survey) -> dict[str, str]:
    """The columns whose names suggest the study's `weight`, `strata` and `clusters`."""
    columns = list(survey.columns)[::-1]
    return {key: name for key, pattern in _SAMPLING.items() for name in columns if pattern.fullmatch(squeeze(name))}


def why_left_out(survey: Survey, name: str) -> str | None:
    column, key = survey.table[name].drop_nulls(), squeeze(name)
    if name in survey.identifying or _IDENTIFYING.fullmatch(key) or is_named_as_id(name) or holds_contacts(column):
        return "identifying"
    if (
        _BOOKKEEPING.fullmatch(key)
        or _BY_SUFFIX.fullmatch(name)
        or column.dtype in (pl.Date, pl.Datetime)
        or mostly_matches(column, _DATE)
    ):
        return "bookkeeping"
    if any(pattern.fullmatch(key) for pattern in _SAMPLING.values()):
        return "bookkeeping"
    if column.dtype.is_nested() or column.n_unique() < 2:
        return "empty or the same for everyone"
    if column.dtype.is_integer() and len(column) > MOST_WORDS and column.n_unique() == len(column) == len(survey.table):
        return "bookkeeping" if column.is_sorted() or column.is_sorted(descending=True) else None
    if not column.dtype.is_numeric() and not column.dtype.is_temporal():
        words = column.cast(pl.String).filter(~column.cast(pl.String).str.contains(_AMOUNT))
        if words.n_unique() > min(MOST_WORDS, max(len(column) / LEAST_PER_ANSWER, 2)):
            return "free text"
    return None
