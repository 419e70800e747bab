"""Every weight that the mechanism could have, sorted into families that are weighed together."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet.methods.factor._basis import Features, Shape
from iconet.methods.factor._link import SMOOTH
from iconet.methods.factor._mechanism import BENDS, RIDGES, Frame, Weights


class Rung(Enum):
    """The ladder of forms, simplest first. The values are what a user reads."""

    LINEAR = "straight-line effects"
    CURVES = "curved effects"
    INTERACTIONS = "interactions between causes"
    PERSONAL = "effects that depend on the factor"
    SPREAD = "noise whose size depends on the causes"
    SHAPE = "skewed or heaped scores"


@dataclass(frozen=True, eq=False)
class Family:
    """Weights of one kind, whose typical size is learnt from them all."""

    rung: Rung
    members: Ints  # positions among the flat weights
    group: Ints  # [member], from 0: members of a group are in or out together

    @property
    def optional(self) -> bool:
        return self.rung is not Rung.LINEAR


@dataclass(frozen=True)
class Terms:
    """Positions count through the flat weights."""

    families: list[Family]  # in the order in which they get to explain the data
    of_noise: list[Family]  # those among them that shape the own noise or set its size
    fixed: Floats  # [weight]: the prior variance of the weights that every model has, else 0
    columns: Ints  # [2, weight]: the columns that a weight acts on, or -1
    lines: Ints  # [outcome or common, column]: the straight-line effects
    powers: Ints  # the squares and cubes in the means
    curves: Ints  # the means' free curves, the common ones first
    spreads: Ints  # [outcome]: the log size of the own noise
    gains: Ints  # the weights by which the factor scales all of an outcome's effects, if there is one
    ridge_uses: Ints  # [ridge, use]: the weights through which a ridge acts
    ridge_inputs: Ints  # [ridge, input]: the weights of its direction


def catalogue(frame: Frame, features: Features, weights: Weights, acts_on: Bools, has_factor: bool) -> Terms:
    size = len(weights.flat())
    at = weights.holding(np.arange(size))
    outcomes, heads = acts_on.shape[1], at.terms.shape[1]
    # [outcome or common, feature]
    allowed = np.c_[acts_on, acts_on.all(1)][frame.basis.cause[features.columns]].all(0).T
    families: list[Family] = []

    def add(rung: Rung, members: np.ndarray, group: Ints | None = None) -> None:
        if members.size:
            labels = np.unique(members if group is None else group, return_inverse=True)[1]
            families.append(Family(rung, members.ravel(), labels.ravel()))

    def add_terms(rung: Rung, of_heads: list[int], *shapes: Shape) -> None:
        """For each shape, one family of terms common to all outcomes, and one of each outcome's own."""
        for shape in shapes:
            for owners in [[outcomes]] * (outcomes > 1) + [list(range(outcomes))]:
                members = at.terms[np.ix_(owners, np.array(of_heads, int))]
                keep = np.broadcast_to((allowed[owners] & (features.shape == shape))[:, None], members.shape)
                add(rung, members[keep], (members[..., :1] + features.group)[keep])

    mean, spread = [0], [heads - 1]
    loading, higher = ([1], list(range(2, heads - 1))) if has_factor else ([], [])
    gain, bends, ridges = at.bends[:1], at.bends[1:BENDS], at.bends[BENDS:]
    add_terms(Rung.LINEAR, mean, Shape.LINE)
    add(Rung.PERSONAL, gain[:, :, loading])
    add_terms(Rung.CURVES, mean, Shape.POWER)
    add(Rung.PERSONAL, gain[:, :, higher])
    add(Rung.SHAPE, at.shape)  # Ahead of the factor's own shape, which would be bent to explain every outlier.
    add(Rung.SHAPE, at.terms[:outcomes, higher, 0])
    add_terms(Rung.CURVES, mean, Shape.CURVE)
    add_terms(Rung.INTERACTIONS, mean, Shape.WARPED_PAIR, Shape.PAIR)
    add(Rung.INTERACTIONS, bends[:, :, mean])
    add(Rung.SPREAD, gain[:, :, spread])
    for rung, of_heads in ((Rung.PERSONAL, loading), (Rung.SPREAD, spread), (Rung.PERSONAL, higher)):
        add(rung, bends[:, :, of_heads])
        add_terms(rung, of_heads, Shape.WARPED_LINE, Shape.LINE, Shape.POWER)
    for rung, of_heads in ((Rung.INTERACTIONS, mean), (Rung.PERSONAL, loading), (Rung.SPREAD, spread)):
        add(rung, ridges[:, :, of_heads])
    for rung, of_heads in ((Rung.PERSONAL, loading), (Rung.SPREAD, spread)):
        add_terms(rung, of_heads, Shape.CURVE, Shape.PAIR)
    # A score with two levels has one cut, and so no link to shape.
    modes = frame.link.modes.any(1) & (np.diff(frame.link.ends, axis=0)[0] > 1.5 * frame.link.step)[:, None]
    add(Rung.SHAPE, at.link[:, SMOOTH:, 0][modes[:, SMOOTH:]])

    fixed = np.zeros(size)
    fixed[at.terms[:outcomes, [0, -1], 0]] = 3.0**2
    fixed[at.terms[:outcomes, 1, 0]] = has_factor  # The same for all, which gives two outcomes equal loadings.
    fixed[at.link[:, :SMOOTH, 0][modes[:, :SMOOTH]]] = 0.2**2
    columns = np.full((2, size), -1)
    columns[:, at.terms[..., 1:]] = features.columns[:, None, None, 1:]
    line = features.shape == Shape.LINE
    inputs = at.directions[:, (features.shape == Shape.CONSTANT) | line & allowed[-1]]
    uses = ridges.reshape(RIDGES, -1)
    of_noise = [each for each in families if each.rung is Rung.SPREAD or each.members[0] in at.shape]
    means = (
        at.terms[:, 0, line],
        *(at.terms[::-1, 0, features.shape == each].ravel() for each in (Shape.POWER, Shape.CURVE)),
    )
    return Terms(
        families,
        of_noise,
        fixed,
        columns,
        *means,
        at.terms[:outcomes, -1, 0],
        gain[:, :, loading].ravel(),
        uses,
        inputs,
    )  # type: ignore[call-arg]
