"""Averages and their errors, from a doubly robust influence function and the survey's variance of it.

docs/method.md gives the formulas. `_averages.py` has the two passes over the people, and leads to the rest.
"""

from iconet.inference._averages import Totals, solved, totals
from iconet.inference._donors import donations
from iconet.inference._estimate import Estimate, holm
from iconet.inference._influence import Contrast, Policy, Problem
from iconet.inference._mediation import mediated
from iconet.inference._selection import select_terms
from iconet.inference._table import Response, Rows, Table
from iconet.inference._terms import Terms
from iconet.inference._variance import InfluenceSums, SurveyVariance, as_errors, summed

__all__ = [
    "Contrast",
    "Estimate",
    "InfluenceSums",
    "Policy",
    "Problem",
    "Response",
    "Rows",
    "SurveyVariance",
    "Table",
    "Terms",
    "Totals",
    "as_errors",
    "donations",
    "holm",
    "mediated",
    "select_terms",
    "solved",
    "summed",
    "totals",
]
