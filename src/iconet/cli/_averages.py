"""The commands that answer for everyone."""

from pathlib import Path

from iconet._arguments import LEVEL
from iconet.cli._answering import adjusted, first_outcome, held, interval, open_model, report, shrunk, tidied, weighted
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import (
    Changes,
    Data,
    Level,
    ModelPath,
    Out,
    Pairs,
    Propagate,
    Reading,
    assignments,
    check_output,
)


def effect(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    propagate: Propagate = True,
    versus: Pairs = (),
    by: str | None = None,
    case: str | None = None,
    level: Level = LEVEL,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """The mean effect of a change over everyone.

    Parameters
    ----------
    versus
        CAUSE=VALUE: compare with everyone set there, and not with people as they are.
    by
        Give the effect for each value of this column, or for bands of the `factor`.
    case
        Such as "phq9>=10": also give its prevalence before and after.
    """
    import polars as pl

    values, others = changes.values(), assignments(versus, "versus")
    opened, survey = open_model(model, data, reading, out)
    result = opened.effect(survey, **values, versus=others, by=by, case=case, propagate=propagate, level=level)
    title = f"The mean effect of {result.asked.change}, against {result.asked.versus or 'people as they are'}"
    title += f", by {by}." if by else "."
    title += f" A case is {case}." if case else ""
    table, notes = tidied(result)
    further = [column for name, ends in result.intervals.items() for column in (name, *ends)]
    parts: list[str | pl.DataFrame] = [table.drop(further), *notes]
    if result.intervals:  # Each further figure gets a row, since they would not fit side by side.
        figures = (
            table.select("outcome", "group", figure=pl.lit(name.replace("_", " ")), estimate=name, low=low, high=high)
            for name, (low, high) in result.intervals.items()
        )
        parts.append(pl.concat(figures).drop_nulls("estimate"))
    report(result, out, title, *parts, interval(opened, level, "each figure"), held(opened, result), *weighted(opened))


def population(
    model: ModelPath,
    data: Data,
    /,
    *,
    plot: Path | None = None,
    propagate: Propagate = True,
    level: Level = LEVEL,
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
    opened, survey = open_model(model, data, reading, out)
    result = opened.population(survey, plot=plot, propagate=propagate, level=level)
    others = "those downstream following" if propagate and opened.study.edges else "the others held fixed"
    title = f"Each cause moved in turn, with {others}. A change counts from 1% of the outcome's range."
    table, notes = tidied(result)
    shown = table.drop(result.moved.values()).rename({"people_changed": "people", "mean_among_changed": "mean_change"})
    footer = interval(opened, level, "the mean change"), *shrunk(opened), adjusted(opened), *weighted(opened)
    report(result, out, title, shown, *notes, *footer)
    if plot:
        tell(f"Wrote {plot}.")


def sensitivity(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    versus: Pairs = (),
    tie: float | None = None,
    level: Level = LEVEL,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """How strongly the factor would have to be tied to a cause to explain its effect away.

    Parameters
    ----------
    versus
        CAUSE=VALUE: compare with everyone set there, and not with people as they are.
    tie
        Also give the effect if the factor and the cause correlated this much, given the other causes.
    """
    values, others = changes.values(optional=True), assignments(versus, "versus")
    opened, survey = open_model(model, data, reading, out)
    result = opened.sensitivity(survey, **values, versus=others, tie=tie, level=level)
    title = (
        "Direct effects. A tie is the correlation of the factor with the cause, given the other causes. A higher "
        f"factor means a higher {first_outcome(opened)}."
    )
    notes = [f"Note: {remark.text}." for remark in result.all_remarks]
    report(result, out, title, result.table.drop("cause", "note"), *notes, adjusted(opened), *weighted(opened))


def check(model: ModelPath, data: Data, /, *, out: Out = None, reading: Reading = Reading()) -> None:
    """Check a model against the data that it was fitted to."""
    opened, survey = open_model(model, data, reading, out)
    use_compile_cache()
    result = opened.check(survey)
    report(result, out, result.table)
