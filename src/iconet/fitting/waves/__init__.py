"""Fitting the model of repeated waves. `_estimate` gives the steps in order, and docs/waves-method.md the formulas."""

from iconet.fitting.waves._estimate import fit_waves_model
from iconet.fitting.waves._side_by_side import side_by_side

__all__ = ["fit_waves_model", "side_by_side"]
