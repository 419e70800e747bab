"""The default method. `_mechanism` is the model, `_ladder` fits it, and docs/method.md explains both."""

from iconet.methods.factor._method import FactorMethod

__all__ = ["FactorMethod"]
