"""The paper's Figure 7: the share of people whose outcomes fall and rise with each cause at each of its ends."""

import os

import polars as pl

from iconet._atomic import replacing
from iconet._words import show
from iconet.presentation._table_files import kind_of

IMAGE_KINDS = (".png", ".svg", ".pdf")
_ROW, _CELL = 22, 74  # In pixels.


def save_heatmap(population: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    # Slow to import, and only a plot needs them.
    import altair as alt
    import vl_convert

    kind = kind_of(path, IMAGE_KINDS)
    cells = _cells(population)
    rows, outcomes = (cells[name].unique(maintain_order=True).to_list() for name in ("row", "outcome"))
    bare = {"ticks": False, "domain": False, "labelPadding": 6, "labelFontSize": 12}
    grid = alt.Chart(width=alt.Step(_CELL), height=alt.Step(_ROW)).encode(
        alt.X("direction:N", title=None, axis=alt.Axis(orient="top", labelAngle=0, **bare)),  # type: ignore[arg-type]
        alt.Y("row:N", title=None, sort=rows, axis=alt.Axis(labelLimit=420, **bare)),  # type: ignore[arg-type]
    )
    # Blue and orange stay apart for colour-blind readers.
    colours = alt.Scale(domain=[-1, 0, 1], range=["#08519c", "#f7f7f7", "#b34700"], interpolate="rgb")
    ink = alt.when(alt.datum.share > 0.6).then(alt.value("white")).otherwise(alt.value("#222"))
    layers = grid.mark_rect(stroke="white", strokeWidth=2).encode(alt.Color("signed:Q", scale=colours, legend=None))
    title = alt.Title(
        "Whose score would fall or rise",
        subtitle="Share of the people moved to each value, if the model's assumptions hold. n/a: no estimate.",
        anchor="start",
        offset=14,
    )
    header = alt.Header(labelFontSize=13, labelFontWeight="bold", labelLimit=2 * _CELL)
    chart = (
        (layers + grid.mark_text(fontSize=12).encode(text="text:N", color=ink))
        .facet(
            column=alt.Column("outcome:N", title=None, sort=outcomes, header=header),
            data={"values": cells.to_dicts()},
            spacing=14,
        )
        .properties(title=title, padding=16)
        .configure_view(stroke=None)
        .to_dict()
    )
    with replacing(path) as file:
        if kind == ".svg":
            file.write(vl_convert.vegalite_to_svg(chart).encode())
        else:
            file.write(
                vl_convert.vegalite_to_png(chart, scale=2) if kind == ".png" else vl_convert.vegalite_to_pdf(chart)
            )


def _cells(population: pl.DataFrame) -> pl.DataFrame:
    def row(cause: str, value: float | str, answer: str | None) -> str:
        level = value if isinstance(value, str) else show(float(f"{value:.4g}"))
        return f"{cause} = {level}" + (f" ({answer})" if answer and answer != level else "")

    rows = pl.Series("row", [row(*each) for each in population.select("cause", "value", "answer").rows()])
    shares = population.select(rows, "outcome", fall="decreased", rise="increased")
    share = pl.col("share")
    return shares.unpivot(index=["row", "outcome"], variable_name="direction", value_name="share").with_columns(
        signed=(pl.when(direction="fall").then(-share).otherwise(share)).fill_null(0),
        text=((100 * share).round().cast(pl.Int64).cast(pl.String) + "%").fill_null("n/a"),
    )
