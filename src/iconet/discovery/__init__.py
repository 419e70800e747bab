"""From a survey and its study to a causal graph, and from the graph to each outcome's causes."""

from iconet.discovery._choice import with_causes, with_edges
from iconet.discovery._inputs import Rule, with_inputs
from iconet.discovery._search import Found, find_graph

__all__ = ["Found", "Rule", "find_graph", "with_causes", "with_edges", "with_inputs"]
