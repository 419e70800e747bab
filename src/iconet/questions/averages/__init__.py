"""The questions about many people at once. docs/method.md gives their formulas.

Each is made of `_means`, which come from the doubly robust estimator (`_robust`) wherever the people at hand identify
them, and from the model and its posterior (`_modelled`) elsewhere.
"""

from iconet.questions.averages._doses import dose_response
from iconet.questions.averages._effect import effect
from iconet.questions.averages._grouping import By, Cuts
from iconet.questions.averages._mediation import mediation
from iconet.questions.averages._population import population
from iconet.questions.averages._risks import Cases
from iconet.questions.averages._sensitivity import sensitivity

__all__ = ["By", "Cases", "Cuts", "dose_response", "effect", "mediation", "population", "sensitivity"]
