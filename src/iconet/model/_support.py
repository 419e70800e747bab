"""How far a row of causes lies from the people who were fitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from iconet._arrays import Floats
from iconet.model._bins import Bins, bins_from_arrays, bins_to_arrays, normal_scores


@dataclass(frozen=True)
class Support:
    bins: tuple[Bins, ...]
    precision: Floats  # [cause, cause]: the inverse correlation of the causes' normal scores
    limit: float  # the `distance` beyond which a row is unlike the fitted people

    def distance(self, causes: Floats) -> Floats:
        """The squared Mahalanobis distance of complete rows' normal scores from the middle, [person]."""
        scores = normal_scores(self.bins, causes)
        return (scores @ self.precision * scores).sum(1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return bins_to_arrays(self.bins) | {"precision": self.precision, "distance_limit": np.array(self.limit)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(bins_from_arrays(arrays), arrays["precision"], float(arrays["distance_limit"]))
