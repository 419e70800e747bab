"""Fitting the model of repeated waves. `_estimate` gives the steps in order, and docs/waves-method.md the formulas."""

from iconet.fitting.waves._estimate import fit_waves_model

__all__ = ["fit_waves_model"]
