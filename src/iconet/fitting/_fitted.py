"""The parts of a model, and fitting them to coded people."""

from dataclasses import dataclass
from importlib.metadata import version

from iconet._errors import InputError, suggest
from iconet.methods import METHODS, CauseModel, Method, Progress, Sample
from iconet.study import Codebook, Coded, Study


@dataclass(frozen=True)
class Fitted:
    study: Study
    codebook: Codebook
    cause_model: CauseModel
    method_name: str
    method: Method
    seed: int
    versions: dict[str, str]  # The same seed gives the same model on one machine with these versions.


def fit_coded(study: Study, codebook: Codebook, coded: Coded, method: str, seed: int, progress: Progress) -> Fitted:
    if method not in METHODS:
        raise InputError(f"The method {method!r} is unknown. {suggest(method, METHODS)}")
    if seed < 0:
        raise InputError(f"The seed is {seed}, but it must be 0 or more.")
    scales = [cause.scale for cause in codebook.causes]
    sample = Sample(coded.causes, coded.modelled, scales, codebook.modelled_scales(coded), codebook.acts_on)
    cause_model = CauseModel.fit(coded.causes, scales)
    mechanism = METHODS[method].fit(sample, cause_model, seed, progress)
    versions = {package: version(package) for package in ("iconet", "jax", "jaxlib", "numpy", "scipy")}
    return Fitted(study, codebook, cause_model, method, mechanism, int(seed), versions)
