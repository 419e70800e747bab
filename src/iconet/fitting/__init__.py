"""Fitting a model, its parts, and the file that holds them."""

from iconet.fitting._file import load_fitted, packed, save_fitted, unpacked
from iconet.fitting._fit import fit_survey, refit
from iconet.fitting._fitted import Fitted
from iconet.fitting._waves import one_row_each

__all__ = ["Fitted", "fit_survey", "load_fitted", "one_row_each", "packed", "refit", "save_fitted", "unpacked"]
