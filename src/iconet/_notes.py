"""The `note` column of a result."""

import numpy as np
import polars as pl

from iconet._arrays import Bools


class Notes:
    """Remarks on the cells of a grid, which become rows in C order. A row with no remark has an empty note."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._texts, self._which = [""], np.zeros(shape, np.uint32)

    def add(self, where: Bools | np.bool_ | bool, text: str) -> None:
        # Few combinations of remarks occur, so each is spelt out once.
        if np.any(where):
            where = np.broadcast_to(where, self._which.shape)
            earlier, position = np.unique(self._which[where], return_inverse=True)
            self._which[where] = len(self._texts) + position
            self._texts += [f"{self._texts[old]}; {text}" if old else text for old in earlier]

    def series(self) -> pl.Series:
        return pl.Series("note", self._texts).gather(self._which.ravel())
