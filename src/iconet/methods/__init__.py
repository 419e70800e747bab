"""Models of the outcomes and of the causes. They see arrays, never files or column names."""

from iconet.methods._cause_model import CauseModel
from iconet.methods._contract import Everyone, Method, Sample, Scenarios
from iconet.methods._edges import Causes, Child
from iconet.methods._hats import Hats
from iconet.methods._remainder import Remainder
from iconet.methods.factor import FactorMethod, Rung
from iconet.methods.paper import PaperMethod, train_bases

METHODS: dict[str, type[Method]] = {"factor": FactorMethod, "paper": PaperMethod}

__all__ = [
    "METHODS",
    "CauseModel",
    "Causes",
    "Child",
    "Everyone",
    "FactorMethod",
    "Hats",
    "Method",
    "Remainder",
    "Rung",
    "Sample",
    "Scenarios",
    "train_bases",
]
