"""The commands that answer for everyone."""

from pathlib import Path
from typing import TYPE_CHECKING

from iconet._arguments import LEVEL
from iconet._errors import InputError
from iconet.cli._answering import (
    adjusted,
    confounded,
    first_outcome,
    held,
    interval,
    open_model,
    report,
    shrunk,
    tidied,
    weighted,
)
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import (
    Changes,
    Data,
    Level,
    ModelPath,
    Names,
    Out,
    Pairs,
    Propagate,
    Reading,
    assignments,
    check_output,
    names,
)

if TYPE_CHECKING:
    import polars as pl

    from iconet import Result


def effect(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    propagate: Propagate = True,
    versus: Pairs = (),
    by: Names = (),
    cuts: Pairs = (),
    case: str | None = None,
    baseline: str | None = None,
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
        Give the effect in groups: of these columns, of the `factor`, or of the predicted `benefit`.
    cuts
        Where each next group begins, as in 40,60. With several columns, as in age=40,60.
    case
        Such as "phq9>=10" or "phq9 drops 50%": also give its prevalence before and after.
    baseline
        The column of earlier scores, from which such a drop counts.
    """
    values, others = changes.values(), assignments(versus, "versus")
    opened, survey = open_model(model, data, reading, out)
    columns = names(by, {*survey.columns, *opened.study.entries})
    result = opened.effect(
        survey,
        **values,
        versus=others,
        by=columns,
        cuts=_cuts(cuts),
        case=case,
        baseline=baseline,
        propagate=propagate,
        level=level,
    )
    title = f"The mean effect of {_asked(result)}" + (f", by {' and '.join(columns)}." if by else ".")
    title += f" A case is {case}{f' from {baseline}' if baseline else ''}." if case else ""
    footer = *confounded(result), interval(opened, level, "each figure"), held(opened, result), *weighted(opened)
    report(result, out, title, *_effect_tables(result), *footer)


def mediation(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    versus: Pairs = (),
    through: Names = (),
    level: Level = LEVEL,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """How much of a mean effect passes through other causes.

    Parameters
    ----------
    versus
        CAUSE=VALUE: compare with everyone set there, and not with people as they are.
    through
        The mediators, parted by commas. By default, the causes that the study's edges lead to.
    """
    values, others = changes.values(), assignments(versus, "versus")
    opened, survey = open_model(model, data, reading, out)
    mediators = names(through, {*survey.columns, *opened.study.causes})
    result = opened.mediation(survey, **values, versus=others, through=mediators, level=level)
    title = f"The mean effect of {_asked(result)}, through {', '.join(result.asked.followers)}."
    table, notes = tidied(result)
    meaning = "direct is the effect with the mediators as they would be without the change, and indirect is the rest."
    footer = meaning, interval(opened, level, "each part"), adjusted(opened), *weighted(opened)
    report(result, out, title, _with_counts(table), *notes, *footer)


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
    shown = table.drop(*result.moved.values(), "se", "p", "people_with_outcome")
    shown = shown.rename({"people_changed": "people", "mean_among_changed": "mean_change"})
    holm = [] if opened.why_no_intervals else ["p_adjusted allows for the number of rows, by Holm's method."]
    footer = interval(opened, level, "the mean change"), *holm, *shrunk(opened), adjusted(opened), *weighted(opened)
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


def _asked(result: "Result") -> str:
    assert result.asked
    return f"{result.asked.change}, against {result.asked.versus or 'people as they are'}"


def _cuts(given: Pairs) -> dict[str, list[float]] | list[float] | None:
    found: dict[str, list[float]] = {}
    for name, _, numbers in (text.rpartition("=") for text in given):
        try:
            found.setdefault(name.strip(), []).extend(map(float, numbers.split(",")))
        except ValueError:
            raise InputError(f"--cuts takes numbers, as in 40,60 or age=40,60, but got {numbers!r}.") from None
    return found[""] if [*found] == [""] else found or None


def _with_counts(table: "pl.DataFrame") -> "pl.DataFrame":
    """Those who have the outcome are shown only where some lack it."""
    if (table["people_with_outcome"] == table["people"]).all():
        return table.drop("people_with_outcome")
    return table.rename({"people_with_outcome": "with_outcome"})


def _effect_tables(result: "Result") -> list["str | pl.DataFrame"]:
    """The means; then a row for each further figure, since they would not fit side by side."""
    import polars as pl

    table, notes = tidied(result)
    further = [name for name in table.columns if name.startswith(tuple(result.intervals))]
    means = _with_counts(table).drop(*further, "df", "prevalence_df", "p_groups", strict=False)
    parts: list[str | pl.DataFrame] = [means.rename({"mean_confounded": "confounded"}), *notes]
    if result.intervals:
        figures = (
            table.select("outcome", "group", figure=pl.lit(name.replace("_", " ")), estimate=name, low=low, high=high)
            for name, (low, high) in result.intervals.items()
        )
        parts.append(pl.concat(figures).drop_nulls("estimate"))
    if "p_groups" in table and table["p_groups"].count():
        parts += ["Whether the groups differ:", table.select("outcome", p="p_groups").unique(maintain_order=True)]
    return parts
