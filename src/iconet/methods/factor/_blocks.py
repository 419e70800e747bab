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


def in_blocks(function: Callable[..., tuple[Any, ...]], *tables: Floats) -> list[Floats]:
    """The tables have their rows first, and so does what `function` returns for a block of each."""
    rows, tables = len(tables[0]), tuple(map(single, tables))
    parts = [function(*(filled(table[at]) for table in tables)) for at in blocks(rows)]
    return [np.concatenate(part)[:rows] for part in zip(*parts, strict=True)]


def blocks(rows: int) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, rows, BLOCK)]


def filled(block: Floats) -> Floats:
    """With rows of zeros, if it is short."""
    if len(block) == BLOCK:
        return block
    return np.concatenate([block, np.zeros((BLOCK - len(block), *block.shape[1:]), block.dtype)])
