"""The effect of a step in each cause, within people and between them, in the outcomes' own units."""

import numpy as np

from iconet._arrays import Bools, Floats
from iconet._design import Design
from iconet._panel import History
from iconet._scale import Scale
from iconet._splines import MOST_LEVELS
from iconet.fitting.waves._estimate import informative, random_part
from iconet.model.waves import PanelSample, WavesModel
from iconet.model.waves._contrasts import NO_CONTRASTS, Contrasts
from iconet.model.waves._waves_model import WavesScenarios

ROWS, PEOPLE = 4000, 300  # Histories are inferred for whichever is more,
MOVED = 1500  # and so many of their rows are changed. That is enough for two digits.


def side_by_side(model: WavesModel, sample: PanelSample, wanted: Bools) -> Contrasts:
    rng = np.random.default_rng(0)
    panel = random_part(informative(sample.panel, sample), rng, ROWS, PEOPLE)
    history = History.of(panel).take(rng.permutation(len(panel.time))[:MOVED])
    rows = panel.take(history.rows)
    causes = model.impute(rows.causes, history, 16).values[
        np.arange(len(rows.time)), rng.integers(16, size=len(rows.time))
    ]
    scenarios, found = model.comparing("within").abduce(causes, rows.outcomes, history), []
    design = Design(sample.design.weights[rows.person], np.zeros(len(causes), int), rows.person)
    for j in np.flatnonzero(wanted):
        scale, splines = sample.cause_scales[j], model.structure.terms.causes.splines
        if splines.nominal[j] and scale.levels > 2:
            reference, levels = splines.commonest[j], splines.knots[splines.cause == j]
            moves = [
                (level, reference, np.full(len(causes), reference), level) for level in levels[levels != reference]
            ]
        else:
            moves = [(step := _step(scale, panel.causes[:, j]), 0.0, causes[:, j], causes[:, j] + step)]
        for value, reference, start, end in moves:
            before, after = causes.copy(), causes.copy()
            before[:, j], after[:, j] = start, end
            moved = np.flatnonzero((after[:, j] <= scale.high + 1e-9) & (rows.time >= sample.starts[j]))
            if len(moved):
                asked = scenarios.take(moved), before[moved], after[moved], design.only(moved)
                both = [_mean_change(model.comparing(kind), *asked) for kind in ("within", "between")]
                found.append((j, value, reference, *np.swapaxes(both, 0, 1)))
    return Contrasts._make(map(np.array, zip(*found, strict=True))) if found else NO_CONTRASTS


def _step(scale: Scale, values: Floats) -> float:
    """One level, or on a long scale the power of ten that is nearest under the SD."""
    return scale.step if scale.levels <= MOST_LEVELS else max(10 ** np.floor(np.log10(np.nanstd(values))), scale.step)


def _mean_change(model: WavesModel, scenarios: WavesScenarios, before: Floats, after: Floats, design: Design) -> Floats:
    """[mean and standard error, outcome]. The error is that of the effects, and that of taking these rows."""
    plain, drawn = (
        model.outcomes(own, after) - model.outcomes(own, before)
        for own in (scenarios, model.with_parameter_draws(scenarios, before))
    )
    shares, changes, units = design.weights / design.weights.sum(), plain.mean(-1), design.units()
    of_rows = [units.error_of(shares * own) for own in (changes - shares @ changes).T]
    return np.array([shares @ changes, np.hypot(np.tensordot(shares, drawn - plain, 1).std(-1), of_rows)])
