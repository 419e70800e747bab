"""The values that a cause or an outcome can take: all that a method knows of a column."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    """A range, in steps of `step` from its low end or continuous where that is 0.

    A nominal scale has the unordered levels 0 to `high`.
    """

    low: float = -math.inf
    high: float = math.inf
    step: float = 0.0
    nominal: bool = False
    declared: bool = True  # whether its ends are known, and not merely inferred from the values seen

    @property
    def levels(self) -> float:
        """How many values there are; infinite for a continuous scale."""
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf
