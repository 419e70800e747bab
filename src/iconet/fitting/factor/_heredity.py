"""How large a term is expected to be, given the effects that the model has already."""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints

# A term that one outcome has is expected in the others at this many times the prior's usual fraction of its size.
SIBLING_SIZE = 2.0


class Heredity(NamedTuple):
    # The straight lines.
    own_lines: Ints  # their terms, [latent score, line]
    shared_lines: Ints  # [line], or none
    sharing: Floats  # [latent score]
    line_causes: Ints

    bends: Ints  # the terms that bend the lines of one cause or multiply those of two, for every outcome
    bend_causes: Ints  # [bend, 2]
    gains: Ints  # the terms by which the factor scales all of a latent score's effects, if there is one
    index_scale: Floats  # [latent score]: the standard deviation of those effects
    siblings: Ints  # the terms of curves and products, [each latent score and then all of them, feature]; or none

    def variances(self, coefficients: Floats) -> Floats:
        """The squared size of which each term is expected to be a fraction; 0 for a term that inherits none."""
        found, slopes = np.zeros(len(coefficients)), coefficients[self.own_lines]
        if len(self.shared_lines):
            slopes = slopes + np.outer(self.sharing, coefficients[self.shared_lines])
        squares = np.bincount(self.line_causes, (slopes**2).mean(0)) / np.bincount(self.line_causes)
        first, second = squares[self.bend_causes].T
        found[self.bends] = 2 * first * second / (first + second + 1e-30)  # The harmonic mean follows the weaker.
        found[self.gains] = self.index_scale[: len(self.gains)] ** 2
        each = coefficients[self.siblings] ** 2
        # The largest inherits nothing, or two chance terms could hold each other up.
        found[self.siblings[:-1]] = SIBLING_SIZE**2 * np.where(each < each.max(0), each.max(0), 0)[:-1]
        return found

    @property
    def heirs(self) -> Ints:
        return np.r_[self.bends, self.gains, self.siblings[:-1].ravel()]
