"""Running a compiled function on blocks of one size, so that nothing is compiled again for a new number of rows."""

from collections.abc import Callable

import numpy as np
from jax import Array

from iconet._arrays import Floats

HUGE = 1e12  # Larger numbers would overflow single precision once squared.
BLOCK = 256  # XLA's last digits depend on an array's size, so other rows would otherwise change a person's answer.


def in_blocks(function: Callable[..., tuple[Array, ...]], *tables: Floats) -> list[Floats]:
    """The tables, and what `function` returns for a block of each, have their rows first."""
    rows = len(tables[0])
    padded = [np.zeros((rows + -rows % BLOCK, *table.shape[1:]), np.float32) for table in tables]
    for table, room in zip(tables, padded, strict=True):
        table.clip(-HUGE, HUGE, out=room[:rows])
    parts = [function(*(a[at : at + BLOCK] for a in padded)) for at in range(0, rows, BLOCK)]
    return [np.concatenate(part)[:rows] for part in zip(*parts, strict=True)]
