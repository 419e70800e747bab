"""The questions that a model answers. Each is a summary of scenarios, and the same for every method."""

from iconet.questions._averages import effect, population
from iconet.questions._change import Change, Values
from iconet.questions._grouping import groups_by
from iconet.questions._people import factor, predict, what_if
from iconet.questions._twins import twins

__all__ = ["Change", "Values", "effect", "factor", "groups_by", "population", "predict", "twins", "what_if"]
