"""Fitted models of the outcomes and of the causes. They see arrays, never files or tables, and import no JAX."""

from iconet.model._edges import Causes, Child
from iconet.model._estimator import Estimator, Scenarios
from iconet.model._factor_model import FactorModel
from iconet.model._imputation import Imputer
from iconet.model._sample import Everyone, Sample
from iconet.model._support import Support
from iconet.model._ties import Ties

__all__ = [
    "Causes",
    "Child",
    "Estimator",
    "Everyone",
    "FactorModel",
    "Imputer",
    "Sample",
    "Scenarios",
    "Support",
    "Ties",
]
