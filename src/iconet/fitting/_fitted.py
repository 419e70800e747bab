"""The parts of a model."""

from dataclasses import dataclass, replace

from iconet._recipe import Recipe
from iconet.methods import CauseModel, Child, Method
from iconet.study import Codebook, Study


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
    def without_overlap(self) -> "Fitted | None":
        if self.codebook.without_overlap is None or self.overlap_method is None:
            return None
        return replace(self, codebook=self.codebook.without_overlap, method=self.overlap_method, overlap_method=None)
