"""The model of the causes. The default method is in `factor`, which imports JAX."""

from iconet.methods._cause_model import CauseModel

__all__ = ["CauseModel"]
