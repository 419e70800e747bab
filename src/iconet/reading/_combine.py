"""Several files as one survey: stacked where they hold the same columns, and joined on the id where they do not."""

from dataclasses import replace
from functools import reduce

import polars as pl

from iconet._errors import InputError, count, listing
from iconet._words import show
from iconet.reading._survey import Survey


def combine(surveys: list[Survey], id: str | None) -> Survey:
    alike: dict[frozenset[str], list[Survey]] = {}
    for survey in surveys:
        alike.setdefault(frozenset(survey.table.columns), []).append(survey)
    stacks = [reduce(_stack, group) for group in alike.values()]
    if len(stacks) == 1:
        return stacks[0]
    shared = sorted(frozenset.intersection(*alike))
    if id is None and len(shared) != 1:
        raise InputError(
            f"The files share {'the columns ' + listing(shared) if shared else 'no column'}. "
            "Name the id column to join them on."
        )
    key = id or shared[0]
    return reduce(_join, (replace(s, table=s.table.rename({s.find(key): key}), id=key) for s in stacks))


def _stack(first: Survey, second: Survey) -> Survey:
    table = pl.concat([first.table, second.table.select(first.table.columns)], how="vertical_relaxed")
    return _merged(first, second, table, f"Added {count(len(second.table), 'row', 'rows')} from {second.source}.")


def _join(first: Survey, second: Survey) -> Survey:
    """Everyone in either file is kept."""
    key, both = str(first.id), f"{first.source} and {second.source}"
    left, right = first.table, second.table
    if left[key].dtype != right[key].dtype:
        numeric = left[key].dtype.is_numeric() and right[key].dtype.is_numeric()
        left, right = (table.cast({key: pl.Float64 if numeric else pl.String}) for table in (left, right))
        if not numeric and len(
            padded := (ids := pl.concat([left[key], right[key]])).filter(ids.str.contains(r"^0\d+$"))
        ):
            raise InputError(
                f"In {both}, {key!r} is text such as {padded[0]} in one and numbers in the other, which may have "
                "lost their leading zeros. Save the ids the same way in both."
            )
    repeated = set(left[key].filter(left[key].is_duplicated())) & set(right[key].filter(right[key].is_duplicated()))
    if repeated - {None}:
        raise InputError(
            f"{key} {show(min(repeated - {None}))} has several rows in both {both}, so they cannot be matched."
        )
    matched = left[key].is_in(right[key].implode()).sum()
    if not matched:
        raise InputError(f"No {key} occurs in both {both}. To stack files, give them the same columns.")

    table = left.join(right, key, "full", coalesce=True, suffix="\0", maintain_order="left_right")
    for name in sorted({*left.columns} & {*right.columns} - {key}):
        one, other = pl.col(name), pl.col(f"{name}\0")
        if len(clash := table.filter(one.cast(pl.String) != other.cast(pl.String))):
            raise InputError(f"{both} both have a column {name!r}, and disagree for {key} {clash[key][0]}. Rename one.")
        table = table.with_columns(pl.coalesce(one, other)).drop(f"{name}\0")
    return _merged(first, second, table, f"Joined {second.source} on {key}: {matched:,} of {len(table):,} rows match.")


def _merged(first: Survey, second: Survey, table: pl.DataFrame, note: str) -> Survey:
    for name in first.value_labels.keys() & second.value_labels.keys():
        if any(second.value_labels[name].get(code, word) != word for code, word in first.value_labels[name].items()):
            raise InputError(f"{first.source} and {second.source} label the codes of {name!r} differently. Recode one.")
    return Survey(
        table,
        f"{first.source} + {second.source}",
        second.labels | first.labels,
        second.value_labels | first.value_labels,
        second.missing | first.missing,
        first.nominal | second.nominal,
        first.identifying | second.identifying,
        first.id,
        pl.concat([first.left_out, second.left_out], how="diagonal_relaxed"),
        (*first.notes, *second.notes, note),
        first.ambiguous | second.ambiguous,
    )
