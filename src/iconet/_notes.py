"""The `note` column of a result."""

import numpy as np
import polars as pl

from iconet._arrays import Bools


class Notes:
    """Remarks on the cells of a grid, which become rows in C order. A row with no remark has an empty note."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._texts, self._which = [""], np.zeros(shape, np.uint32)

    def add(self, where: Bools | np.bool_ | bool, text: str) -> None:
        if not np.any(where):
            return
        # Few combinations of remarks occur, so each is spelt out once.
        cells, which = np.flatnonzero(np.broadcast_to(where, self._which.shape)), self._which.ravel()
        occurs = np.bincount(earlier := which[cells]) > 0
        which[cells] = (len(self._texts) - 1 + occurs.cumsum())[earlier]
        self._texts += [f"{self._texts[old]}; {text}" if old else text for old in np.flatnonzero(occurs)]

    def series(self) -> pl.Series:
        return pl.Series("note", self._texts).gather(self._which.ravel())
