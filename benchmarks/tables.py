"""Results as Markdown, ready for docs/benchmarks.md."""

from typing import Any

import polars as pl


def print_table(rows: Any, decimals: int) -> None:
    style = {"tbl_formatting": "MARKDOWN", "tbl_hide_dataframe_shape": True, "tbl_hide_column_data_types": True}
    with pl.Config(
        **style, tbl_rows=-1, tbl_cols=-1, tbl_width_chars=250, fmt_str_lengths=80, float_precision=decimals
    ):
        print(pl.DataFrame(rows))
