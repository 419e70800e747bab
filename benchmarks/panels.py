"""Real and simulated panels as arrays, and iconet on them through its public interface."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from peers.panels import Rows

OFTEN = ["Not during the past month", "Less than once a week", "Once or twice a week", "Three or more times a week"]


class Panel(NamedTuple):
    rows: Rows
    causes: dict[str, tuple[float, float]]  # with their ranges
    outcomes: dict[str, tuple[float, float]]

    def table(self, rows: Rows) -> pl.DataFrame:
        names = ["time", *self.causes, *self.outcomes]
        table = pl.DataFrame(np.c_[rows.time, rows.causes, rows.outcomes], names, orient="row", nan_to_null=True)
        return table.with_columns(person=rows.person)

    @property
    def study(self) -> dict:
        causes, outcomes = ({name: {"range": ends} for name, ends in own.items()} for own in self[1:])
        return {"id": "person", "time": "time", "causes": causes, "outcomes": outcomes}


def real_panels(folder: Path) -> dict[str, Panel]:
    """Complete rows, of people who have three or more."""

    def ordered(column: str, words: list[str]) -> pl.Expr:
        return pl.col(column).replace_strict(words, range(len(words)), default=None)

    def total(start: str) -> pl.Expr:
        return pl.sum_horizontal(pl.col(f"^{start}_.*$"), ignore_nulls=False)

    def panel(file: str, time: pl.Expr, causes: dict, outcomes: dict) -> Panel:
        named = {name: values for name, (values, _) in (causes | outcomes).items()}
        table = pl.read_csv(folder / file, infer_schema_length=None).select("person", time=time, **named).drop_nulls()
        table = table.unique(["person", "time"], keep="first").filter(pl.len().over("person") > 2)
        table = table.sort("person", "time")
        arrays = (table.select(*own).to_numpy().astype(float) for own in (causes, outcomes))
        rows = Rows(table["person"].to_numpy(), table["time"].to_numpy().astype(float), *arrays)
        return Panel(rows, *({name: ends for name, (_, ends) in own.items()} for own in (causes, outcomes)))

    quality = ordered("psqi_overall_quality", ["Very good", "Fairly good", "Fairly bad", "Very bad"])
    troubles = {
        name: (ordered(f"psqi_prob_{name}", OFTEN), (0, 3)) for name in ("fall_asleep_30min", "bad_dreams", "pain")
    }
    return {
        "fortnightly": panel(
            "open_play_fortnightly.csv",
            pl.col("wave"),
            {"poor_sleep": (quality, (0, 3))} | troubles,
            {
                "depression": (total("promis"), (8, 40)),
                "wellbeing": (total("wemwbs"), (7, 35)),
                "satisfaction": (pl.col("life_sat"), (0, 10)),
            },
        ),
        "daily": panel(
            "open_play_daily.csv",
            pl.col("wave"),
            {
                "sleep": (ordered("sleep_diary_quality", ["Very poor", "Poor", "Fair", "Good", "Very good"]), (0, 4)),
                "stress": (ordered("had_stress", ["No", "Yes"]), (0, 1)),
                "close": (pl.col("bpnsfs_5"), (1, 7)),
                "excluded": (pl.col("bpnsfs_6"), (1, 7)),
            },
            {"mood": (pl.col("affective_valence"), (0, 100)), "satisfaction": (pl.col("life_sat"), (0, 100))},
        ),
        "Geschwind": panel(
            "geschwind_beeps.csv",
            pl.struct("period", "day", "beep").rank("dense"),
            {"event": (pl.col("event").clip(-3), (-3, 3)), "worried": (pl.col("worried"), (1, 7))},
            {name: (pl.col(name), (1, 7)) for name in ("sad", "cheerful", "fearful", "relaxed")},
        ),
    }
