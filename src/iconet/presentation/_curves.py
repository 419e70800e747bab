"""Lines in a grid of panels, as in the paper's Figures 4 to 6."""

from typing import Any

import polars as pl

from iconet.presentation._charts import BLUE, ORANGE


def curves(
    table: pl.DataFrame, title: str, subtitle: str, x_title: str, y_title: str, log: bool = False, small: bool = False
) -> Any:
    """`y` against `x` in a panel for each `row` and `column`: a line for each `colour` and, if it is there, `dash`."""
    import altair as alt

    def order(column: str) -> list[Any]:
        return table[column].unique(maintain_order=True).to_list()

    numeric = table["colour"].dtype.is_numeric()
    scale = (
        alt.Scale(range=[BLUE, "#bbbbbb", ORANGE], interpolate="rgb")
        if numeric
        else alt.Scale(
            domain=order("colour"), range=[BLUE, "#777777", ORANGE] if len(order("colour")) > 2 else [BLUE, ORANGE]
        )
    )
    lines = alt.Chart(width=170 if small else 250, height=95 if small else 150).encode(
        alt.X("x:Q", title=x_title or None, scale=alt.Scale(zero=False, nice=False), axis=alt.Axis(tickCount=5)),
        alt.Y(
            "y:Q",
            title=y_title or None,
            scale=alt.Scale(type="log" if log else "linear", zero=not log),
            axis=alt.Axis(tickCount=5),
        ),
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
        .resolve_scale(x="independent", y="independent" if small else "shared")
        .properties(title=alt.Title(title, subtitle=subtitle, anchor="start", offset=14))
    )
