"""Refusing a column that only repeats others. It would take a share of their effect, and look like a finding."""

import numpy as np

from iconet._arrays import Floats
from iconet._errors import InputError, UnusableColumnError, listing
from iconet.graph import pair_moments
from iconet.study._thresholds import FEWEST, LEAST_PEOPLE
from iconet.study._variable import Variable

SOME = 20_000  # People, spread through the file, who are enough to show it.
ROUNDING_ERROR = 1e-9  # The share of a variance that is only rounding.


def require_distinct(variables: list[Variable], values: Floats, source: str) -> None:
    for variable, column in zip(variables, values.T, strict=True):
        if np.count_nonzero(~np.isnan(column)) < LEAST_PEOPLE or np.nanstd(column) == 0:
            raise InputError(f"In {source}, too little is left of {variable.name} once its causes are split off.")
    standard = (values[:: max(1, len(values) // SOME)] - np.nanmean(values, 0)) / np.nanstd(values, 0)
    products, squares, people = pair_moments(standard)
    varies = (squares > ROUNDING_ERROR) & (people >= LEAST_PEOPLE)
    for i, j in np.argwhere(np.triu((products**2 > (1 - ROUNDING_ERROR) * squares * squares.T) & varies & varies.T, 1)):
        raise UnusableColumnError(
            f"In {source}, {variables[i].name} and {variables[j].name} are the same thing: one follows from the other "
            "for everyone. Leave one out.",
            max(variables[i].name, variables[j].name),
        )


def require_independent(causes: list[Variable], values: Floats, source: str) -> None:
    """Such as a total beside its parts, or regions beside their towns. What is only adjusted for may repeat itself."""
    values = values[~np.isnan(values).any(1)]
    values, regressors, owners = values[:: max(1, len(values) // SOME)], [], list[Variable]()
    for cause, column in zip(causes, values.T, strict=True):
        levels, counts = np.unique(column, return_counts=True)
        if len(column) - counts.max(initial=0) >= FEWEST:  # Rare answers can coincide by chance.
            common = np.delete(levels, np.r_[counts.argmax(), np.flatnonzero(counts < FEWEST)])
            named = np.intersect1d(common, cause.levels)  # The same people may be in the pools of two causes.
            regressors += list(column == named[:, None]) if cause.unordered else [column]
            owners += [cause] * (len(regressors) - len(owners))
    if len(regressors) < 2 or len(values) < len(regressors) + LEAST_PEOPLE:
        return
    eigenvalues, eigenvectors = np.linalg.eigh(np.corrcoef(regressors))
    shares = (eigenvectors[:, eigenvalues < ROUNDING_ERROR] ** 2).sum(1).round(6)
    involved = {
        cause.name: cause
        for share, cause in sorted(zip(shares, owners, strict=True), key=lambda each: (-each[0], each[1].name))
        if share
    }
    if not all(cause.fixed for cause in involved.values()):
        first, *others = involved
        raise UnusableColumnError(
            f"In {source}, {first} follows from {listing(others)} for everyone, so their effects cannot be told "
            "apart. Leave one out.",
            first,
        )
