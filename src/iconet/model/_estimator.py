"""What every fitted estimator of the outcomes offers. Questions know an estimator through this alone.

A counterfactual takes Pearl's three steps. `abduce` infers a person's latent state from their row, the caller changes
the causes, and `outcomes` predicts from the two. Arrays are in the study's units and order, with NaN for a gap.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from iconet._arrays import Bools, Floats, Ints


class Scenarios(Protocol):
    """Equally likely draws of the latent state behind each row. Only the estimator that made them looks inside."""

    @property
    def factor(self) -> Floats:
        """[row, unit, scenario], standard normal across people. Read only where `factor_width` is above 0."""

    @property
    def log_evidence(self) -> Floats:
        """[row]: log p(outcomes | causes), which weighs the imputations of a person's missing causes."""

    @property
    def count(self) -> int:
        """The scenarios of each row."""

    def take(self, rows: Ints) -> Self:
        """These rows, each as often as it is listed."""

    def shuffled(self, order: Ints) -> Self:
        """With each row's scenarios in this order."""


Own = TypeVar("Own", bound=Scenarios)


class EstimatorWith(Protocol[Own]):
    """An estimator with its own record of scenarios.

    Causes come complete, as [row, cause]. A row's result never depends on the other rows, to the last digit.
    """

    # The three steps.

    def typical(self, causes: Floats) -> Own:
        """The latent states of people of whom only these causes are known."""

    def abduce(self, causes: Floats, outcomes: Floats) -> Own:
        """The latent states that would give these outcomes, [row, outcome]."""

    def log_evidence(self, causes: Floats, outcomes: Floats) -> Floats:
        """That of the scenarios of `abduce`, without the cost of drawing them."""

    def outcomes(self, scenarios: Own, causes: Floats) -> Floats:
        """The outcomes under each scenario with any causes, in a new array: [row, outcome, scenario]."""

    def with_parameter_draws(self, scenarios: Own, causes: Floats) -> Own:
        """Each scenario with its own draw from the parameters' posterior, which is the same draw in every row.

        `causes` are those that the scenarios came from. With them, the outcomes stay as they were. An estimator that
        has no posterior returns the scenarios as they are.
        """

    def with_factor_shifted(self, scenarios: Own, distance: Floats) -> Own:
        """With each row's factor higher by so many SDs or, where there is no factor, each outcome's own noise.

        An estimator that has no model of the factor raises an InputError.
        """

    def can_answer(self, causes: Floats, outcomes: Floats | None) -> Bools:
        """[row], from rows with their gaps. `outcomes` is None for a question that needs none."""

    # What was fitted.

    @property
    def outcome_count(self) -> int: ...

    @property
    def scenario_count(self) -> int:
        """The scenarios of each row. A single one has no spread, and so gives no interval and no chance."""

    @property
    def reproduces_scores(self) -> bool:
        """Whether abduction and then prediction give a row's outcomes back. If not, changes start from the latter."""

    @property
    def factor_width(self) -> int:
        """The factor's units: 0 where the outcomes share none that can be told from their own noise."""

    @property
    def factor_is_tested(self) -> bool:
        """Whether the data had to show a factor, so that a `factor_width` above 0 is evidence of one."""

    @property
    def factor_modifies_effects(self) -> bool | None:
        """Whether the data show that, beyond what a floor or a ceiling explains. None if the estimator cannot tell."""

    @property
    def loadings(self) -> Floats:
        """[outcome]: the size of each latent score's correlation with the factor, given the causes; 0 with no factor.

        An estimator that has no model of the factor raises an InputError.
        """

    # In words.

    @property
    def title(self) -> str:
        """Its name within a sentence, such as "the default method"."""

    @property
    def why_no_answer(self) -> str:
        """Why `can_answer` turns a row down, as a clause. Empty if it never does."""

    @property
    def form(self) -> tuple[str, ...]:
        """What the fitted mechanism consists of, in plain words."""

    def summary(self, outcome_names: Sequence[str]) -> list[str]:
        """Its lines in the description of a model."""

    def methods_text(self) -> str:
        """Its sentences in the Methods section of a report."""

    # The model file.

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Everything that the file must hold. The names are part of its format, so they are spelt out."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self: ...


Estimator: TypeAlias = EstimatorWith[Any]
