"""The commands that answer for each person."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from iconet._arguments import LEVEL
from iconet._errors import count
from iconet.cli._answering import (
    adjusted,
    answer_each,
    change_of,
    held,
    interval,
    open_model,
    report,
    shrunk,
    summarise,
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

    from iconet.questions import ForEach

    values = changes.values()
    opened, survey = open_model(model, data, reading, out, id)
    change = change_of(opened, values, propagate)

    def digest(part: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Changes are counted to four digits, so that few are kept however many people there are."""
        counts = part.drop_nulls("change").group_by("outcome", pl.col("change").round_sig_figs(4), maintain_order=True)
        return _first(part, id), counts.len()

    rows, digests = answer_each(ForEach.what_if(opened.fitted, change, level), survey, out, digest)
    counts, people = pl.concat(counts for _, counts in digests), pl.col("len")
    below = people.sort_by("change").cum_sum() / people.sum()
    spread = {"a tenth below": 0.1, "median change": 0.5, "a tenth above": 0.9}
    changed = counts.group_by("outcome", maintain_order=True).agg(
        people=people.sum(), **{name: pl.col("change").sort().filter(below >= s).first() for name, s in spread.items()}
    )
    personal = pl.col("change_personal")  # Where it is only rounding, it would be shown with an exponent.
    shown = digests[0][0].with_columns(personal * (personal.abs() > 1e-4 * pl.col("change").abs()))
    summary: list[str | pl.DataFrame] = [changed, "The first people:"]
    summarise(
        rows,
        out,
        f"What if {change}?",
        *(summary if rows > SHOWN and not id else []),
        shown.rename(lambda name: name.removeprefix("change_")),
        "common is the change of anyone with the same causes, and personal is what this person's own scores add.",
        interval(opened, level, "the counterfactual"),
        *shrunk(opened),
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

    from iconet.questions import CHANCE_NOTE, IF_ASSUMED, ForEach

    def digest(part: pl.DataFrame) -> tuple[pl.DataFrame, int, int]:
        notes = part.filter(rank=1)["note"]
        there, stuck = (int(notes.str.contains(words).sum()) for words in ("already", "no plan|no answer"))
        return _first(part if id else part.filter(pl.col("plan") != ""), id), there, stuck

    opened, survey = open_model(model, data, reading, out, id)
    question = ForEach.recourse(opened.fitted, ", ".join(goal), max_changes, plans)
    rows, digests = answer_each(question, survey, out, digest)
    there, stuck = sum(each[1] for each in digests), sum(each[2] for each in digests)
    helped = survey.size - there - stuck
    title = f"{count(survey.size)}: {there:,} there already, {helped:,} with a plan and {stuck:,} with none."
    note = pl.col("note").str.replace(f"(; )?{CHANCE_NOTE}", "").str.strip_chars("; ")
    flows = "Changes flow along the study's edges." if opened.fitted.children else "Every other cause is held fixed."
    summarise(
        rows,
        out,
        title,
        digests[0][0].select(pl.exclude("note"), note),
        "A plan's cost is its number of steps, each times its cause's `cost` in the study.",
        f"Each chance applies {IF_ASSUMED}. {flows}",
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
    from iconet.questions import ForEach

    opened, survey = open_model(model, data, reading, out, id)
    rows, shown = answer_each(ForEach.predicted(opened.fitted, level), survey, out, lambda part: _first(part, id))
    title = f"Predicted from the causes alone, for {count(survey.size)}."
    summarise(rows, out, title, shown[0], interval(opened, level, "the score"), adjusted(opened))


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
    from iconet.questions import ForEach

    opened, survey = open_model(model, data, reading, out, id)
    rows, shown = answer_each(ForEach.factor(opened.fitted, level), survey, out, lambda part: _first(part, id))
    first = opened.fitted.codebook.outcomes[0].name
    title = f"The factor of {count(rows)}. A higher one means a higher {first} than others with the same causes."
    summarise(rows, out, title, shown[0], interval(opened, level, "the percentile"), adjusted(opened))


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
    change = change_of(opened, values, propagate)
    table = opened.twins(survey, **values, propagate=propagate, level=level)
    parts: list[str | pl.DataFrame] = [f"What if {change}? Found {count(table['pair'].n_unique(), 'pair', 'pairs')}."]
    for pair in table.partition_by("pair")[:PAIRS]:
        parts += [f"The two furthest apart of {count(pair['people_alike'][0])} with {pair['answers'][0]}:"]
        parts += [pair.drop("pair", "answers", "people_alike", "change_common", "change_personal")]
    report(table, out, *parts, held(opened, change))


def _first(part: "pl.DataFrame", ids: Names) -> "pl.DataFrame":
    """The rows to show: all of those asked for by id. A copy, since a slice would keep the whole part in memory."""
    import polars as pl

    return part if ids else pl.DataFrame(part.head(SHOWN).rows(), part.schema, orient="row")
