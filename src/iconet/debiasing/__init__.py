"""The debiasing correction of mean effects, and their standard errors.

Shrinkage suits one person's answer, but it pulls averages towards 0. So a fitted estimator's residuals are regressed on
splines of the causes without a penalty, and an average gets that regression's mean change added. Its error is then the
regression's, which a sandwich gives whether or not the estimator is right.
"""

from iconet.debiasing._adapter import Debiasing, NoDebiasing, RegressionDebiasing, Tally
from iconet.debiasing._correction import Correction
from iconet.debiasing._residuals import fit_correction

__all__ = ["Correction", "Debiasing", "NoDebiasing", "RegressionDebiasing", "Tally", "fit_correction"]
