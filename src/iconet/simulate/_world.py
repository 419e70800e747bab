"""What every simulated world offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from iconet._arrays import Floats


@dataclass(frozen=True)
class People:
    """Simulated people. A survey would show their causes and outcomes only."""

    causes: Floats  # [person, cause]
    factor: Floats  # [person, trait]
    noise: Floats  # [person, ...]


class World(ABC):
    """A known mechanism from causes, factor and own noise to outcomes."""

    #: The whole-number range of each cause and each outcome; None where it is continuous.
    cause_ranges: list[tuple[int, int] | None]
    outcome_ranges: list[tuple[int, int] | None]

    @abstractmethod
    def draw(self, people: int, seed: int) -> People:
        """Draw people independently."""

    @abstractmethod
    def outcomes(self, people: People, causes: Floats) -> Floats:
        """What these people truly score with these causes, [person, outcome]."""

    def best_answer(self, people: People, causes: Floats) -> Floats:
        """The mean counterfactual given a person's row, for one who knows the mechanism. No method can beat it.

        It is the truth itself in worlds where the row gives the person's hidden state away.
        """
        return self.outcomes(people, causes)

    @property
    def cause_names(self) -> list[str]:
        return [f"x{j + 1}" for j in range(len(self.cause_ranges))]

    @property
    def outcome_names(self) -> list[str]:
        return [f"y{k + 1}" for k in range(len(self.outcome_ranges))]

    @property
    def study(self) -> dict[str, Any]:
        """The study that describes `table`."""

        def entries(names: list[str], ranges: list[tuple[int, int] | None]) -> dict[str, Any]:
            return {name: {"range": ends} if ends else {} for name, ends in zip(names, ranges, strict=True)}

        return {
            "causes": entries(self.cause_names, self.cause_ranges),
            "outcomes": entries(self.outcome_names, self.outcome_ranges),
        }

    def table(self, people: People) -> pl.DataFrame:
        """What a survey of these people would record."""
        values = np.hstack([people.causes, self.outcomes(people, people.causes)])
        return pl.DataFrame(values, schema=self.cause_names + self.outcome_names, orient="row")
