"""Spotting codes that probably mean "refused" or "don't know" where nobody has said what the answers are."""

import numpy as np

from iconet._arrays import Floats, Ints

_HIGH = {*(int(digit * n) for digit in "789" for n in range(1, 11)), 96, 97, 98, 996, 997, 998, 9997, 9998}
OUTLIER_WIDTHS = 100  # Widths of the middle 96% of the answers. Incomes and the like stay well within that.
_LOW = {-1, -2, -3, -7, -8, -9, -66, -77, -88, -96, -97, -98, -99, -777, -888, -999, -9999}


def is_refusal_code(value: float, lowest: float, highest: float) -> bool:
    """Whether a customary refusal code lies too far outside these answers to be one of them."""
    span = highest - lowest
    if value in _HIGH:
        return value - highest > (2 if value < 10 else max(5, span / 4))
    return value in _LOW and lowest - value > (1 if lowest >= 0 else max(5, span / 2))


def likely_refusals(values: Floats, counts: Ints) -> list[float]:
    """Among a column's sorted distinct values, the customary refusal codes that stand apart from the answers.

    >>> likely_refusals(np.array([0.0, 1, 2, 3, 7, 9]), np.array([50, 30, 10, 5, 1, 2]))
    [7.0, 9.0]
    >>> likely_refusals(np.array([4.0, 5, 6, 7, 8, 9, 99]), np.array([3, 9, 20, 30, 25, 8, 1]))
    [99.0]
    """
    top = next((n for n in range(_run(values[::-1], _HIGH), 0, -1) if _high_apart(values, counts, n)), 0)
    rest, held = values[: len(values) - top], counts[: len(values) - top]
    bottom = next((n for n in range(_run(rest, _LOW), 0, -1) if _low_apart(rest, held, n)), 0)
    return [*rest[:bottom].tolist(), *values[len(rest) :].tolist()]


def refusals_among(values: list[float], lowest: float, highest: float) -> list[float]:
    """Of sorted values, the customary refusal codes that lie apart from a range and from the other values.

    >>> refusals_among([0, 1, 2, 3, 7, 9], 0, 3), refusals_among([0, 1, 2, 3, 4, 5, 6, 7], 0, 3)
    ([7, 9], [])
    """
    top = max([highest, *(value for value in values if value not in _HIGH)])
    bottom = min([lowest, *(value for value in values if value not in _LOW)])
    while top + 1 in values:
        top += 1
    return [value for value in values if value > top or (value < bottom and (bottom >= 0 or bottom - value > 1))]


def gross_outliers(values: Floats, counts: Ints) -> list[float]:
    """Values so far from all the others that they must be slips, and would decide a slope on their own."""
    low, high = values[np.searchsorted(counts.cumsum(), np.array([0.02, 0.98]) * counts.sum())]
    # Where nearly everyone has one value, as with costs or counts of events, the others give no yardstick.
    usual = np.count_nonzero((values >= low) & (values <= high)) > 3
    return values[np.maximum(low - values, values - high) > OUTLIER_WIDTHS * (high - low)].tolist() if usual else []


def _run(values: Floats, codes: set[int]) -> int:
    """How many of the first values are among the codes, leaving at least one for an answer."""
    return next((n for n, value in enumerate(values[:-1]) if value not in codes), max(len(values) - 1, 0))


def _high_apart(values: Floats, counts: Ints, top: int) -> bool:
    code, highest, share = values[-top], values[-top - 1], counts[-top:].sum() / counts.sum()
    lowest = values[_run(values, _LOW)]
    if code > 9:
        # An age of 99 is held by one person, and a code by several.
        heaped = code > 90 and code - highest >= 5 and counts[-top:].max() > max(2, counts[-top - 1])
        return bool(heaped) or is_refusal_code(code, lowest, highest)
    if code - highest == 2:
        # A 7 above a 1-5 item, or a 9 above a 1-7 one. An item's top answer is well used, where a count thins out.
        return bool(share <= 0.05 and lowest in (0, 1) and counts[-top - 1] >= max(5, 0.03 * counts.sum()))
    return bool(share <= 0.3) and is_refusal_code(code, lowest, highest)


def _low_apart(values: Floats, counts: Ints, bottom: int) -> bool:
    code, lowest, share = values[bottom - 1], values[bottom], counts[:bottom].sum() / counts.sum()
    # A lone −1 under a 0-3 item is a code, where a scale from −1 to 1 or from −2 to 2 is not.
    lopsided = bottom == 1 and lowest == 0 and values[-1] >= 3 and share <= 0.1 and not np.any(values % 1)
    return bool(lopsided or ((share <= 0.3 or code < -9) and is_refusal_code(code, lowest, values[-1])))
