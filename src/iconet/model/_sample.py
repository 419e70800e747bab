"""The people to fit, as arrays with NaN for a gap."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._design import Design
from iconet._scale import Scale


class Everyone(NamedTuple):
    """More people than fit in memory."""

    design: Design
    parts: Callable[[], Iterator[tuple[Floats, Floats]]]  # Reads their causes and outcomes afresh, in order.

    def placed(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Each part, with where it lies in the design."""
        done = 0
        for causes, outcomes in self.parts():
            yield slice(done, done := done + len(causes)), causes, outcomes


@dataclass(frozen=True)
class Sample:
    """The people to fit."""

    causes: Floats  # [person, cause]
    outcomes: Floats  # [person, outcome]
    cause_scales: list[Scale]
    outcome_scales: list[Scale]
    acts_on: Bools  # [cause, outcome]: whether the study lets the cause act on the outcome
    changeable: Bools  # [cause]: false for one that is only adjusted for
    design: Design
    everyone: Everyone | None = None  # of whom these people are a random part

    def of_cause(self, cause: int, parents: Ints) -> "Sample":
        """With one cause as the only outcome, of those others."""
        scale, everyone = self.cause_scales[cause], self.everyone
        return replace(
            self,
            causes=self.causes[:, parents],
            outcomes=self.causes[:, [cause]],
            cause_scales=[self.cause_scales[j] for j in parents],
            outcome_scales=[replace(scale, nominal=False)],
            acts_on=np.ones((len(parents), 1), bool),
            changeable=self.changeable[parents],
            everyone=everyone
            and everyone._replace(parts=lambda: ((x[:, parents], x[:, [cause]]) for x, _ in everyone.parts())),
        )
