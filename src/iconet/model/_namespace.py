"""Code that runs under NumPy when a question is answered, and under JAX when it is differentiated."""

from typing import Any, TypeAlias

import numpy as np
import scipy.special

#: An array of NumPy or of JAX.
Array: TypeAlias = Any


def namespace(*arrays: Array) -> Any:
    """`jax.numpy` if any of the arrays is JAX's, and else `numpy`."""
    foreign = (array for array in arrays if not isinstance(array, np.ndarray | np.generic | float | int))
    return next((array.__array_namespace__() for array in foreign), np)


def special(array: Array) -> Any:
    """The special functions that suit the array: SciPy's, or JAX's of the same names."""
    if namespace(array) is np:
        return scipy.special
    from jax.scipy import special as of_jax

    return of_jax
