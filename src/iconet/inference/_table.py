"""The people of an average, as weighted rows whose causes are complete."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar

from iconet._arrays import Floats, Ints
from iconet._design import Design
from iconet.inference._variance import SurveyVariance

Found = TypeVar("Found")


@dataclass(frozen=True)
class Rows:
    """Some people. One whose causes have gaps has a row for each imputation, and a donor has further rows."""

    places: Ints  # [person]: where they lie in the design
    answers: Floats  # [person, cause], with NaN for a gap
    owners: Ints  # [row]: whose it is, among these people
    causes: Floats  # [row, cause]
    scores: Floats  # [row, outcome], with NaN for a gap
    weights: Floats  # [row]. A person's add up to their survey weight.
    corrected_weights: Floats  # [row]: the same, with the donors' correction of the imputations. Some are negative.
    _predictions: dict["Response", Floats] = field(default_factory=dict)

    @cached_property
    def row_places(self) -> Ints:
        return self.places[self.owners]

    def predicted(self, response: "Response") -> Floats:
        """At the causes as they are. Every regression of this response needs it, so it is kept."""
        if response not in self._predictions:
            self._predictions[response] = response.predicted(self.causes, self.row_places)
        return self._predictions[response]


class Response(Protocol):
    """What is averaged: scores, or functions of them."""

    def observed(self, rows: Rows) -> Floats:
        """[row, column], with NaN for a gap."""

    def predicted(self, causes: Floats, places: Ints) -> Floats:
        """Its mean under the fitted model, given these causes of the people at these places: [row, column]."""


class Passes(Protocol):
    def __call__(self, work: Callable[[Rows], Found]) -> Iterator[Found]:
        """Pass over everyone, and give what `work` makes of each chunk."""


@dataclass(frozen=True)
class Table:
    design: Design  # Its weights are scaled to count people, as those of the rows are.
    each: Passes
    sample: Rows  # of at most some thousands of the people, with one row each
    kept: dict[Any, Any] = field(default_factory=dict)  # what was worked out from the sample, for the next regression

    @cached_property
    def variance(self) -> SurveyVariance:
        return SurveyVariance(self.design)
