"""The terms b(x) of the regression behind an average: functions of one column, and products of two."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._scale import Scale

FEW_LEVELS = 12  # An ordered cause with no more has a term for each level. Others have polynomials.
DEGREE = 4  # Of those polynomials, which level off past these quantiles:
_QUANTILES = np.linspace(0.01, 0.99, 25)
_STEPS = 8  # The most that a column offers.
GROUP = -1  # The column that holds people's groups, after their causes.


class Margin(NamedTuple):
    """A function of one column: straight between its knots and, unless it is a line, flat beyond them."""

    column: int
    knots: tuple[float, ...]
    heights: tuple[float, ...]
    is_line: bool = False

    def __call__(self, values: Floats) -> Floats:
        if self.is_line:
            return (values - self.knots[0]) / (self.knots[1] - self.knots[0])
        return np.interp(values, self.knots, self.heights)


#: The product of these margins. The constant has none.
Term: TypeAlias = tuple[Margin, ...]


class Prior(Enum):
    """How a term's coefficient is held back. `Regression.penalties` gives each its size."""

    FLAT = auto()
    LEVEL = auto()  # how far one level lies off its cause's line
    SHAPE = auto()  # a bend in the effect, or its dependence on another cause


class Margins(NamedTuple):
    """Those that one column offers. All have a mean near 0, and the last two are uncorrelated with the line."""

    lines: list[Margin]  # the column itself or, if it is nominal, an indicator of each level but the commonest
    levels: list[Margin]  # an indicator of each level, if they are few and ordered
    curves: list[Margin]  # orthogonal polynomials, from the square up
    steps: list[Margin]

    @classmethod
    def of(cls, column: int, values: Floats, scale: Scale) -> Self:
        if scale.nominal:
            indicators, shares = _indicators(column, values, np.arange(scale.levels))
            return cls(indicators[: shares.argmax()] + indicators[shares.argmax() + 1 :], [], [], [])
        centre = float(values.mean())
        line = Margin(column, (centre, centre + (float(values.std()) or 1)), (0, 1), is_line=True)
        if scale.levels <= 2:
            return cls([line], [], [], [])
        is_few = scale.levels <= FEW_LEVELS
        if is_few:
            knots: Floats = scale.low + scale.step * np.arange(scale.levels)
        else:
            knots = np.unique(np.quantile(values, _QUANTILES, method="inverted_cdf"))
        indicators, shares = _indicators(column, values, knots)
        held, roots = int(np.count_nonzero(shares)), np.sqrt(shares + 1e-9)[:, None]
        # Orthonormal under the shares of people at the knots: the constant, the line, the square and so on.
        powers = np.linalg.qr(np.vander(line(knots), min(DEGREE + 1, held), increasing=True) * roots)[0] / roots
        cuts = np.unique(np.linspace(1, len(knots) - 1, _STEPS).round()) if held > 2 else np.zeros(0)
        steps = (np.arange(len(knots))[:, None] >= cuts).astype(float)
        steps -= powers[:, :2] @ (powers[:, :2].T * shares) @ steps
        curves, jumps = ([Margin(column, (*knots,), (*own,)) for own in each.T] for each in (powers[:, 2:], steps))
        return cls([line], indicators if is_few else [], curves, jumps)


def _indicators(column: int, values: Floats, knots: Floats) -> tuple[list[Margin], Floats]:
    """Of each knot, centred; and the share of the people there. A value between two knots counts for both."""
    near = np.interp(values, knots, np.arange(len(knots)))
    below = near.astype(int)
    shares = np.bincount(np.r_[below, below + 1], np.r_[1 - near % 1, near % 1], len(knots) + 1)[:-1] / len(values)
    margins = []
    for at, share in enumerate(shares.tolist()):
        around = np.arange(len(knots))[max(at - 1, 0) : at + 2]
        margins.append(Margin(column, (*knots[around],), (*((around == at) - share),)))
    return margins, shares


@dataclass(frozen=True, eq=False)
class Terms:
    priors: Mapping[Term, Prior]  # The constant comes first.
    changed: Sequence[int]  # the causes that a change may move
    left_out: Collection[int] = ()  # the causes that follow them, and so are not adjusted for
    groups: Ints | None = None  # [person], if the terms tell groups apart

    def __len__(self) -> int:
        return len(self.priors)

    @cached_property
    def moving(self) -> Ints:
        """The positions of the terms that a change moves."""
        return np.flatnonzero([any(margin.column in self.changed for margin in term) for term in self.priors])

    def at(self, causes: Floats, places: Ints) -> Floats:
        """[term, row], for the people at these places."""
        return evaluated(list(self.priors), causes, self._groups_at(places))

    def differences(self, new: Floats, old: Floats, places: Ints) -> Floats:
        """b(new) − b(old), [moving term, row]."""
        terms, groups = list(self.priors), self._groups_at(places)
        moving = [terms[at] for at in self.moving]
        return evaluated(moving, new, groups) - evaluated(moving, old, groups)

    def _groups_at(self, places: Ints) -> Ints | None:
        return None if self.groups is None else self.groups[places]


def evaluated(terms: Sequence[Term], causes: Floats, groups: Ints | None) -> Floats:
    """[term, row]."""
    margins: dict[Margin, Floats] = {}
    found = np.ones((len(terms), len(causes)))
    for own, term in zip(found, terms, strict=True):
        for margin in term:
            if (values := margins.get(margin)) is None:
                column = groups * 1.0 if margin.column == GROUP and groups is not None else causes[:, margin.column]
                values = margins[margin] = margin(column)
            own *= values
    return found
