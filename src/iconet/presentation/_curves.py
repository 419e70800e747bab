"""Lines in a grid of panels, as in the paper's Figures 4 to 6."""

from typing import Any

import polars as pl

from iconet.presentation._charts import BLUE, ORANGE


def curves(table: pl.DataFrame, title: str, subtitle: str, x_title: str, y_title: str, log: bool = False) -> Any:
    """`y` against `x` in a panel for each `row` and `column`: a line for each `colour` and, if it is there, `dash`."""
    import altair as alt

    def order(column: str) -> list[Any]:
        return table[column].unique(maintain_order=True).to_list()

    numeric = table["colour"].dtype.is_numeric()
    scale = (
        alt.Scale(range=[BLUE, "#bbbbbb", ORANGE], interpolate="rgb") if numeric else alt.Scale(range=[BLUE, ORANGE])
    )
    lines = alt.Chart(width=250, height=150).encode(
        alt.X("x:Q", title=x_title),
        alt.Y("y:Q", title=y_title, scale=alt.Scale(type="log" if log else "linear"), axis=alt.Axis(tickCount=5)),
        alt.Color("colour:Q" if numeric else "colour:N", title=None, scale=scale),
        alt.Detail("colour:N"),
        *([alt.StrokeDash("dash:N", title=None, sort=order("dash"))] if "dash" in table else []),
    )
    header = alt.Header(labelFontSize=12, labelFontWeight="bold")
    return (
        lines.mark_line(strokeWidth=1.4)
        .facet(
            row=alt.Row("row:N", title=None, sort=order("row"), header=header),
            column=alt.Column("column:N", title=None, sort=order("column"), header=header),
            data={"values": table.to_dicts()},
        )
        .resolve_scale(x="independent")
        .properties(title=alt.Title(title, subtitle=subtitle, anchor="start", offset=14))
    )
