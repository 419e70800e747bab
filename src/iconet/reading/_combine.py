"""Several files as one survey: stacked where they hold the same columns, and joined on the id where they do not."""

from dataclasses import replace
from functools import reduce

import polars as pl

from iconet._errors import InputError, count, listing
from iconet._words import show
from iconet.reading._numbers import whole_if_possible
from iconet.reading._scan import Scan
from iconet.reading._survey import Survey


def join_key(surveys: list[Survey], id: str | None) -> str | None:
    """The column to join on, unless the files only need stacking."""
    if len(alike := {frozenset(survey.columns) for survey in surveys}) == 1:
        return None
    shared = sorted(frozenset.intersection(*alike))
    if id is None and len(shared) != 1:
        raise InputError(
            f"The files share {'the columns ' + listing(shared) if shared else 'no column'}. "
            "Name the id column to join them on, with --id-column or `id`."
        )
    return id or shared[0]


def combine(surveys: list[Survey], id: str | None) -> Survey:
    alike: dict[frozenset[str], list[Survey]] = {}
    for survey in surveys:
        alike.setdefault(frozenset(survey.columns), []).append(survey)
    stacks = [_stack(group) for group in alike.values()]
    if (key := join_key(stacks, id)) is None:
        return stacks[0]
    stacks = [replace(each, rows=each.table.rename({each.find(key): key}), id=key) for each in stacks]
    stacks = [
        replace(each, rows=each.table.with_columns(ids)) for each, ids in zip(stacks, _alike(stacks, key), strict=True)
    ]
    for survey in stacks:
        # Files of different people, such as two years of one survey, have columns in common in place of ids.
        others = [other.table for other in stacks if other is not survey]
        if not any(
            survey.table[key].is_in(other[key].implode()).any() or {*survey.table.columns} & {*other.columns} != {key}
            for other in others
        ):
            raise InputError(f"No {key} in {survey.source} occurs in another file, so it cannot be joined.")
    return reduce(_join, stacks)


def _alike(surveys: list[Survey], key: str) -> list[pl.Series]:
    """Each file's ids, in one type. Text is never taken for a number, since 1.1 and 1.10 may be two people."""
    ids = [whole_if_possible(survey.table[key]) for survey in surveys]
    if all(each.dtype.is_integer() for each in ids):
        return [each.cast(pl.Int64) for each in ids]
    if len({each.dtype for each in ids}) == 1 or all(each.dtype.is_numeric() for each in ids):
        kind = pl.concat([each.clear().to_frame() for each in ids], how="vertical_relaxed").dtypes[0]
        return [each.cast(kind) for each in ids]
    texts = [
        each.cast(pl.String).str.strip_suffix(".0") if each.dtype.is_float() else each.cast(pl.String) for each in ids
    ]
    numbers = [(own, each.cast(pl.Float64)) for own, each in zip(texts, ids, strict=True) if each.dtype.is_numeric()]
    for at, own in enumerate(texts):
        if own.str.contains(r"^(0|[1-9]\d*)\.0$").all():  # As pandas writes whole numbers beside a gap.
            texts[at] = own = own.str.strip_suffix(".0")
        for written, values in numbers:
            unmatched = values.filter(~written.is_in(own.implode()))
            if len(lost := own.filter(own.cast(pl.Float64, strict=False).is_in(unmatched.implode()))):
                raise InputError(
                    f"In {surveys[at].source}, {key!r} is text such as {lost[0]}, but in another file it is numbers, "
                    "which may have lost their leading zeros or last digits. Save the ids the same way in all."
                )
    return texts


def _stack(surveys: list[Survey]) -> Survey:
    """Parquet files stay where they are."""
    if len(scans := [each.rows for each in surveys if isinstance(each.rows, Scan)]) == len(surveys):
        rows: pl.DataFrame | Scan = Scan.stacked(scans) if len(scans) > 1 else scans[0]
    else:
        tables = [pl.DataFrame([each.table[name] for name in surveys[0].columns]) for each in surveys]
        rows = pl.concat(tables, how="vertical_relaxed")
    stack = surveys[0]
    for each in surveys[1:]:
        stack = _merged(stack, each, rows, f"Added {count(each.size, 'row', 'rows')} from {each.source}.")
    return stack


def _join(first: Survey, second: Survey) -> Survey:
    """Everyone in either file is kept."""
    key, both, left, right = str(first.id), f"{first.source} and {second.source}", first.table, second.table
    repeated = [set(ids.filter(ids.is_duplicated()).drop_nulls()) for ids in (left[key], right[key])]
    shared, keys = [name for name in left.columns if name in right.columns and name != key], [key]
    if in_both := repeated[0] & repeated[1]:
        # Two files of waves are matched on the wave too: the one shared column, or else all, that tell rows apart.
        choices = ([key, *own] for own in (*([name] for name in shared), shared))
        if not (keys := next((own for own in choices if all(t.n_unique(own) == len(t) for t in (left, right))), [])):
            raise InputError(f"{key} {show(min(in_both))} has several rows in both {both}, so they cannot be matched.")
        kinds = pl.concat([left[keys].clear(), right[keys].clear()], how="vertical_relaxed").schema
        left, right = left.cast(kinds), right.cast(kinds)
    table = left.join(right, keys, "full", coalesce=True, suffix="\0", maintain_order="left_right")
    for name in sorted({*shared} - {*keys}):
        one, other = (pl.selectors.by_name(each).as_expr() for each in (name, f"{name}\0"))
        kind = pl.Float64 if left[name].dtype.is_numeric() and right[name].dtype.is_numeric() else pl.String
        if len(clash := table.filter(one.cast(kind) != other.cast(kind))):
            raise InputError(f"{both} both have a column {name!r}, and disagree for {key} {clash[key][0]}. Rename one.")
        table = table.with_columns(pl.coalesce(one, other)).drop(f"{name}\0")
    matched, on = len(right.join(left, keys, "semi")), " and ".join(keys)
    return _merged(
        first, second, table, f"Joined {second.source} on {on}: {matched:,} of its {len(right):,} rows match."
    )


def _merged(first: Survey, second: Survey, table: pl.DataFrame | Scan, note: str) -> Survey:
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
        first.respelt | second.respelt,
        second.orders | first.orders,
    )
