"""Auxiliary outcomes, which let a missing outcome follow a known one along a curve, or differently in each arm.

The regression fills a gap with a straight line in the person's other residuals. That errs where gaps go with a known
outcome and the line is wrong. A curve or a product of that outcome, added as one more outcome, joins the line
(Collins, Schafer and Kam 2001). One is added if it predicts the gaps or the outcome that has them.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._scale import Scale
from iconet.inference._screening import residuals, strongest, t_statistics
from iconet.inference._table import Response, Rows, Table
from iconet.inference._terms import Margin, Margins, Term, evaluated

MOST, MOST_EACH, PEOPLE_PER_TERM = 8, 3, 150  # In all; from one outcome; and the people whom each needs.
LEAST_GAPS = 10  # Fewer cannot show what they go with.


@dataclass(frozen=True, eq=False)
class Extended:
    """A response, and then functions of its columns, which are numbered after the causes."""

    response: Response
    terms: list[Term]

    def observed(self, rows: Rows) -> Floats:
        own = self.response.observed(rows)
        return np.hstack([own, evaluated(self.terms, np.hstack([rows.causes, own]), None).T])

    def predicted(self, causes: Floats, places: Ints) -> Floats:
        return np.pad(self.response.predicted(causes, places), ((0, 0), (0, len(self.terms))))


def extended(table: Table, response: Response, left_out: Collection[int]) -> Response:
    sample = table.sample
    observed = response.observed(sample)
    if not (gaps := np.isnan(observed)).any():
        return response
    lines = [line for j, own in enumerate(table.kept[Margins]) if j not in left_out for line in own.lines]
    columns, errors = np.hstack([sample.causes, observed]), observed - sample.predicted(response)
    found: dict[Term, float] = {}
    for source, known in enumerate(~gaps.T & (sample.weights > 0)):
        lacking = gaps[known].sum(0)
        if len(targets := np.flatnonzero((lacking >= LEAST_GAPS) & (lacking <= known.sum() - LEAST_GAPS))):
            column = sample.causes.shape[1] + source
            found |= _terms_of(column, columns[known], lines, errors[known][:, targets], sample.weights[known])
    terms = sorted(found, key=found.__getitem__, reverse=True)[: min(MOST, len(observed) // PEOPLE_PER_TERM)]
    return Extended(response, terms) if terms else response


def _terms_of(column: int, columns: Floats, lines: list[Margin], errors: Floats, weights: Floats) -> dict[Term, float]:
    """Those of one known outcome, with their t statistics. `errors` are the residuals of the outcomes with gaps."""
    if not np.ptp(columns[:, column]):
        return {}
    own, gaps = Margins.of(column, columns[:, column], Scale()), np.isnan(errors).T
    (line,) = own.lines
    candidates = [(line,), *((bend,) for bend in own.curves + own.steps), *((line, other) for other in lines)]
    values, regressors = evaluated(candidates, columns, None), evaluated([(), *((x,) for x in lines)], columns, None)

    # Gaps that do not go with this outcome leave the straight line's error without effect.
    dependence = t_statistics(residuals(gaps * 1.0, regressors, weights) * weights, values)
    follows = [at for at, each in enumerate(dependence) if each[0] > 2 or len(strongest(each, 1))]
    found: dict[Term, float] = {}
    regressors = np.vstack([regressors, values[:1]])
    for _ in range(MOST_EACH if follows else 0):
        strengths = np.zeros(len(candidates))
        for at in follows:
            for target, counted in ((gaps[at] * 1.0, weights), (np.nan_to_num(errors[:, at]), weights * ~gaps[at])):
                left = residuals(np.vstack([target, values]), regressors, counted)
                strengths = np.maximum(strengths, t_statistics(left[:1] * counted, left[1:])[0])
        if not len(best := strongest(strengths, 1)):
            break
        found[candidates[best[0]]], regressors = strengths[best[0]], np.vstack([regressors, values[best]])
    return found
