"""Reading the survey weights, strata and clusters that a study names."""

import msgspec
import numpy as np
import polars as pl

from iconet._arrays import Ints
from iconet._design import Design
from iconet._errors import InputError, count
from iconet._limits import STRATA
from iconet._words import show
from iconet.reading import Survey


class Sampling(msgspec.Struct, frozen=True):
    """Their columns. This is part of the model file's format."""

    weight: str | None = None
    strata: str | None = None
    clusters: str | None = None

    def columns(self) -> set[str]:
        return set(filter(None, msgspec.structs.astuple(self)))

    def read(self, survey: Survey) -> Design:
        design = Design.simple(survey.size)
        if self.weight:
            given = _whole_column(survey, self.weight, "weight")
            weights = given.cast(pl.Float64, strict=False).to_numpy()
            if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any() or not weights.any():
                found = show(given.filter(wrong)[0]) if wrong.any() else "only 0"
                raise InputError(
                    f"In {survey.source}, the weight {self.weight!r} holds {found}. Weights are numbers, 0 or more."
                )
            design = design._replace(weights=weights / weights.mean())
        if self.strata:
            design = design._replace(strata=_numbered(_whole_column(survey, self.strata, "strata")))
            STRATA.check(design.strata.max() + 1, f"In {survey.source}, column {self.strata!r} has")
        if self.clusters:
            design = design._replace(clusters=_numbered(_whole_column(survey, self.clusters, "clusters")))
        return design

    def read_domain(self, survey: Survey, inside: pl.Series) -> Design:
        """For these rows, as a domain of the whole survey. The other rows need no weight, and may be in no cluster."""
        design = self.read(survey.only(inside))
        if not (columns := list(filter(None, (self.strata, self.clusters)))):
            return design
        placed = pl.DataFrame({name: survey.column(name).is_not_null() for name in columns}).min_horizontal()
        whole = msgspec.structs.replace(self, weight=None).read(survey.only(placed))
        return whole.domain(inside.filter(placed).to_numpy())._replace(weights=design.weights)


def _whole_column(survey: Survey, name: str, key: str) -> pl.Series:
    try:
        column = survey.column(name)
    except InputError as error:
        raise InputError(f"The study's `{key}` is needed for fitting and for averages. {error}") from error
    if gaps := column.null_count():
        raise InputError(
            f"In {survey.source}, the {key} column {name!r} is empty for {count(gaps)}. Fill it, or leave them out."
        )
    return column


def _numbered(column: pl.Series) -> Ints:
    return column.rank("dense").to_numpy().astype(np.int64) - 1
