"""The basis functions f(x) of the causes: lines, indicators, powers, ramps, and products of their sums."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Bools, Floats, Ints

CLIP = 4.5  # Powers and products level off this many SDs out, so that an outlier cannot blow them up.
STEEPNESS = 1.3  # Of a smooth ramp, at which its neighbours blend with it into a smooth curve.
_HUGE = 1e12  # Larger numbers would overflow single precision once squared.


class Positions(NamedTuple):
    """Where each kind of function lies. The constant comes first."""

    lines: slice
    indicators: slice
    squares: slice
    cubes: slice
    ramps: slice
    products: slice


@dataclass(frozen=True)
class Basis:
    location: Floats  # [cause]: the mean of an ordered cause, and 0 for a nominal or binary one
    scale: Floats  # [cause]: its standard deviation, or 1
    line_causes: Ints
    indicator_causes: Ints
    indicator_levels: Floats
    power_causes: Ints  # which have a square and a cube
    ramp_causes: Ints
    ramp_knots: Floats  # [2, ramp], in SDs: a ramp rises from 0 to 1 between them
    ramp_is_smooth: Bools
    margins: Floats  # [margin, function but the products]: the sums of functions that products are made of
    products: Ints  # [3, product] of margins. For a product of two, the third is the constant.

    @cached_property
    def positions(self) -> Positions:
        causes = self.line_causes, self.indicator_causes, self.power_causes, self.power_causes, self.ramp_causes
        ends = np.cumsum([1, *map(len, causes), self.products.shape[1]]).tolist()
        return Positions(*(slice(*pair) for pair in pairwise(ends)))

    @property
    def size(self) -> int:
        return self.positions.products.stop

    def standardised(self, causes: Floats) -> Floats:
        """From [row, cause] in the study's units to [cause, row] in single precision."""
        return ((causes - self.location) / self.scale).clip(-_HUGE, _HUGE).T.astype(np.float32, order="C")

    def functions(self, standardised: Floats) -> Floats:
        """[function, row], filled in place: with many causes, finding memory would take longer than the arithmetic."""
        at, clipped = self.positions, standardised.clip(-CLIP, CLIP)
        values = np.empty((self.size, standardised.shape[1]), np.float32)
        values[0], values[at.lines] = 1, clipped[self.line_causes]
        values[at.indicators] = np.abs(standardised[self.indicator_causes] - self.indicator_levels[:, None]) < 1e-4
        values[at.squares] = clipped[self.power_causes] ** 2
        values[at.cubes] = values[at.squares] * clipped[self.power_causes]

        ramps, (start, end) = values[at.ramps], self.ramp_knots[..., None].astype(np.float32)
        ramps[:] = standardised[self.ramp_causes]
        ramps -= start
        ramps /= end - start
        smooth = 0.5 + np.tanh(STEEPNESS * (ramps[self.ramp_is_smooth] - 0.5)) / 2
        ramps.clip(0, 1, out=ramps)
        ramps[self.ramp_is_smooth] = smooth

        margins = self._sparse_margins @ values[: at.products.start]
        margins[self.products].prod(0, out=values[at.products])
        values[at.lines] = standardised[self.line_causes]  # The lines themselves never level off.
        return values

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in _NAMES}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**{name: arrays[name] for name in _NAMES})

    @cached_property
    def _sparse_margins(self) -> csr_array:
        return csr_array(self.margins.astype(np.float32))


# Part of the model file's format.
_NAMES = (
    *("location", "scale", "line_causes", "indicator_causes", "indicator_levels", "power_causes"),
    *("ramp_causes", "ramp_knots", "ramp_is_smooth", "margins", "products"),
)
