"""The parts of a model."""

from dataclasses import dataclass, replace

import numpy as np

from iconet._recipe import Recipe
from iconet.model import Child, Estimator, Imputer, Support, Ties
from iconet.model.waves import WavesModel
from iconet.study import Codebook, Study

# The endings of the names of arrays in which NaN or infinity has a meaning.
_OPEN = ("/input_levels", "/outcome_ends", ".terms.starts")


@dataclass(frozen=True)
class Fitted:
    study: Study
    codebook: Codebook
    imputer: Imputer
    support: Support
    ties: Ties
    children: tuple[Child, ...]  # each after its parents
    estimator: Estimator
    overlap_estimator: Estimator | None  # of the outcomes without their overlapping items
    # How it was fitted, for the model file and for fitting again.
    method_name: str
    recipe: Recipe
    seed: int
    versions: dict[str, str]  # The same seed gives the same model on one machine with these versions.
    discovered: bool = False  # whether a search of the fitting data chose each outcome's `causes`

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """All that was fitted, under the names of the model file."""
        folders = {"imputation": self.imputer.to_arrays(), "support": self.support.to_arrays()}
        folders["ties"] = self.ties.to_arrays()
        folders["estimator"] = self.estimator.to_arrays()
        for number, child in enumerate(self.children):
            folders[f"edges/{number}"] = {"position": np.array(child.position), "parents": child.parents}
            folders[f"edges/{number}/estimator"] = child.estimator.to_arrays()
        if self.overlap_estimator:
            folders["without_overlap/estimator"] = self.overlap_estimator.to_arrays()
        return {f"{folder}/{name}": array for folder, named in folders.items() for name, array in named.items()}

    @property
    def waves(self) -> WavesModel | None:
        """The estimator, in a study with `time`."""
        return self.estimator if isinstance(self.estimator, WavesModel) else None

    @property
    def for_averages(self) -> "Fitted":
        """With waves, an average is the mean of the what-ifs under effects that are not shrunk."""

        def unshrunk(estimator: Estimator) -> Estimator:
            return estimator.comparing("within") if isinstance(estimator, WavesModel) else estimator

        children = tuple(replace(child, estimator=unshrunk(child.estimator)) for child in self.children)
        rest = self.overlap_estimator and unshrunk(self.overlap_estimator)
        return replace(self, estimator=unshrunk(self.estimator), overlap_estimator=rest, children=children)

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(array).all() for name, array in self.arrays.items() if not name.endswith(_OPEN))

    @property
    def without_overlap(self) -> "Fitted | None":
        codebook, estimator = self.codebook.without_overlap, self.overlap_estimator
        if codebook is None or estimator is None:
            return None
        return replace(self, codebook=codebook, estimator=estimator, overlap_estimator=None)
