"""The commands that answer for each person."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from iconet._arguments import LEVEL
from iconet._errors import count
from iconet.cli._answering import (
    adjusted,
    confounded,
    first_outcome,
    held,
    interval,
    open_model,
    report,
    shrunk,
    summarise,
    tidied,
    write_each,
)
from iconet.cli._options import (
    Changes,
    Data,
    Level,
    ModelPath,
    Names,
    Out,
    Propagate,
    Reading,
)

if TYPE_CHECKING:
    import polars as pl

    from iconet import Result


SHOWN = 12  # Rows of a table of people that fit a screen beside its summary.
PAIRS = 3  # And pairs of twins.
_AT_THE_NEXT_WAVE = (
    "chance is that of having been there at the latest wave. chance next is that of being there at the next, among "
    "people whose answers changed that way, and ranks the plans."
)
_SHORT_TITLES = {
    "change_common": "common",
    "change_personal": "personal",
    "change_confounded": "confounded",
    "change_arithmetic": "arithmetic",
    "change_modelled": "modelled",
    "change_without_overlap": "without_overlap",
}


def whatif(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    propagate: Propagate = True,
    id: Names = (),
    level: Level = LEVEL,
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
    opened, survey = open_model(model, data, reading, out, id)

    def digest(part: "Result") -> tuple["Result", pl.DataFrame]:
        """Changes are counted to four digits, so that few are kept however many people there are."""
        values = part.table.unpivot(["change", "change_confounded"], index="outcome").drop_nulls()
        rounded = pl.col("value").round_sig_figs(4)
        return first_rows(part, id), values.group_by("outcome", "variable", rounded, maintain_order=True).len()

    results = opened.what_if(survey, **values, propagate=propagate, level=level)
    rows, digests = write_each(results, survey.size, out, digest)
    first = digests[0][0]
    assert first.asked
    changed = _quantiles(pl.concat(counts for _, counts in digests))
    personal = pl.col("change_personal")  # Where it is only rounding, it would be shown with an exponent.
    shown, notes = tidied(first)
    shown = shown.with_columns(personal * (personal.abs() > 1e-4 * pl.col("change").abs()))
    summary: list[str | pl.DataFrame] = [changed, "The first people:"]
    if opened.study.time:
        summary = [changed.rename({"people": "rows"}), "The first rows:"]
    summarise(
        rows,
        out,
        f"What if {first.asked.change}?",
        *(summary if rows > SHOWN and not id else []),
        shown.rename(_SHORT_TITLES, strict=False),
        *notes,
        "common is the change of anyone with the same causes, and personal is what this person's own scores add.",
        *confounded(first),
        interval(opened, level, "the counterfactual"),
        *shrunk(opened),
        held(opened, first),
    )


def recourse(
    model: ModelPath,
    data: Data,
    /,
    *,
    goal: Annotated[list[str], Parameter(json_list=False)],
    max_changes: int = 2,
    plans: int = 3,
    id: Names = (),
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """For each person, the cheapest plans that more likely than not reach a goal.

    Parameters
    ----------
    goal
        Such as "phq9<10" or "phq9 drops 5". Repeat it to reach several at once.
    max_changes
        The most causes that a plan changes: 1, 2 or 3.
    plans
        The most plans for one person.
    id
        Answer for this person only. Repeat it for more.
    """
    import polars as pl

    def digest(part: "Result") -> tuple["Result", Counter[str]]:
        """The rows to show, and how many people have each status."""
        shown = part if id else part.take(part.table["plan"].fill_null("").ne("").arg_true().to_numpy())
        return first_rows(shown, id), Counter(part.details["status"].filter(part.table["rank"] == 1))

    opened, survey = open_model(model, data, reading, out, id)
    rows, digests = write_each(
        opened.recourse(survey, ", ".join(goal), max_changes, plans=plans), survey.size, out, digest
    )
    first, people = digests[0][0], sum((counts for _, counts in digests), Counter[str]())
    there, stuck = people["already there"] + people["likely there"], people["no plan"] + people["no answer"]
    title = f"{count(people.total())}: {there:,} there already, {people['plan']:,} with a plan and {stuck:,} with none."
    table, notes = tidied(first.without([remark for remark in first.all_remarks if remark.kind == "chance"]))
    flows = "Changes flow along the study's edges." if opened.study.edges else "Every other cause is held fixed."
    summarise(
        rows,
        out,
        title,
        table.select(pl.exclude("note"), "note"),
        *notes,
        "A plan's cost is its number of steps, each times its cause's `cost` in the study.",
        *([_AT_THE_NEXT_WAVE] if opened.study.time else []),
        f"Each chance applies if the model's assumptions hold. {flows}",
        adjusted(opened),
    )


def predict(
    model: ModelPath,
    data: Data,
    /,
    *,
    id: Names = (),
    level: Level = LEVEL,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """The outcomes expected from each person's causes alone.

    Parameters
    ----------
    id
        Answer for this person only. Repeat it for more.
    """
    opened, survey = open_model(model, data, reading, out, id)
    rows, shown = write_each(opened.predict(survey, level=level), survey.size, out, lambda part: first_rows(part, id))
    table, notes = tidied(shown[0])
    title = f"Predicted from the causes alone, for {count(survey.size)}."
    if opened.study.time:
        title = f"Predicted from the causes and the person's other rows, for {count(survey.size, 'row', 'rows')}."
    summarise(rows, out, title, table, *notes, interval(opened, level, "the score"), adjusted(opened))


def factor(
    model: ModelPath,
    data: Data,
    /,
    *,
    id: Names = (),
    level: Level = LEVEL,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """Each person's individuality factor.

    Parameters
    ----------
    id
        Answer for this person only. Repeat it for more.
    """
    opened, survey = open_model(model, data, reading, out, id)
    rows, shown = write_each(opened.factor(survey, level=level), survey.size, out, lambda part: first_rows(part, id))
    table, notes = tidied(shown[0])
    first = first_outcome(opened)
    title = f"The factor of {count(rows)}. A higher one means a higher {first} than others with the same causes."
    if opened.study.time:
        title = f"The factor of {count(rows)} is their stable level of {first}. Their gain multiplies their effects."
    summarise(rows, out, title, table, *notes, interval(opened, level, "the percentile"), adjusted(opened))


def twins(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    propagate: Propagate = True,
    level: Level = LEVEL,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """Pairs of people who gave the same answers and would change differently."""
    values = changes.values()
    opened, survey = open_model(model, data, reading, out)
    result = opened.twins(survey, **values, propagate=propagate, level=level)
    pairs, why_not = result.table["pair"], [each for each in result.all_remarks if each.kind == "confounding"]
    parts: list[str | pl.DataFrame] = [
        f"What if {result.asked.change}? Found {count(pairs.n_unique(), 'pair', 'pairs')}."
    ]
    for number in pairs.unique(maintain_order=True).head(PAIRS):
        pair, notes = tidied(result.take((pairs == number).arg_true().to_numpy()).without(why_not))
        parts.append(f"The two furthest apart of {count(pair['people_alike'][0])} with {pair['answers'][0]}:")
        shown = pair.drop("pair", "answers", "people_alike", "change_common", "change_personal")
        parts += [shown.rename(_SHORT_TITLES, strict=False), *notes]
    parts += [f"Note: {remark.text}." for remark in why_not]
    report(result, out, *parts, *confounded(result), held(opened, result))


def _quantiles(counts: "pl.DataFrame") -> "pl.DataFrame":
    """For each outcome, from how many people have each value of each variable."""
    import polars as pl

    def of(variable: str, column: str) -> pl.Expr:
        return pl.col(column).filter(pl.col("variable") == variable)

    def quantile(variable: str, share: float) -> pl.Expr:
        values, people = of(variable, "value"), of(variable, "len")
        return values.sort().filter(people.sort_by(values).cum_sum() / people.sum() >= share).first()

    return counts.group_by("outcome", maintain_order=True).agg(
        of("change", "len").sum().alias("people"),
        quantile("change", 0.1).alias("a tenth below"),
        quantile("change", 0.5).alias("median change"),
        quantile("change", 0.9).alias("a tenth above"),
        quantile("change_confounded", 0.5).alias("median confounded"),
    )


def first_rows(part: "Result", ids: Names) -> "Result":
    """The rows to show: all of those asked for by id. A copy, since a slice would keep the whole part in memory."""
    import polars as pl

    if ids:
        return part
    first = part.take(range(min(SHOWN, len(part.table))))
    return replace(first, table=pl.DataFrame(first.table.rows(), first.table.schema, orient="row"))
