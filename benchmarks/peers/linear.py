"""Linear regression's change, added to the observed score."""

import numpy as np

from peers import Answer


def fit(x: np.ndarray, y: np.ndarray, seed: int) -> Answer:
    slopes = np.linalg.lstsq(x - x.mean(0), y - y.mean(0))[0]
    return lambda x, y, changed: y + (changed - x) @ slopes
