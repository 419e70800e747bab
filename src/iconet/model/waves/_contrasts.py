"""What a step in each cause goes with, within people and between them. It is kept for a model's description."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints


class Contrasts(NamedTuple):
    cause: Ints  # [contrast]
    value: Floats  # [contrast]: how far an ordered cause goes up, or the level that an unordered one is set to
    reference: Floats  # [contrast]: the level that it is set from, or else 0
    mean: Floats  # [contrast, within or between, outcome]: the change, among the rows that it moves
    error: Floats  # its standard error


NO_CONTRASTS = Contrasts(np.zeros(0, int), np.zeros(0), np.zeros(0), np.zeros((0, 2, 0)), np.zeros((0, 2, 0)))
