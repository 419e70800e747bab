"""What the commands that put a question to a model share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from iconet._errors import InputError, count
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import (
    Names,
    Reading,
    check_output,
)

if TYPE_CHECKING:
    import polars as pl

    from iconet._model import Model
    from iconet.questions import Change
    from iconet.reading import Survey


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
    if model.fitted.method.remainder is None:
        return "The paper's method has no intervals."
    return f"low and high are the {100 * level:g}% interval of {of}, if the model's assumptions hold."


def weighted(model: "Model") -> list[str]:
    sampling = model.fitted.codebook.sampling
    named = {"Weighted by": sampling.weight, "Strata:": sampling.strata, "Clusters:": sampling.clusters}
    return [" ".join(f"{words} {column}." for words, column in named.items() if column)] * bool(sampling.columns())


def held(model: "Model", *changes: "Change") -> str:
    causes = model.fitted.codebook.causes
    followers = {child.position for change in changes for child in change.followers(model.fitted.children)}
    moved = followers.union(step.position for change in changes for step in change.steps)
    held = ", ".join(cause.name for j, cause in enumerate(causes) if not cause.fixed and j not in moved)
    kind = "The direct effect: no other cause moves."
    if followers:
        kind = f"The total effect: the change flows on to {', '.join(causes[j].name for j in sorted(followers))}."
    return f"{kind}\nHeld fixed: {held or 'no other cause'}.\n{adjusted(model)}"


def report(table: "pl.DataFrame", out: Path | None, *parts: "str | pl.DataFrame") -> None:
    from iconet.presentation import save_table, show, tell

    if out:
        save_table(table, out)
    show(*(part if isinstance(part, str) else part.drop("downstream", strict=False) for part in parts))
    if out or not any(len(part) == len(table) for part in parts if not isinstance(part, str)):
        tell(
            f"Wrote {count(len(table), 'row', 'rows')} to {out}." if out else "Add --out FILE.csv for the whole table."
        )
