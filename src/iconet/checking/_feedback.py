"""Whether the next wave's cause predicts this wave's outcome, within people.

That is Wooldridge's test of strict exogeneity (2010, Econometric Analysis of Cross Section and Panel Data, 10.7.1): a
fixed-effects regression on this wave's causes, the time and the next answer, with errors that count people.
"""

import numpy as np
from scipy.special import stdtr

from iconet._arrays import Floats, Ints
from iconet._design import Design
from iconet._errors import listing
from iconet._scale import Scale
from iconet._splines import Splines
from iconet.checking._trial import Finding, Trial
from iconet.study import LEAST_PEOPLE

FALSE_ALARMS = 0.01  # The level of all the tests together, by Bonferroni.


def feedback(trial: Trial) -> Finding:
    assert trial.fitted.waves
    panel, followed = trial.coded.panel, trial.fitted.waves.followed[trial.scope.causes]
    order, times = np.lexsort((panel.time, panel.person)), panel.time[:, None]
    trend = Splines.of(times, [Scale()]).mean(times[:, None], np.ones(times.shape))
    now, tests = np.c_[trial.basis, trend], {}
    for j, cause in enumerate(trial.codebook.causes):
        if not followed[j] or cause.fixed or cause.unordered:
            continue
        given = order[~np.isnan(panel.causes[order, j])]
        has_next = np.diff(panel.person[given]) == 0
        rows, following = given[:-1][has_next], panel.causes[given[1:][has_next], j]
        for name, scores in zip(trial.names, panel.outcomes[rows].T, strict=True):
            own = rows[seen := ~np.isnan(scores)]
            if test := _lead(scores[seen], following[seen], now[own], panel.person[own], trial.coded.design.only(own)):
                tests[cause.name, name] = test
    if not tests:
        return Finding("skipped", f"This needs {LEAST_PEOPLE} people who gave a changing cause in three waves.")
    clear = sorted((p, f"{x} predicts {y} ({slope:+.2g} a point)") for (x, y), (slope, p) in tests.items())
    if found := [words for p, words in clear if p * len(tests) < FALSE_ALARMS]:
        return Finding(
            "warn",
            f"Within people, the next wave's {listing(found, 3)} at this wave. The outcome may act back on the cause, "
            "or something slow may drive both. Either biases the effects.",
        )
    return Finding("pass", "Within people, no cause at the next wave predicts an outcome at this one.")


def _lead(scores: Floats, following: Floats, now: Floats, person: Ints, design: Design) -> tuple[float, float] | None:
    """The slope on the next answer and its p value, if enough people bear on it."""
    _, person, counts = np.unique(person, return_inverse=True, return_counts=True)
    if np.count_nonzero(counts > 1) < LEAST_PEOPLE:
        return None
    table = np.c_[scores, following, now]
    means = np.column_stack([np.bincount(person, column) / counts for column in table.T])
    table = (table - means[person]) * np.sqrt(design.weights)[:, None]
    left, lead = (table[:, :2] - table[:, 2:] @ np.linalg.lstsq(table[:, 2:], table[:, :2], 1e-8)[0]).T  # Frisch-Waugh
    if lead @ lead < 1e-6 * design.weights @ following**2:  # The time tells the next answer, as it does an age.
        return None
    slope, units = left @ lead / (lead @ lead), design.units()
    error = units.error_of(lead * (left - slope * lead)) / (lead @ lead)
    return float(slope), float(2 * stdtr(units.freedom, -abs(slope) / error))
