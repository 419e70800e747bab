"""The commands that need repeated waves."""

from iconet._arguments import LEVEL
from iconet._errors import count
from iconet.cli._answering import adjusted, held, interval, open_model, report, summarise, tidied, write_each
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import Changes, Data, Level, ModelPath, Names, Out, Propagate, Reading
from iconet.cli._people import first_rows


def forecast(
    model: ModelPath,
    data: Data,
    /,
    *,
    changes: Changes = Changes(),
    at: float | None = None,
    propagate: Propagate = True,
    id: Names = (),
    level: Level = LEVEL,
    out: Out = None,
    reading: Reading = Reading(),
) -> None:
    """With waves, each person's next scores, with and without a change.

    Parameters
    ----------
    at
        How far ahead, in the units of the study's time (days, for dates). By default it is the median gap.
    id
        Answer for this person only. Repeat it for more.
    """
    values = changes.values(optional=True)
    opened, survey = open_model(model, data, reading, out, id)
    results = opened.forecast(survey, **values, at=at, propagate=propagate, level=level)
    rows, shown = write_each(results, 0, out, lambda part: first_rows(part, id))
    (table, notes), is_changed, asked = tidied(shown[0]), any(values.values()), shown[0].asked
    assert asked
    people, then = count(rows // len(opened.study.outcomes)), f" and then {asked.change}" * is_changed
    summarise(
        rows,
        out,
        f"The next wave of {people}, with their causes as last given{then}.",
        table if is_changed else table.drop("expected_unchanged", "change"),
        *notes,
        interval(opened, level, "the score"),
        "They allow for the usual ups and downs of each cause that the change does not name.",
        held(opened, shown[0]) if is_changed else adjusted(opened),
    )


def backtest(
    model: ModelPath, data: Data, /, *, level: Level = LEVEL, out: Out = None, reading: Reading = Reading()
) -> None:
    """With waves, hold stated changes and forecasts against what happened next, in people not fitted."""
    opened, survey = open_model(model, data, reading, out)
    use_compile_cache()
    result = opened.backtest(survey, level=level)
    table, notes = tidied(result)
    figures = ("slope", "slope_low", "slope_high", "skill", "skill_low", "skill_high", "covered", "chances_off")
    report(
        result,
        out,
        table.select("outcome", "method", *figures),
        *notes,
        "slope is the real change between two waves for each point that was stated, and should be 1.",
        'skill is the share of the real change\'s square that is explained. Answering "no change" scores 0.',
        f"covered is the share of next scores within their {100 * level:g}% interval.",
        "chances off is the most by which chances of a low score missed in any fifth, beyond sampling error.",
        "This tests prediction within people, and no intervention: a bad day that lowers both answers passes it.",
    )
