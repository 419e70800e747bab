"""The commands that answer for each person."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from iconet._errors import count
from iconet.cli._answering import adjusted, change_of, held, interval, open_model, report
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
    level: Level = 0.95,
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
    change, table = (
        change_of(opened, values, propagate),
        opened.what_if(survey, **values, propagate=propagate, level=level),
    )
    spread = {"a tenth below": 0.1, "median change": 0.5, "a tenth above": 0.9}
    changed = table.group_by("outcome", maintain_order=True).agg(
        pl.col("change").count().alias("people"),
        **{name: pl.quantile("change", share) for name, share in spread.items()},
    )
    summary = [changed, "`iconet effect` gives the mean. The first people:"] if len(table) > SHOWN and not id else []
    shown = (table if id else table.head(SHOWN)).rename(lambda name: name.removeprefix("change_"))
    report(
        table,
        out,
        f"What if {change}?",
        *summary,
        shown,
        interval(opened, level, "the counterfactual"),
        held(opened, change),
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

    from iconet.questions import CHANCE_NOTE, IF_ASSUMED

    opened, survey = open_model(model, data, reading, out, id)
    table = opened.recourse(survey, ", ".join(goal), max_changes, plans=plans)
    first = table.filter(rank=1)
    there, stuck = (first["note"].str.contains(words).sum() for words in ("already", "no plan|no answer"))
    helped = len(first) - there - stuck
    title = f"Of {count(len(first))}, {there:,} are there already, {helped:,} have a plan and {stuck:,} have none."
    shown = table if id else table.filter(pl.col("plan") != "").head(SHOWN)
    shown = shown.select(
        pl.exclude("note"), pl.col("note").str.replace(f"(; )?{CHANCE_NOTE}", "").str.strip_chars("; ")
    )
    flows = "Changes flow along the study's edges." if opened.fitted.children else "Every other cause is held fixed."
    report(table, out, title, shown, f"Each chance applies {IF_ASSUMED}. {flows}", adjusted(opened))


def predict(
    model: ModelPath,
    data: Data,
    /,
    *,
    id: Names = (),
    level: Level = 0.95,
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
    table = opened.predict(survey, level=level)
    title = f"Predicted from the causes alone, for {count(len(survey.table))}."
    report(
        table, out, title, table if id else table.head(SHOWN), interval(opened, level, "the score"), adjusted(opened)
    )


def factor(
    model: ModelPath,
    data: Data,
    /,
    *,
    id: Names = (),
    level: Level = 0.95,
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
    table, first = opened.factor(survey, level=level), opened.fitted.codebook.outcomes[0].name
    title = f"The factor of {count(len(table))}. A higher one means a higher {first} than others with the same causes."
    report(
        table,
        out,
        title,
        table if id else table.head(SHOWN),
        interval(opened, level, "the percentile"),
        adjusted(opened),
    )


def twins(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    propagate: Propagate = True,
    level: Level = 0.95,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """Pairs of people who gave the same answers and would change differently."""
    values = changes.values()
    opened, survey = open_model(model, data, reading, out)
    change, table = (
        change_of(opened, values, propagate),
        opened.twins(survey, **values, propagate=propagate, level=level),
    )
    parts: list[str | pl.DataFrame] = [f"What if {change}? Found {count(table['pair'].n_unique(), 'pair', 'pairs')}."]
    for pair in table.partition_by("pair")[:PAIRS]:
        parts += [f"The two furthest apart of {count(pair['people_alike'][0])} with {pair['answers'][0]}:"]
        parts += [pair.drop("pair", "answers", "people_alike", "change_common", "change_personal")]
    report(table, out, *parts, held(opened, change))
