"""Who counts as a case in an average, and the measures of how many there are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._errors import InputError
from iconet._words import show
from iconet.inference import Estimate
from iconet.questions._case import Case
from iconet.questions.averages._columns import Column
from iconet.study import Cohort

_DIGITS = 8  # Of a risk. Where nobody is a case, the arithmetic leaves a trace in later ones.


@dataclass(frozen=True, eq=False)
class Cases:
    case: Case
    starts: Floats | None = None  # [person]: the baseline scores of a response. A gap holds their mean.
    has_start: Bools | None = None  # [person]
    #: For a baseline that is no cause: its mean. The model's scores ignore it, so their chances must ignore it too.
    usual_start: float | None = None

    @classmethod
    def of(cls, text: str | None, baseline: str | None, cohort: Cohort) -> Self | None:
        case = None if text is None else Case.of(text, cohort.codebook, "case")
        if case is None or case.of_start is None:
            if baseline is not None:
                raise InputError('`baseline` goes with a response, such as case="phq9 drops 50%".')
            return cls(case) if case else None
        if baseline is None:
            raise InputError(f"For the case {show(text)}, name the column of the earlier scores as `baseline`.")
        column = Column.named(baseline, cohort)
        if column.variable is cohort.codebook.outcomes[case.outcome]:
            raise InputError(f"`baseline` is the score before the change, and so cannot be {baseline!r} itself.")
        starts = column.numbers("`baseline`")
        if not (known := ~np.isnan(starts)).any():
            raise InputError(f"Nobody in {cohort.survey.source} has the baseline {baseline!r}.")
        mean = float(starts[known].mean())
        return cls(case, np.where(known, starts, mean), known, None if column.variable and column.causes else mean)

    def holds(self, scores: Floats, places: Ints) -> Bools:
        """[person, imputation, 1, scenario], from scores as [person, imputation, outcome, scenario]."""
        start = 0 if self.starts is None else self.starts[places, None, None, None]
        return self.case.holds(scores[:, :, [self.case.outcome]], start)

    def chance(self, scores: Floats, places: Ints) -> Floats:
        """[row], from the scores of anyone with the same causes: [row, outcome, scenario]."""
        if self.usual_start is not None:
            return self.case.holds(scores[:, self.case.outcome], self.usual_start).mean(1)
        return self.holds(scores[:, None], places).mean((1, 2, 3))

    def observed(self, scores: Floats, places: Ints) -> Floats:
        """1, 0, or NaN where that is unknown: [person], from [person, outcome]."""
        known = ~np.isnan(scores[:, self.case.outcome]) & (self.has_start is None or self.has_start[places])
        return np.where(known, self.holds(scores[:, None, :, None], places).ravel(), np.nan)


def risks(before: Estimate, difference: Estimate, level: float) -> dict[str, Floats]:
    """Each as [value, low, high, and for some the standard error; group, 1].

    The attributable fraction is the share of cases that the change removes. A change that adds cases has none.
    """
    before, after = (replace(each, value=each.value.round(_DIGITS) + 0.0) for each in (before, before + difference))
    ratio, odds_ratio = (_ratio(before, after, level, odds) for odds in (False, True))

    def with_errors(estimate: Estimate, lowest: float) -> Floats:
        return np.array([*estimate.with_interval(level).clip(lowest, 1), estimate.se])

    return {
        "prevalence_before": with_errors(before, 0),
        "prevalence_after": with_errors(after, 0),
        "risk_difference": with_errors(difference, -1),
        "risk_ratio": ratio,
        "odds_ratio": odds_ratio,
        "attributable_fraction": np.where(ratio[0] <= 1, 1 - ratio[[0, 2, 1]], np.nan),
    }


def _ratio(before: Estimate, after: Estimate, level: float, of_odds: bool) -> Floats:
    """With its interval from the log scale. A ratio of 0 has none, and a risk estimated under 0 has no ratio."""

    def log(risk: Estimate) -> Estimate:
        if of_odds:
            return risk.through(lambda p: np.log(p / (1 - p)), lambda p: 1 / (p * (1 - p)))
        return risk.through(np.log, np.reciprocal)

    ratio = np.exp((log(after) - log(before)).with_interval(level).clip(None, 300))
    ratio[0, (after.value == 0) & (before.value > 0)] = 0
    return ratio
