"""The commands that make pages for people who do not write Python."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import iconet
from iconet.cli._answering import open_model
from iconet.cli._cache import use_compile_cache
from iconet.cli._options import Data, ModelPath, Reading, check_output


def report(
    model: ModelPath,
    data: Data,
    /,
    *,
    out: Path,
    id: str | None = None,
    goal: str | None = None,
    charts: Path | None = None,
    chart_format: Literal["svg", "png", "pdf"] = "svg",
    reading: Reading = Reading(),
) -> None:
    """Write a report on the fitting data as one HTML file, which holds no person's row.

    Parameters
    ----------
    out
        The file, such as report.html.
    id
        Make this person's sheet instead.
    goal
        For the sheet's plans. By default the next milder band.
    charts
        Also save each chart in this folder.
    chart_format
        Of those charts.
    """
    from iconet.presentation import PAGE_KINDS, show

    check_output(out, [model, *data], PAGE_KINDS)
    opened, survey = open_model(model, data, reading, None)
    if id is None:  # The report's checks fit the model again.
        use_compile_cache()
    opened.report(survey, out, id=id, goal=goal, charts=charts, chart_format=chart_format)
    show(f"Wrote {out}.")


def serve(
    model: ModelPath,
    data: Annotated[list[Path] | None, Parameter(help="Survey files to pick people from.")] = None,
    /,
    *,
    port: int = 0,
    reading: Reading = Reading(),
) -> None:
    """Explore one person's what-ifs on a page that only this computer can open.

    Parameters
    ----------
    port
        By default any free one.
    """
    from iconet.presentation import show

    opened, survey = open_model(model, data, reading, None) if data else (iconet.load(model), None)
    server = opened.server(survey, port=port)
    show(f"Open {server.address}", "Whoever has that address on this computer can see the data. Ctrl+C stops it.")
    server.run()
