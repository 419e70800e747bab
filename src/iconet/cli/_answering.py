"""What the commands that put a question to a model share: opening it, and showing what comes back."""

from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import iconet
from iconet._errors import InputError, count
from iconet._limits import EXCEL_ROWS
from iconet.cli._options import Names, Reading, check_output

if TYPE_CHECKING:
    import polars as pl

    from iconet import Model, Result, Survey

Digest = TypeVar("Digest")


def open_model(
    model: Path, data: list[Path], reading: Reading, out: Path | None, only: Names = ()
) -> tuple["Model", "Survey"]:
    """The model, whose questions return a `Result`, and the people to ask about."""
    from iconet.presentation import TABLE_KINDS, tell

    check_output(out, [model, *data], TABLE_KINDS)
    opened = iconet.load(model).detailed
    if reading.id_column and opened.id_column not in (None, reading.id_column):
        raise InputError(f"This model's id column is {opened.id_column!r}. Leave out --id-column.")
    survey = reading.read(data, opened.id_column)
    if reading.id_column:
        survey = replace(survey, index=survey.column(reading.id_column))
    tell(*survey.notes)
    return opened, opened.pick(survey, only) if only else survey


def adjusted(model: "Model") -> str:
    fixed = [name for name, cause in model.study.causes.items() if cause.fixed]
    return f"Adjusted for: {', '.join(fixed) or 'nothing beyond the causes'}."


def first_outcome(model: "Model") -> str:
    return next(iter(model.study.outcomes))


def interval(model: "Model", level: float, of: str) -> str:
    meaning = f"low and high are the {100 * level:g}% interval of {of}, if the model's assumptions hold."
    return model.why_no_intervals or meaning


def shrunk(model: "Model") -> list[str]:
    if model.why_no_intervals:  # With no posterior, nothing is shrunk.
        return []
    return [
        "One person's change is shrunk towards 0 where the data are thin. A mean from `iconet effect` or `iconet "
        "population` is not, and can be much larger."
    ]


def weighted(model: "Model") -> list[str]:
    study = model.study
    named = {"Weighted by": study.weight, "Strata:": study.strata, "Clusters:": study.clusters}
    sentences = [f"{words} {column}." for words, column in named.items() if column]
    return [" ".join(sentences)] if sentences else []


def confounded(result: "Result") -> list[str]:
    if not (tie := result.yardstick):
        return []
    return [
        f"confounded is the change if something unmeasured went with {tie.cause} as strongly as {tie.measured} does "
        f"({tie.tie:.2f}), and worked against the effect. It stops at 0, and is a scenario and no bound."
    ]


def held(model: "Model", result: "Result") -> str:
    assert result.asked
    kind = "The direct effect: no other cause moves."
    if result.asked.followers:
        kind = f"The total effect: the change flows on to {', '.join(result.asked.followers)}."
    return f"{kind}\nHeld fixed: {', '.join(result.asked.held_fixed) or 'no other cause'}.\n{adjusted(model)}"


def tidied(result: "Result") -> tuple["pl.DataFrame", list[str]]:
    """The table without what the sentences around it say, and the remarks that hold for every row, to go under it."""
    shared = result.shared_remarks
    return result.without(shared).table.drop("downstream", strict=False), [f"Note: {each.text}." for each in shared]


def report(result: "Result", out: Path | None, *parts: "str | pl.DataFrame") -> None:
    """Write the table if that is asked for, and show the parts."""
    from iconet.presentation import save_table

    if out:
        save_table(result.table, out)
    summarise(len(result.table), out, *parts)


def write_each(
    results: Generator["Result", None, None], people: int, out: Path | None, digest: Callable[["Result"], Digest]
) -> tuple[int, list[Digest]]:
    """Write the answer a part at a time, if that is asked for. Returns its number of rows, and each part's digest."""
    from iconet.presentation import save_table

    sizes, digests = [], []

    def digested(result: "Result") -> "pl.DataFrame":
        sizes.append(len(result.table))
        digests.append(digest(result))
        return result.table

    if out and out.suffix.lower() == ".xlsx":
        EXCEL_ROWS.check(people, "The result has at least")
    with closing(results):  # That takes the progress bar down before any error is shown.
        if out:
            save_table(map(digested, results), out)
        else:
            deque(map(digested, results), maxlen=0)
    return sum(sizes), digests


def summarise(rows: int, out: Path | None, *parts: "str | pl.DataFrame") -> None:
    """Show the parts, and tell where the whole table of so many rows is or how to get it."""
    from iconet.presentation import show, tell

    show(*parts)
    if out:
        tell(f"Wrote {count(rows, 'row', 'rows')} to {out}.")
    elif not any(len(part) == rows for part in parts if not isinstance(part, str)):
        tell("Add --out FILE.csv for the whole table.")
