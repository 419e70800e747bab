"""The paper's Figure 7: the share of people whose outcomes fall and rise with each cause at each of its ends."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from iconet._words import show
from iconet.presentation._charts import BLUE, ORANGE

_ROW, _CELL = 22, 74  # In pixels.
_MEANING = "Share of the people moved to each value, if the model's assumptions hold. n/a: no estimate."


def heatmaps(panels: Mapping[str, pl.DataFrame], title: str = "Whose score would fall or rise") -> Any:
    """One panel for each of `population`'s tables, under its name."""
    import altair as alt

    charts = [_panel(table).properties(title=alt.Title(name, anchor="middle")) for name, table in panels.items()]
    heading = alt.Title(title, subtitle=_MEANING, anchor="start", offset=14)
    return alt.concat(*charts, columns=2, spacing=30).properties(title=heading)


def _panel(population: pl.DataFrame) -> Any:
    import altair as alt

    cells = _cells(population)
    rows, outcomes = (cells[name].unique(maintain_order=True).to_list() for name in ("row", "outcome"))
    bare = {"ticks": False, "domain": False, "labelPadding": 6, "labelFontSize": 12}
    grid = alt.Chart(width=alt.Step(_CELL), height=alt.Step(_ROW)).encode(
        alt.X("direction:N", title=None, axis=alt.Axis(orient="top", labelAngle=0, **bare)),  # type: ignore[arg-type]
        alt.Y("row:N", title=None, sort=rows, axis=alt.Axis(labelLimit=420, **bare)),  # type: ignore[arg-type]
    )
    colours = alt.Scale(domain=[-1, 0, 1], range=[BLUE, "#f7f7f7", ORANGE], interpolate="rgb")
    ink = alt.when(alt.datum.share > 0.6).then(alt.value("white")).otherwise(alt.value("#222"))
    layers = grid.mark_rect(stroke="white", strokeWidth=2).encode(alt.Color("signed:Q", scale=colours, legend=None))
    header = alt.Header(labelFontSize=13, labelFontWeight="bold", labelLimit=2 * _CELL)
    return (layers + grid.mark_text(fontSize=12).encode(text="text:N", color=ink)).facet(
        column=alt.Column("outcome:N", title=None, sort=outcomes, header=header),
        data={"values": cells.to_dicts()},
        spacing=14,
    )


def row_names(population: pl.DataFrame) -> pl.Series:
    def row(cause: str, value: float | str, answer: str | None) -> str:
        level = value if isinstance(value, str) else show(float(f"{value:.4g}"))
        return f"{cause} = {level}" + (f" ({answer})" if answer and answer != level else "")

    return pl.Series("row", [row(*each) for each in population.select("cause", "value", "answer").rows()], pl.String)


def _cells(population: pl.DataFrame) -> pl.DataFrame:
    shares = population.select(row_names(population), "outcome", fall="decreased", rise="increased")
    share = pl.col("share")
    return shares.unpivot(index=["row", "outcome"], variable_name="direction", value_name="share").with_columns(
        signed=(pl.when(direction="fall").then(-share).otherwise(share)).fill_null(0),
        text=((100 * share).round().cast(pl.Int64).cast(pl.String) + "%").fill_null("n/a"),
    )
