"""The default method. `_mechanism` is the model, `_ladder` fits it, and docs/method.md explains both."""

from iconet.methods.factor._method import FactorMethod
from iconet.methods.factor._terms import Rung

__all__ = ["FactorMethod", "Rung"]
