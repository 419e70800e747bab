"""Natural direct and indirect effects (Pearl 2001), by nested regressions (Tchetgen Tchetgen and Shpitser 2012).

The total effect comes from a regression without the mediators M. With them, each person has a direct effect
Q = μ(new, M, x) − μ(old, M, x). The natural direct effect is the mean of Q with M as it would be under the old policy,
which is one more average of the first kind, with Q as its response. The indirect effect is what is left of the total.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.inference._averages import Totals, solved, totals
from iconet.inference._estimate import Estimate
from iconet.inference._influence import Contrast, Problem
from iconet.inference._regression import Regression
from iconet.inference._table import Response, Rows, Table
from iconet.inference._terms import Terms


class Mediation(NamedTuple):
    """Means, each [outcome]."""

    total: Estimate
    direct: Estimate
    of_total: Totals
    of_direct: Totals  # These two say how well the people at hand support them.


def mediated(table: Table, total: Problem, response: Response, terms: Terms) -> Mediation:
    """`total` has one contrast and lacks the mediators. `response` and `terms` have them."""
    (contrast,) = total.contrasts
    to_old = Contrast(contrast.old)
    (without,) = solved(table, [replace(total, contrasts=[contrast, to_old])])

    def under_old(rows: Rows) -> Floats:
        """The weights under which people have the mediators of the old policy."""
        return 1 + without.riesz_weights(total.terms.at(rows.causes, rows.row_places))[:, 2]

    # Where both regressions have the same terms, what they make of other causes cancels in the indirect effect.
    terms = replace(terms, priors={**terms.priors, **total.terms.priors})
    (with_mediators,) = solved(table, [Problem(response, terms, [contrast], multiplier=under_old)])
    (nested,) = solved(table, [Problem(_DirectEffects(with_mediators.regression, contrast), total.terms, [to_old])])
    ((of_total, of_direct, of_nested),) = totals(table, [[without, with_mediators, nested]])
    direct = of_nested.as_they_are + of_nested.contrasts[0] + of_direct.contrasts[0]
    return Mediation((of_total.contrasts[0] / of_total.weights)[0], (direct / of_total.weights)[0], of_total, of_direct)


@dataclass(frozen=True, eq=False)
class _DirectEffects:
    """Q, as a response."""

    regression: Regression
    contrast: Contrast

    def observed(self, rows: Rows) -> Floats:
        new, old = (self.regression.changes(rows, policy(rows)) if policy else 0.0 for policy in self.contrast)
        return np.subtract(new, old)

    def predicted(self, causes: Floats, places: Ints) -> Floats:
        return np.zeros((len(causes), len(self.regression.coefficients)))
