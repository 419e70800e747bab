"""Mean effects with their intervals, one row for each cause at each of its ends."""

from typing import Any

import polars as pl

from iconet.presentation._charts import BLUE
from iconet.presentation._heatmap import row_names


def forest(population: pl.DataFrame, title: str, subtitle: str) -> Any:
    import altair as alt

    table = population.select(row_names(population), "outcome", "low", "high", mean="mean_among_changed")
    rows, outcomes = (table[name].unique(maintain_order=True).to_list() for name in ("row", "outcome"))
    axis = alt.Axis(labelLimit=420, labelFontSize=12, ticks=False, domain=False, labelPadding=6, grid=True)
    place = alt.Chart(width=190, height=alt.Step(22)).encode(alt.Y("row:N", title=None, sort=rows, axis=axis))
    layers = (
        place.mark_rule(color=BLUE, strokeWidth=2).encode(
            alt.X("low:Q", title="Mean change", axis=alt.Axis(tickCount=5)), alt.X2("high:Q")
        )
        + place.mark_circle(color=BLUE, size=50, opacity=1).encode(alt.X("mean:Q", title="Mean change"))
        + alt.Chart().mark_rule(color="#444444").encode(x=alt.datum(0))
    )
    header = alt.Header(labelFontSize=13, labelFontWeight="bold")
    return (
        layers.facet(
            column=alt.Column("outcome:N", title=None, sort=outcomes, header=header), data={"values": table.to_dicts()}
        )
        .resolve_scale(x="independent")
        .properties(title=alt.Title(title, subtitle=subtitle, anchor="start", offset=14))
    )
