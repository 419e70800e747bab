"""Reading and scoring a million simulated rows of 80 items, beside a bare `polars.read_csv`."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from tables import print_table

import iconet

ROWS = 1_000_000
FORMS = {"PHQ-9": 9, "GAD-7": 7, "DASS-21": 21, "BDI-II": 21, "BAI": 21}  # With one more question, 80 items.
WORDS = ["Not at all", "Several days", "More than half the days", "Nearly every day"]


def main() -> None:
    rng = np.random.default_rng(0)
    trait = rng.normal(size=ROWS)
    items = {form: [f"{form}_{n + 1}" for n in range(size)] for form, size in FORMS.items()}
    names = [*(name for each in items.values() for name in each), "difficulty"]
    answers = {name: (trait + rng.normal(size=ROWS) + 1).round().clip(0, 3).astype(np.int8) for name in names}
    full = pl.DataFrame({"id": np.arange(ROWS)} | answers)
    gappy = full.with_columns(full[name].set(pl.Series(rng.random(ROWS) < 0.02), None) for name in names)
    worded = gappy.with_columns(pl.col(items["PHQ-9"] + items["GAD-7"]).replace_strict(dict(enumerate(WORDS))))
    study = {"id": "id", "scales": {form: {"instrument": form, "items": own} for form, own in items.items()}}
    # Each layout's table, its text above the header, and its options for writing and for the bare read.
    layouts = {
        "clean": (full, "", {}),
        "clean, 2% gaps": (gappy, "", {}),
        "title rows, semicolons, 16 items in words": (worded, "A study\n\n", {"separator": ";"}),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "survey.csv"
        for layout, (table, title, options) in layouts.items():
            path.write_text(title + table.write_csv(**options))
            calls = {
                "read_csv s": partial(pl.read_csv, path, skip_lines=title.count("\n"), **options),
                "iconet.read s": partial(iconet.read, path),
                "read and score s": partial(iconet.score, path, study, quiet=True),
            }
            seconds = {name: np.median(timeit.repeat(call, number=1, repeat=5)) for name, call in calls.items()}
            rows.append({"layout": layout} | seconds | {"ratio": seconds["read and score s"] / seconds["read_csv s"]})
    print_table(rows, 2)


if __name__ == "__main__":
    main()
