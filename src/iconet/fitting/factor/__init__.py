"""Fitting the default estimator. `_estimate` gives the steps in order, and docs/method.md the formulas."""

from iconet.fitting.factor._estimate import fit_factor_model

__all__ = ["fit_factor_model"]
