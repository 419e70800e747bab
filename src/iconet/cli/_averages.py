"""The commands that answer for everyone."""

from pathlib import Path

from iconet._arguments import LEVEL
from iconet.cli._answering import adjusted, change_of, held, interval, open_model, report, shrunk, weighted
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
    change, baseline = change_of(opened, values, propagate), change_of(opened, {"set": others}, propagate)
    table = opened.effect(survey, **values, versus=others, by=by, case=case, propagate=propagate, level=level)
    title = f"The mean effect of {change}, against {baseline if others else 'people as they are'}"
    # Each further figure that has an interval gets a row, since they would not fit side by side.
    more = [name.removesuffix("_low") for name in table.columns if name.endswith("_low") and name[:-4] in table]
    ends = ("", "_low", "_high")
    parts = [table.drop(name + end for name in more for end in ends)]
    if more:
        figures = pl.concat(
            table.select(
                "outcome",
                "group",
                figure=pl.lit(name.replace("_", " ")),
                estimate=name,
                low=f"{name}_low",
                high=f"{name}_high",
            )
            for name in more
        )
        parts.append(figures.drop_nulls("estimate"))
    title += f", by {by}." if by else "."
    title += f" A case is {case}." if case else ""
    report(
        table,
        out,
        title,
        *parts,
        interval(opened, level, "each figure"),
        held(opened, change, baseline),
        *weighted(opened),
    )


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
    table = opened.population(survey, plot=plot, propagate=propagate, level=level)
    others = "those downstream following" if propagate and opened.fitted.children else "the others held fixed"
    title = f"Each cause moved in turn, with {others}. A change counts from 1% of the outcome's range."
    shown = table.drop("^moved_.*$").rename({"people_changed": "people", "mean_among_changed": "mean_change"})
    report(
        table,
        out,
        title,
        shown,
        interval(opened, level, "the mean change"),
        *shrunk(opened),
        adjusted(opened),
        *weighted(opened),
    )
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
    table = opened.sensitivity(survey, **values, versus=others, tie=tie, level=level)
    title = (
        "Direct effects. A tie is the correlation of the factor with the cause, given the other causes. A higher "
        f"factor means a higher {opened.fitted.codebook.outcomes[0].name}."
    )
    remarks = table["note"].str.split("; ").explode().unique(maintain_order=True)
    report(
        table,
        out,
        title,
        table.drop("cause", "note"),
        *(f"Note: {each}." for each in remarks if each),
        adjusted(opened),
        *weighted(opened),
    )


def check(model: ModelPath, data: Data, /, *, out: Out = None, reading: Reading = Reading()) -> None:
    """Check a model against the data that it was fitted to."""
    opened, survey = open_model(model, data, reading, out)
    table = opened.check(survey)
    report(table, out, table)
