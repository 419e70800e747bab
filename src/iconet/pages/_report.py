"""The report on a study. It is built from aggregates only, and gives no figure for fewer than FEWEST people."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from markupsafe import Markup

from iconet import questions
from iconet._arguments import LEVEL
from iconet._atomic import make_folder, write_file
from iconet._errors import InputError
from iconet._work import Progress, stage
from iconet.checking import backtest, check
from iconet.discovery import find_graph
from iconet.fitting import Fitted
from iconet.pages._rendering import render
from iconet.presentation import as_svg, curves, forest, graph_svg, heatmaps, row_names, save_svg, side_by_side
from iconet.questions import IF_ASSUMED, Change
from iconet.study import FEWEST, LEAST_PEOPLE, Cohort


def save_report(
    fitted: Fitted,
    cohort: Cohort,
    path: str | os.PathLike[str],
    folder: str | os.PathLike[str] | None,
    kind: str,
    progress: Progress,
) -> None:
    if kind not in ("svg", "png", "pdf"):
        raise InputError(f"Charts are saved as svg, png or pdf, and not as {kind!r}.")
    if cohort.survey.size < LEAST_PEOPLE:
        raise InputError(
            f"A report is on the fitting data, and needs {LEAST_PEOPLE} people. For one person, give their id."
        )

    stages = [stage(progress, number, 6 if fitted.waves else 5) for number in range(6)]
    result = questions.population(fitted, cohort, True, LEVEL, stages[0])
    figures = pl.col(pl.Float64).exclude("value")
    population = result.table.with_columns(pl.when(pl.col("people_changed") >= FEWEST).then(figures).name.keep())
    doses = questions.dose_response(fitted, cohort, stages[1])
    charts = {
        "effects": as_svg(
            forest(population, "Mean change among the people who would move", f"With 95% intervals, {IF_ASSUMED}.")
        ),
        "population": as_svg(heatmaps({"": population})),
    }
    if len(doses):
        lines = doses.select(x="value", y="mean", row="cause", column="outcome", colour="band")
        charts["dose-response"] = as_svg(
            curves(
                lines,
                "Mean score with everyone at each level",
                f"By third of the factor, {IF_ASSUMED}.",
                "",
                "",
                small=True,
            )
        )

    reasons: dict[str, str] = {}

    @contextmanager
    def optional(name: str) -> Iterator[None]:
        """A part that this model or sample cannot give is replaced by the reason."""
        try:
            yield
        except InputError as error:
            reasons[name] = str(error)

    checks, ties, worst_cases = [], [], False
    with optional("graph"):
        charts["graph"] = graph_svg(
            find_graph(cohort.survey, fitted.study, "order", None, None, fitted.seed, stages[2])
        )
    with optional("checks"):
        checks = check(fitted, cohort, stages[3]).to_dicts()
    tested = []
    if fitted.waves:
        with optional("backtest"):
            tested = backtest(fitted, cohort, LEVEL, stages[5]).table.to_dicts()
    with optional("ties"):
        found = questions.sensitivity(fitted, cohort, Change(), Change(), None, LEVEL, stages[4])
        ties, worst_cases = found.table.to_dicts(), found.has("worst case").any()
    html = render(
        "report.html",
        fitted=fitted,
        people=cohort.timeline.people if cohort.timeline else cohort.survey.size,
        compared=side_by_side(fitted).to_dicts() if fitted.waves else [],
        tested=tested,
        charts={name: Markup(svg) for name, svg in charts.items()},  # Their writers have escaped the text in them.
        effects=population.with_columns(row_names(population), result.has("assumed")).partition_by("row"),
        reasons=reasons,
        checks=checks,
        ties=ties,
        worst_cases=worst_cases,
    )
    write_file(path, html)
    if folder is not None:
        make_folder(folder)
        for name, svg in charts.items():
            save_svg(svg, Path(folder) / f"{name}.{kind}")
