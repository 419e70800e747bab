"""With waves, the effects within people and between them, as a table."""

from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from iconet._arguments import LEVEL
from iconet._words import show

if TYPE_CHECKING:
    from iconet.fitting import Fitted

_FIGURES = [f"{kind}{end}" for kind in ("within", "between") for end in ("", "_low", "_high")]


def side_by_side(fitted: "Fitted") -> pl.DataFrame:
    """One row for each change and outcome. `within` is empty for a cause that does not change within people."""
    assert fitted.waves
    codebook, rows = fitted.codebook, []
    for j, value, reference, mean, error in zip(*fitted.waves.contrasts, strict=True):
        cause = codebook.causes[j]
        change = f"{cause.name} {value:+g}"
        if cause.nominal:
            new, old = (cause.as_given(level) for level in ((value, reference) if cause.unordered else (1.0, 0.0)))
            change = f"{cause.name} {show(new)} against {show(old)}"
        figures = mean[..., None] + NormalDist().inv_cdf((1 + LEVEL) / 2) * error[..., None] * np.array([0, -1, 1])
        figures[0] *= 1 if fitted.waves.followed[j] else np.nan
        for k in np.flatnonzero(codebook.acts_on[j]):
            name = codebook.outcomes[k].name
            is_part = name in codebook.splits and cause.name in codebook.splits[name].parts
            rows.append((change, f"the rest of {name}" if is_part else name, *figures[:, k].ravel().tolist()))
    schema = {"change": str, "outcome": str} | dict.fromkeys(_FIGURES, float)
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)


def describe_side_by_side(fitted: "Fitted") -> list[str]:
    def figure(mean: float | None, low: float, high: float) -> str:
        if mean is None:
            return "does not change"
        decimals = max(0, 1 - int(np.floor(np.log10(max(high - low, 1e-6)))))
        return f"{mean:+z.{decimals}f} ({low:z.{decimals}f} to {high:z.{decimals}f})"

    rows = [(change, y, figure(*each[:3]), figure(*each[3:])) for change, y, *each in side_by_side(fitted).rows()]
    if not rows:
        return []
    rows.insert(0, ("", "", "within people", "between people"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return [
        f"Direct effects, with {LEVEL:.0%} intervals. What-ifs use the one within people, where there is one.",
        *lines,
    ]
