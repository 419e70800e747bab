"""Models of the outcomes and of the causes. They see arrays, never files or column names."""

from iconet.methods._cause_model import CauseModel
from iconet.methods._contract import Method, Progress, Sample, Scenarios
from iconet.methods.factor import FactorMethod

METHODS: dict[str, type[Method]] = {"factor": FactorMethod}

__all__ = ["METHODS", "CauseModel", "Method", "Progress", "Sample", "Scenarios"]
