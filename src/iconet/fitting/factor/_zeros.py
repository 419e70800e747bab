"""Whether a count's zeros need a mechanism of their own: a score test of the tobit model against a two-part one.

Under a tobit model, the same index decides who is above zero and how far. The test asks whether a probit of who is
above zero wants other coefficients (Lin and Schmidt, 1984).
"""

import numpy as np
from scipy.special import log_ndtr, ndtri

from iconet._arrays import Bools, Floats
from iconet._scale import Scale
from iconet.fitting.factor._features import normal_scores

LEAST_SHARE = 0.1  # Of people at zero, and of people above it.
SHORT_SCALE = 12  # levels
COUNT_LOG_ODDS = 2.0  # For two parts, before the data. They hold the one-part model, so a false alarm costs little.
_EM_STEPS = 30


def has_excess_zeros(lines: Floats, outcomes: Floats, scales: list[Scale], margin: float) -> Bools:
    """`margin` is the log likelihood per person that the second part of a score on a known scale must promise."""
    found = np.zeros(len(scales), bool)
    normal = normal_scores(outcomes).T
    for k, (column, scale) in enumerate(zip(outcomes.T, scales, strict=True)):
        seen = ~np.isnan(column)
        values, counts = np.unique(column[seen], return_counts=True)
        is_spike = scale.low == values[0] == 0 and len(values) > 4 and counts.argmax() == 0
        if is_spike and LEAST_SHARE < counts[0] / seen.sum() < 1 - LEAST_SHARE:
            # The other outcomes stand in for the factor.
            design = np.c_[lines, np.nan_to_num(np.delete(normal, k, 1))][seen]
            # The test is too quick with under 20 people to a column, so it takes the most telling ones.
            telling = np.argsort(-np.abs((normal[seen, k] - normal[seen, k].mean()) @ design[:, 1:]), kind="stable")
            design = design[:, np.r_[0, 1 + telling[: max(seen.sum() // 20, 1)]]]
            # A score on a known or a short scale usually has a plain floor, and a count seldom does.
            is_count, people = not scale.declared and scale.levels > SHORT_SCALE, seen.sum()
            needed = margin * people / 4 - COUNT_LOG_ODDS if is_count else margin * people + np.log(people)
            found[k] = _promised_gain(design, normal[seen, k], column[seen] > 0) > needed
    return found


def _promised_gain(design: Floats, scores: Floats, positive: Bools) -> float:
    """Half the score statistic less its degrees of freedom, for a multiple of the index or for free coefficients."""
    floor, solver = ndtri(1 - positive.mean()), np.linalg.pinv(design)
    index, spread = design @ (solver @ scores), 1.0
    for _ in range(_EM_STEPS):
        limit = (floor - index) / spread
        expected = np.where(positive, scores, index - spread * _mills(limit))
        variance = ~positive * spread**2 * (1 - _mills(limit) * (limit + _mills(limit)))
        index = design @ (solver @ expected)
        spread = np.sqrt(np.mean((expected - index) ** 2 + variance))

    limit, residual = (floor - index) / spread, (scores - index) / spread
    of_index = np.where(positive, residual, -_mills(limit))
    of_spread = np.where(positive, residual**2 - 1, -limit * _mills(limit))
    of_probit = np.where(positive, _mills(-limit), -_mills(limit))
    fitted = np.c_[design * of_index[:, None], of_spread, of_probit]

    def statistic(extra: Floats) -> float:
        """n R² of ones on the people's scores."""
        each = np.c_[fitted, extra * of_probit[:, None]]
        return float(each.sum(0) @ np.linalg.lstsq(each, np.ones(len(each)))[0])

    without = statistic(design[:, :0])
    return max((statistic(extra) - without) / 2 - extra.shape[1] for extra in (index[:, None], design[:, 1:]))


def _mills(limit: Floats) -> Floats:
    """The inverse Mills ratio φ/Φ."""
    return np.exp(-(limit**2) / 2 - log_ndtr(limit)) / np.sqrt(2 * np.pi)
