"""Part and whole: a cause that is an item of an outcome's score moves that score by arithmetic."""

from typing import Self

import msgspec
import numpy as np
import polars as pl

from iconet._arrays import Floats
from iconet._errors import InputError
from iconet._scale import Scale
from iconet.reading import Survey
from iconet.study._rounding import rounded_ends
from iconet.study._scores import Scored
from iconet.study._variable import Variable


class Split(msgspec.Struct, frozen=True):
    """score = constant + Σ slope × cause + rest, and only the rest is modelled. Part of the model file's format."""

    rest: tuple[int, ...]  # positions among the outcome's items
    parts: dict[str, tuple[int, ...]]  # the same for each cause
    slopes: dict[str, float]
    constant: float
    ends: tuple[float, float] | None  # of the rest

    @classmethod
    def find(cls, outcome: Variable, causes: list[Variable], scored: dict[str, Scored], survey: Survey) -> Self | None:
        measure = outcome.measure
        columns = [survey.find(item.column) for item in measure.items]
        own = {cause.name: [survey.find(item.column) for item in cause.measure.items] for cause in causes}
        parts = {name: tuple(i for i, column in enumerate(columns) if column in its) for name, its in own.items()}
        parts = {name: part for name, part in parts.items() if part}
        if not parts:
            return None
        taken = [i for part in parts.values() for i in part]
        rest = tuple(i for i in range(len(columns)) if i not in taken)
        whole = f"{' and '.join(parts)} cannot be split off from {outcome.name}"
        if measure.table or measure.components:
            raise InputError(f"{whole}, which is no sum of its items. Leave out the cause or the outcome.")
        if not rest:
            raise InputError(f"{whole}: nothing of the score would be left. Leave out the cause or the outcome.")
        ends = measure.items[0].range
        split = cls(
            rest, parts, {}, 0.0, ends and (measure.gain * len(rest) * ends[0], measure.gain * len(rest) * ends[1])
        )

        # Whatever the coding and reversal of each, the score less its rest must be a line in the causes.
        known = np.column_stack([np.ones(survey.size), *(scored[name].scores.to_numpy() for name in parts)])
        target = scored[outcome.name].scores.to_numpy() - split.rest_of(outcome, scored[outcome.name])[0]
        complete = (scored[outcome.name].gaps.to_numpy() == 0) & ~np.isnan(known.sum(1) + target)
        line = np.linalg.lstsq(known[complete], target[complete])[0]
        exact = complete.sum() > len(line) and np.allclose(known[complete] @ line, target[complete], rtol=0, atol=1e-6)
        if not exact or len(set(taken)) < len(taken) or any(len(parts[name]) < len(own[name]) for name in parts):
            raise InputError(
                f"{whole}. A cause must be made of the score's items only, coded alike, "
                "and share none with another cause."
            )
        constant, *slopes = line.round(9).tolist()
        return cls(rest, parts, dict(zip(parts, slopes, strict=True)), constant, split.ends)

    def scale(self, outcome: Variable, rests: Floats) -> Scale:
        if self.ends or outcome.step:
            low, high = self.ends or rounded_ends(rests[~np.isnan(rests)], outcome.step, open_above=True)
            return Scale(float(low), float(high), outcome.step)
        return Scale()

    def rest_of(self, outcome: Variable, scored: Scored) -> tuple[Floats, Floats, dict[str, Floats]]:
        """Each person's rest, and how much a point of it, and of each part, counts in their score.

        That is 1 without gaps. A prorated score stretches the answered items over the unanswered ones.
        """
        keyed = outcome.measure.keyed(scored.codes).cast(pl.Float64).to_numpy()
        seen, has_score = ~np.isnan(keyed), scored.scores.is_not_null().to_numpy()
        stretch = keyed.shape[1] / seen.sum(1).clip(1)

        def counts(part: tuple[int, ...]) -> Floats:
            share = seen[:, part].mean(1)
            return np.where(has_score & (share > 0), stretch * share, 1)

        answered = seen[:, self.rest].sum(1)
        rest = outcome.measure.gain * np.nansum(keyed[:, self.rest], 1) * len(self.rest) / answered.clip(1)
        enough = (answered > 0) & (has_score | (answered == len(self.rest)))
        return np.where(enough, rest, np.nan), counts(self.rest), {name: counts(p) for name, p in self.parts.items()}
