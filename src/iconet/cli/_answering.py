"""What the commands that put a question to a model share."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from iconet._errors import InputError, count
from iconet._limits import EXCEL_ROWS
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import Names, Reading, check_output

if TYPE_CHECKING:
    import polars as pl

    from iconet._model import Model
    from iconet.questions import Change, ForEach
    from iconet.reading import Survey


Digest = TypeVar("Digest")


def open_model(
    model: Path, data: list[Path], reading: Reading, out: Path | None, only: Names = ()
) -> tuple["Model", "Survey"]:
    from iconet._model import load
    from iconet.presentation import TABLE_KINDS, tell
    from iconet.study import with_ids

    check_output(out, [model, *data], TABLE_KINDS)
    use_compile_cache()
    opened = load(model)
    if reading.id_column and opened.fitted.codebook.id not in (None, reading.id_column):
        raise InputError(f"This model's id column is {opened.fitted.codebook.id!r}. Leave out --id-column.")
    survey = reading.read(data, opened.fitted.codebook.id)
    if reading.id_column:
        survey = replace(survey, index=survey.column(reading.id_column))
    tell(*survey.notes)
    return opened, with_ids(survey, opened.fitted.codebook.id_in(survey), only) if only else survey


def change_of(model: "Model", values: dict[str, Any], propagate: bool) -> "Change":
    from iconet.questions import Change

    return Change.of(model.fitted.codebook, **values, propagate=propagate)


def adjusted(model: "Model") -> str:
    fixed = [cause.name for cause in model.fitted.codebook.causes if cause.fixed]
    return f"Adjusted for: {', '.join(fixed) or 'nothing beyond the causes'}."


def interval(model: "Model", level: float, of: str) -> str:
    if model.fitted.estimator.scenario_count == 1:
        return f"{model.fitted.estimator.title.capitalize()} has no intervals."
    return f"low and high are the {100 * level:g}% interval of {of}, if the model's assumptions hold."


def shrunk(model: "Model") -> list[str]:
    sentence = (
        "One person's change is shrunk towards 0 where the data are thin. A mean from `iconet effect` or `iconet "
        "population` is not, and can be much larger."
    )
    return [sentence] if model.fitted.debiasing.methods_text() else []


def weighted(model: "Model") -> list[str]:
    sampling = model.fitted.codebook.sampling
    named = {"Weighted by": sampling.weight, "Strata:": sampling.strata, "Clusters:": sampling.clusters}
    return [" ".join(f"{words} {column}." for words, column in named.items() if column)] * bool(sampling.columns())


def held(model: "Model", *changes: "Change") -> str:
    causes, children = model.fitted.codebook.causes, model.fitted.children
    followers = {child.position for change in changes for child in change.followers(children)}
    moved = {j for change in changes for j in change.reached(children)}
    held = ", ".join(cause.name for j, cause in enumerate(causes) if not cause.fixed and j not in moved)
    kind = "The direct effect: no other cause moves."
    if followers:
        kind = f"The total effect: the change flows on to {', '.join(causes[j].name for j in sorted(followers))}."
    return f"{kind}\nHeld fixed: {held or 'no other cause'}.\n{adjusted(model)}"


def report(table: "pl.DataFrame", out: Path | None, *parts: "str | pl.DataFrame") -> None:
    """Write the table if that is asked for, and show the parts."""
    from iconet.presentation import save_table

    if out:
        save_table(table, out)
    summarise(len(table), out, *parts)


def answer_each(
    question: "ForEach", survey: "Survey", out: Path | None, digest: Callable[["pl.DataFrame"], Digest]
) -> tuple[int, list[Digest]]:
    """Write the answer a part at a time, if that is asked for. Returns its number of rows, and each part's digest."""
    from iconet.presentation import progress_bar, save_table

    sizes, digests = [], []

    def digested(part: "pl.DataFrame") -> "pl.DataFrame":
        sizes.append(len(part))
        digests.append(digest(part))
        return part

    if out and out.suffix.lower() == ".xlsx":
        EXCEL_ROWS.check(survey.size, "The result has at least")
    with progress_bar(question.title) as progress:
        parts = map(digested, question.parts(survey, progress))
        if out:
            save_table(parts, out)
        else:
            deque(parts, maxlen=0)
    return sum(sizes), digests


def summarise(rows: int, out: Path | None, *parts: "str | pl.DataFrame") -> None:
    """Show the parts, and tell where the whole table of so many rows is or how to get it."""
    from iconet.presentation import show, tell

    show(*(each for part in parts for each in ([part] if isinstance(part, str) else _tidied(part))))
    if out:
        tell(f"Wrote {count(rows, 'row', 'rows')} to {out}.")
    elif not any(len(part) == rows for part in parts if not isinstance(part, str)):
        tell("Add --out FILE.csv for the whole table.")


def _tidied(table: "pl.DataFrame") -> list["str | pl.DataFrame"]:
    """Without what the sentences around it say. A remark that holds for every row goes under it, once."""
    import polars as pl

    table = table.drop("downstream", strict=False)
    if "note" not in table or table.is_empty():
        return [table]
    remarks = table["note"].str.split("; ").to_list()
    shared = [each for each in remarks[0] if each and all(each in own for own in remarks)]
    notes = pl.Series("note", ["; ".join(each for each in own if each not in shared) for own in remarks])
    return [table.with_columns(notes), *(f"Note: {each}." for each in shared)]
