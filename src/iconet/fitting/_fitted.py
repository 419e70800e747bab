"""The parts of a model."""

from dataclasses import dataclass, replace

import numpy as np

from iconet._recipe import Recipe
from iconet.methods import CauseModel, Child, Method
from iconet.study import Codebook, Study

_OPEN = (
    ".level",
    "/ends",
    "units.ends",
    "causes/values",
    "causes/cuts",
)  # Arrays in which NaN or infinity has a meaning.


@dataclass(frozen=True)
class Fitted:
    study: Study
    codebook: Codebook
    cause_model: CauseModel
    children: tuple[Child, ...]  # each after its parents
    method_name: str
    method: Method
    overlap_method: Method | None  # of the outcomes without their overlapping items
    recipe: Recipe
    seed: int
    versions: dict[str, str]  # The same seed gives the same model on one machine with these versions.

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """All that was fitted, under the names of the model file."""
        groups = {"causes": self.cause_model._asdict(), "method": self.method.to_arrays()}
        groups |= {f"edges/{number}": child.to_arrays() for number, child in enumerate(self.children)}
        groups |= {"without_overlap": self.overlap_method.to_arrays()} if self.overlap_method else {}
        return {f"{group}/{name}": array for group, named in groups.items() for name, array in named.items()}

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(array).all() for name, array in self.arrays.items() if not name.endswith(_OPEN))

    @property
    def without_overlap(self) -> "Fitted | None":
        if self.codebook.without_overlap is None or self.overlap_method is None:
            return None
        return replace(self, codebook=self.codebook.without_overlap, method=self.overlap_method, overlap_method=None)
