"""Which column is the id, and which are no answers at all."""

import re

import polars as pl

from iconet.reading import Survey
from iconet.study import squeeze

_ID = re.compile(
    r"(respon(se|dent)|participant|record|study|subject|person|patient|case)?(id|number)|seqn|pid|.*participant"
)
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
_CONTACT = r"\S+@\S+\.\w+|^\d{1,3}(\.\d{1,3}){3}$"
_DATE = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
_SAMPLING = {
    "weight": re.compile(
        r"wtmec\dyr|(survey|sampl(e|ing)|final|person|design)(weight|wt|wgt)s?|pweight|dweight|pspwght"
    ),
    "strata": re.compile(r"sdmvstra|strat(um|a)"),
    "clusters": re.compile(r"sdmvpsu|psu|cluster(id)?"),
}
LEAST_PER_ANSWER = 4  # People per different answer, on average. Fewer means free text.
MOST_WORDS = 30  # Different answers. More are not listed in a study file.


def find_id(survey: Survey) -> str | None:
    named = [column for column in survey.table if _ID.fullmatch(squeeze(column.name)) and not column.has_nulls()]
    # Ids repeat where people answered several times, but not as often as the codes of an answer.
    found = (column.name for column in named if 20 * column.n_unique() > len(column) and not _holds(column, _CONTACT))
    return survey.id or next(found, None)


def find_sampling(survey: Survey) -> dict[str, str]:
    """The columns whose names suggest the study's `weight`, `strata` and `clusters`."""
    columns = list(survey.columns)[::-1]
    return {key: name for key, pattern in _SAMPLING.items() for name in columns if pattern.fullmatch(squeeze(name))}


def why_left_out(survey: Survey, name: str) -> str | None:
    column, key = survey.table[name].drop_nulls(), squeeze(name)
    if name in survey.identifying or _IDENTIFYING.fullmatch(key) or _ID.fullmatch(key) or _holds(column, _CONTACT):
        return "identifying"
    if _BOOKKEEPING.fullmatch(key) or _BY_SUFFIX.fullmatch(name) or column.dtype.is_temporal() or _holds(column, _DATE):
        return "bookkeeping"
    if any(pattern.fullmatch(key) for pattern in _SAMPLING.values()):
        return "bookkeeping"
    if column.dtype.is_nested() or column.n_unique() < 2:
        return "empty or the same for everyone"
    if column.dtype.is_integer() and len(column) > MOST_WORDS and column.n_unique() == len(column) == len(survey.table):
        return "bookkeeping" if column.is_sorted() or column.is_sorted(descending=True) else None
    if not column.dtype.is_numeric():
        words = column.cast(pl.String).filter(~column.cast(pl.String).str.contains(r"^[-+]?[\d.,]+$"))
        if words.n_unique() > min(MOST_WORDS, max(len(column) / LEAST_PER_ANSWER, 2)):
            return "free text"
    return None


def _holds(column: pl.Series, pattern: str) -> bool:
    return column.dtype == pl.String and 2 * column.head(1000).str.contains(pattern).sum() > column.head(1000).count()
