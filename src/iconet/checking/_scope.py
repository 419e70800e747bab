"""Which causes and outcomes can be checked, since each half of the people must be able to fit them."""

from dataclasses import replace
from typing import NamedTuple, Self

import msgspec
import numpy as np

from iconet._arrays import Bools, Floats
from iconet._errors import InputError, count, listing
from iconet.study import LEAST_PEOPLE, Codebook, Coded

LEAST_IN_ALL = 3 * LEAST_PEOPLE  # Then each random half is all but sure to have the people that a fit needs.


class Scope(NamedTuple):
    causes: list[int]
    outcomes: list[int]
    left_out: dict[str, str]  # each of the others, with the reason

    @classmethod
    def of(cls, codebook: Codebook, coded: Coded, first_half: Bools) -> Self:
        columns = zip(codebook.causes + codebook.outcomes, np.hstack([coded.causes, coded.modelled]).T, strict=True)
        left_out = {each.name: why for each, values in columns if (why := _why_not(values, first_half))}
        for name, split in codebook.splits.items():
            if parts := [part for part in split.parts if part in left_out]:
                left_out.setdefault(name, f"{parts[0]} is one of its items")
        causes = [j for j, cause in enumerate(codebook.causes) if cause.name not in left_out]
        outcomes = [k for k, outcome in enumerate(codebook.outcomes) if outcome.name not in left_out]
        scope = cls(causes, outcomes, left_out)
        if not causes or not outcomes:
            raise InputError(
                f"The checks refit the model on each half of its data, and need {count(LEAST_IN_ALL)} with a cause and "
                f"an outcome that vary in both halves. These fall short: {scope.reasons}."
            )
        return scope

    @property
    def reasons(self) -> str:
        return listing(f"{name} ({why})" for name, why in self.left_out.items())

    def codebook(self, whole: Codebook) -> Codebook:
        return msgspec.structs.replace(
            whole,
            causes=tuple(whole.causes[j] for j in self.causes),
            outcomes=tuple(whole.outcomes[k] for k in self.outcomes),
            splits={name: split for name, split in whole.splits.items() if name not in self.left_out},
        )

    def coded(self, whole: Coded) -> Coded:
        causes, outcomes = self.causes, self.outcomes
        return replace(
            whole,
            causes=whole.causes[:, causes],
            pooled=whole.pooled[:, causes],
            observed=whole.observed[:, outcomes],
            modelled=whole.modelled[:, outcomes],
            prorated=whole.prorated[:, outcomes],
            rest_counts=whole.rest_counts[:, outcomes],
            part_counts={
                (causes.index(j), outcomes.index(k)): counts
                for (j, k), counts in whole.part_counts.items()
                if k in outcomes
            },
        )


def _why_not(values: Floats, first_half: Bools) -> str | None:
    known = ~np.isnan(values)
    if known.sum() < LEAST_IN_ALL:
        return f"known for {count(int(known.sum()))}"
    for half in (values[known & first_half], values[known & ~first_half]):
        if len(half) < LEAST_PEOPLE:
            return f"known for {count(len(half))} in one half"
        if np.ptp(half) == 0:
            return "the same for everyone in one half"
    return None
