"""Running a compiled function on blocks of one size, so that nothing is compiled again for a new number of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from iconet._arrays import Floats

HUGE = 1e12  # Larger numbers would overflow single precision once squared.
# Rows whose work stays in the processor's cache. The last digits of XLA and BLAS depend on an array's size, so with
# blocks of other sizes, other rows would change a person's answer.
BLOCK = 512


def single(table: Floats) -> Floats:
    """In single precision, which is what compiled functions take."""
    return table if table.dtype == np.float32 else table.clip(-HUGE, HUGE).astype(np.float32)


def in_blocks(function: Callable[..., tuple[Any, ...]], *tables: Floats, rows_last: bool = False) -> list[Floats]:
    """The tables have their rows first, and what `function` returns for a block of each has them first or last."""
    rows, tables = len(tables[0]), tuple(map(single, tables))
    parts = [function(*(_filled(table[at : at + BLOCK]) for table in tables)) for at in range(0, rows, BLOCK)]
    axis, real = (-1, np.s_[..., :rows]) if rows_last else (0, np.s_[:rows])
    return [np.concatenate(part, axis)[real] for part in zip(*parts, strict=True)]


def _filled(block: Floats) -> Floats:
    if len(block) == BLOCK:
        return block
    return np.concatenate([block, np.zeros((BLOCK - len(block), *block.shape[1:]), block.dtype)])
