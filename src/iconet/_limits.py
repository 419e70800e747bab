"""The limits, each well above any real study's need. docs/scale.md gives the reasons."""

from typing import NamedTuple

from iconet._errors import InputError


class Limit(NamedTuple):
    most: int
    what: str
    advice: str

    def check(self, found: int, holder: str) -> None:
        """`holder` leads up to the number, as in "The study has"."""
        if found > self.most:
            raise InputError(f"{holder} {found:,} {self.what}, and {self.most:,} is the most. {self.advice}")


COLUMNS = Limit(30_000, "columns", "Export only those that you need.")
WORKBOOK_MB = Limit(1_000, "MB", "Save the sheet as CSV.")
UNPACKED_MB = Limit(2_000, "MB", "Unpack it first, or save it as Parquet.")
SHEET_CELLS = Limit(50_000_000, "cells", "Delete any stray cell far from the answers, or save the sheet as CSV.")
STUDY_KB = Limit(2_000, "kB", "Is it a study file?")
MODEL_MB = Limit(500, "MB", "A model that `iconet fit` writes is smaller.")

CAUSES = Limit(300, "causes", "Sum related items into scores, or leave some out.")
OUTCOMES = Limit(30, "outcomes", "Fit them in several models.")
NOMINAL_LEVELS = Limit(250, "different answers", "It looks like free text or an id. If not, group the answers.")
LEVELS = Limit(1_500, "levels in all", "Group the answers of nominal causes, or leave some causes out.")
EFFECTS = Limit(10_000, "pairs of a cause's level and an outcome", "Fit the outcomes in several models.")
STRATA = Limit(20_000, "strata", "Merge neighbouring ones.")
NODES = Limit(200, "columns or scores", "Name those that you want, in a study or as a list.")

GROUPS = Limit(200, "groups", "Cut the column into bands.")
PLANS = Limit(100_000, "plans", "Lower `max_changes`, or give causes a larger `step` or a `max_steps` in the study.")
REQUEST_BYTES = Limit(262_144, "bytes", "One person's answers take a few thousand.")
EXCEL_ROWS = Limit(1_048_575, "rows for Excel", "Use .csv or .parquet.")
