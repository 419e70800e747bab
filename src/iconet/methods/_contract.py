"""What every method for the outcomes offers. Methods see arrays, with NaN for a gap, and never names."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._design import Design
from iconet._recipe import Recipe
from iconet._scale import Scale
from iconet._work import Progress
from iconet.methods._cause_model import CauseModel
from iconet.methods._remainder import Remainder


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
            everyone=everyone
            and everyone._replace(parts=lambda: ((x[:, parents], x[:, [cause]]) for x, _ in everyone.parts())),
        )


class Scenarios(NamedTuple):
    """Equally likely hidden states behind each row of causes and outcomes."""

    factor: Floats  # [row, unit, scenario], standard normal across people
    hidden: Floats  # [row, ..., scenario]: all that the method keeps of a person in a what-if, in its own terms
    log_evidence: Floats  # [row]: log p(outcomes | causes), which weighs the ways to fill a person's gaps

    def only(self, rows: Ints) -> "Scenarios":
        return Scenarios(*(part[rows] for part in self))


class Method(Protocol):
    """A fitted mechanism. Causes come complete, and a row's result never depends on the other rows."""

    #: Whether it takes a recipe, needs complete rows, and models a score whole even where a cause is one of its items.
    as_published: ClassVar[bool]

    @classmethod
    def fit(cls, sample: Sample, cause_model: CauseModel, recipe: Recipe, seed: int, progress: Progress) -> Self: ...

    @property
    def form(self) -> tuple[str, ...]:
        """What the fitted mechanism consists of, in plain words."""

    @property
    def outcome_count(self) -> int: ...

    @property
    def factor_width(self) -> int:
        """The factor's units: 0 where the outcomes share none that can be told from their own noise."""

    @property
    def factual_error(self) -> Floats | None:
        """How far scenarios miss the fitted people's scores on average, [outcome]. None if they give them back."""

    @property
    def remainder(self) -> Remainder | None:
        """What makes averages unbiased, and gives their errors. None for a method that has no intervals."""

    def typical(self, causes: Floats) -> Scenarios:
        """Association: the hidden states of people of whom only these causes are known."""

    def abduce(self, causes: Floats, outcomes: Floats) -> Scenarios:
        """Abduction: the hidden states that would give these outcomes."""

    def outcomes(self, scenarios: Scenarios, causes: Floats) -> Floats:
        """Prediction: the outcomes under each scenario with any causes, [row, outcome, scenario]."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Everything that the model file must hold. The names are part of its format."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self: ...
