"""The commands that put a question to a model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from iconet._errors import InputError, count
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import (
    Changes,
    Data,
    ModelPath,
    Names,
    Out,
    Pairs,
    Propagate,
    Reading,
    assignments,
    check_output,
)

if TYPE_CHECKING:
    import polars as pl

    from iconet._model import Model
    from iconet.questions import Change
    from iconet.reading import Survey

SHOWN = 12  # Rows of a table of people that fit a screen beside its summary.
PAIRS = 3  # And pairs of twins.


def whatif(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    propagate: Propagate = True,
    id: Names = (),
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """What each person would have scored after a change.

    Parameters
    ----------
    id
        Answer for this person only. Repeat it for more.
    """
    import polars as pl

    values = changes.values()
    opened, survey = _open(model, data, reading, out, id)
    change, table = _change(opened, values, propagate), opened.what_if(survey, **values, propagate=propagate)
    means = table.group_by("outcome", maintain_order=True).agg(
        pl.col("change").count().alias("people"), pl.col("^(change|moved_).*$").mean().name.prefix("mean_")
    )
    summary = [means, "The first people:"] if len(table) > SHOWN and not id else []
    _report(table, out, f"What if {change}?", *summary, table if id else table.head(SHOWN), _held(opened, change))


def effect(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    propagate: Propagate = True,
    versus: Pairs = (),
    by: str | None = None,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """The mean effect of a change over everyone.

    Parameters
    ----------
    versus
        CAUSE=VALUE: compare with everyone set there, and not with people as they are.
    by
        Give the effect for each value of this column.
    """
    values, others = changes.values(), assignments(versus, "versus")
    opened, survey = _open(model, data, reading, out)
    change, baseline = _change(opened, values, propagate), _change(opened, {"set": others}, propagate)
    table = opened.effect(survey, **values, versus=others, by=by, propagate=propagate)
    title = f"The mean effect of {change}, against {baseline if others else 'people as they are'}"
    _report(table, out, title + (f", by {by}." if by else "."), table, _held(opened, change, baseline))


def population(
    model: ModelPath,
    data: Data,
    /,
    *,
    plot: Path | None = None,
    propagate: Propagate = True,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """Whose scores would fall and rise with each cause at its lowest and highest.

    Parameters
    ----------
    plot
        Save the heatmap here: .png, .svg or .pdf.
    """
    from iconet.presentation import IMAGE_KINDS, tell

    check_output(plot, [model, *data], IMAGE_KINDS)
    opened, survey = _open(model, data, reading, out)
    table = opened.population(survey, plot=plot, propagate=propagate)
    others = "those downstream following" if propagate and opened.fitted.children else "the others held fixed"
    title = f"Each cause moved in turn, with {others}. A change counts from 1% of the outcome's range."
    shown = table.drop("answer").rename({"people_changed": "people", "mean_among_changed": "mean_change"})
    _report(table, out, title, shown, _adjusted(opened))
    if plot:
        tell(f"Wrote {plot}.")


def predict(model: ModelPath, data: Data, /, *, id: Names = (), out: Out = None, reading: Reading = Reading()) -> None:
    """The outcomes expected from each person's causes alone.

    Parameters
    ----------
    id
        Answer for this person only. Repeat it for more.
    """
    opened, survey = _open(model, data, reading, out, id)
    table = opened.predict(survey)
    title = f"Predicted from the causes alone, for {count(len(survey.table))}."
    _report(table, out, title, table if id else table.head(SHOWN), _adjusted(opened))


def factor(model: ModelPath, data: Data, /, *, id: Names = (), out: Out = None, reading: Reading = Reading()) -> None:
    """Each person's individuality factor.

    Parameters
    ----------
    id
        Answer for this person only. Repeat it for more.
    """
    opened, survey = _open(model, data, reading, out, id)
    table, first = opened.factor(survey), opened.fitted.codebook.outcomes[0].name
    title = f"The factor of {count(len(table))}. A higher one means a higher {first} than others with the same causes."
    _report(table, out, title, table if id else table.head(SHOWN), _adjusted(opened))


def twins(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    propagate: Propagate = True,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """Pairs of people who gave the same answers and would change differently."""
    values = changes.values()
    opened, survey = _open(model, data, reading, out)
    change, table = _change(opened, values, propagate), opened.twins(survey, **values, propagate=propagate)
    parts: list[str | pl.DataFrame] = [f"What if {change}? Found {count(table['pair'].n_unique(), 'pair', 'pairs')}."]
    for pair in table.partition_by("pair")[:PAIRS]:
        parts += [f"The two furthest apart of {count(pair['people_alike'][0])} with {pair['answers'][0]}:"]
        parts += [pair.drop("pair", "answers", "people_alike")]
    _report(table, out, *parts, _held(opened, change))


def _open(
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


def _change(model: "Model", values: dict[str, dict[str, str]], propagate: bool) -> "Change":
    from iconet.questions import Change

    return Change.of(model.fitted.codebook, **values, propagate=propagate)


def _adjusted(model: "Model") -> str:
    fixed = [cause.name for cause in model.fitted.codebook.causes if cause.fixed]
    return f"Adjusted for: {', '.join(fixed) or 'nothing beyond the causes'}."


def _held(model: "Model", *changes: "Change") -> str:
    causes = model.fitted.codebook.causes
    followers = {child.position for change in changes for child in change.followers(model.fitted.children)}
    moved = followers.union(step.position for change in changes for step in change.steps)
    held = ", ".join(cause.name for j, cause in enumerate(causes) if not cause.fixed and j not in moved)
    kind = "The direct effect: no other cause moves."
    if followers:
        kind = f"The total effect: the change flows on to {', '.join(causes[j].name for j in sorted(followers))}."
    return f"{kind}\nHeld fixed: {held or 'no other cause'}.\n{_adjusted(model)}"


def _report(table: "pl.DataFrame", out: Path | None, *parts: "str | pl.DataFrame") -> None:
    from iconet.presentation import save_table, show, tell

    if out:
        save_table(table, out)
    show(*(part if isinstance(part, str) else part.drop("downstream", strict=False) for part in parts))
    if out or not any(len(part) == len(table) for part in parts if not isinstance(part, str)):
        tell(
            f"Wrote {count(len(table), 'row', 'rows')} to {out}." if out else "Add --out FILE.csv for the whole table."
        )
