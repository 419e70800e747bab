"""A fitted model's parts, and the file that holds them."""

from iconet.fitting._file import load_fitted, save_fitted
from iconet.fitting._fitted import Fitted, fit_coded

__all__ = ["Fitted", "fit_coded", "load_fitted", "save_fitted"]
