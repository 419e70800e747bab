"""The networks' operations in NumPy, done so that a row's result never depends on the other rows."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from iconet._arrays import Floats
from iconet.paper._networks import Operations

ROWS = 512  # At once, so that a layer's values stay in the processor's cache.
MANTISSA_BITS = 53  # Of double precision.


def exact_product(weights: Floats, values: Floats) -> Floats:
    """weightsᵀ values, from [input, unit] and [input, row].

    BLAS adds terms in an order that follows a row's place, which would change its last digits. So both sides are first
    rounded to about single precision, on a fixed-point grid for each column. Every partial sum is then exact.
    """
    bits = (MANTISSA_BITS - len(weights).bit_length()) // 2
    return _fixed_point(weights, bits).T @ _fixed_point(values, bits)


def _fixed_point(table: Floats, bits: int) -> Floats:
    step = np.ldexp(1.0, np.frexp(np.abs(table).max(0))[1] - bits)
    return np.rint(table / step) * step


NUMPY = Operations(np, exact_product, lambda values: np.maximum(values, 0), expit)


def by_rows(network: Callable[..., Floats], *tables: Floats) -> Floats:
    """Runs a network on tables that have their rows first, as the result has."""
    starts = range(0, max(len(tables[0]), 1), ROWS)
    return np.vstack([network(*(table[start : start + ROWS].T for table in tables)).T for start in starts])
