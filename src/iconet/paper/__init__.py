"""The method as published: a base model for each outcome, and ICoNet on their residuals.

Answers need NumPy alone. `iconet.paper.fitting` imports JAX, so it is left to whoever fits.
"""

from iconet.paper._estimator import PaperEstimator

__all__ = ["PaperEstimator"]
