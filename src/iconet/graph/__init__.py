"""Searches for a causal graph, on arrays. An edge is a cell [source, target]."""

from iconet.graph._correlation import Traits, covariance, natural_order, pair_moments, positive_definite
from iconet.graph._directions import Direction, directions
from iconet.graph._knowledge import Knowledge, reaches
from iconet.graph._notears import notears
from iconet.graph._orders import order_search

__all__ = [
    "Direction",
    "Knowledge",
    "Traits",
    "covariance",
    "directions",
    "natural_order",
    "notears",
    "order_search",
    "pair_moments",
    "positive_definite",
    "reaches",
]
