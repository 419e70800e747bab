"""The checks, in the order in which they are read."""

import polars as pl

from iconet._errors import listing
from iconet._work import Progress
from iconet.checking import _effects, _fit
from iconet.checking._feedback import feedback
from iconet.checking._trial import Trial
from iconet.fitting import Fitted
from iconet.study import Cohort

_CHECKS = {
    "held-out fit": _fit.held_out_fit,
    "calibration": _fit.calibration,
    "shared factor": _fit.shared_factor,
    "factor changes effects": _fit.personal_effects,
    "factor independent of causes": _fit.factor_independence,
    "causes distinct": _effects.distinct_causes,
    "direction of effects": _effects.direction,
    "placebo cause": _effects.placebo,
    "two halves agree": _effects.agreement,
}


def check(fitted: Fitted, cohort: Cohort, progress: Progress) -> pl.DataFrame:
    trial = Trial.of(fitted, cohort, progress)
    rows, left_out = [], f"Left out, since each half must be able to fit them: {trial.scope.reasons}."
    for name, run in (_CHECKS | ({"feedback": feedback} if fitted.waves else {})).items():
        verdict, detail = run(trial)
        if trial.scope.left_out and run is not _effects.direction:  # That one asks the whole model alone.
            detail, left_out = f"{detail} {left_out}", f"Left out: {listing(trial.scope.left_out)}."
        rows.append((name, verdict, detail))
    return pl.DataFrame(rows, ["check", "verdict", "detail"], orient="row")
