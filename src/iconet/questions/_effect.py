"""The mean effect of a change, over everyone or in groups."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from iconet._arrays import Floats, Ints
from iconet._errors import InputError
from iconet._estimate import Estimate
from iconet._notes import Notes, Remark
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._abduction import groups
from iconet.questions._case import Case, risks
from iconet.questions._change import Change
from iconet.questions._figures import CHANGE, Figure, act, downstream, further_figures, moved_columns
from iconet.questions._grouping import Grouping
from iconet.questions._prediction import Counterfactuals
from iconet.questions._remarks import RULED_OUT, on_the_sample, ruled_out
from iconet.questions._result import Asked, Result
from iconet.questions._totals import IS_CASE, Totals
from iconet.study import Cohort

# These many people, and these scenarios of each, are enough to show how the scores are spread.
KEPT_PEOPLE, KEPT_SCENARIOS = 200_000, slice(None, None, 8)
OUTSIDE = Remark("assumed", "the model does not know these groups, so they differ only through their causes and scores")
_OFF_THE_BOUNDS = Figure("off_the_bounds", "share_off_the_bounds")


def effect(
    fitted: Fitted,
    cohort: Cohort,
    change: Change,
    versus: Change,
    by: Grouping | None,
    case: Case | None,
    level: float,
    progress: Progress,
) -> Result:
    """The mean of `change` less that of `versus`. With groups, also each one's difference from the first."""
    if case and fitted.estimator.scenario_count == 1:
        title = fitted.estimator.title.capitalize()
        raise InputError(f"{title} gives one score and no chances, so it has no prevalence. Use the default.")
    both, units = Change(change.steps + versus.steps, change.propagate), cohort.design.units()
    labels, member = by.numbered() if by else (pl.Series("group", ["all"]), np.zeros(cohort.survey.size, np.uint8))
    # For groups of a cause that stays put, a regression tells how sure their differences are. Else the posterior must.
    within = by.cause if by and by.cause not in both.reached(fitted.children) else None
    needs_draws, thinning = by is not None and within is None, -(-cohort.survey.size // KEPT_PEOPLE)
    new, old = (
        _Arm(each, member, [Totals(fitted, cohort.design, units, within) for _ in labels], case, thinning, needs_draws)
        for each in (change, versus)
    )
    changed = np.zeros(len(labels), int)
    for coded, stage in cohort.watched(progress):
        for group in groups(fitted, coded, stage):
            changed += np.bincount(member[group.places][change.differs(versus, group.answers)], minlength=len(labels))
            people = Counterfactuals.of(group)
            new.add(people)
            old.add(people)

    answered = [totals.people for totals in new.totals]
    remarks = change.cautions() + versus.cautions() + on_the_sample(fitted, cohort, sum(answered))
    if by and by.outside:
        remarks.append(OUTSIDE)
    named, shown = {step.position for step in both.steps}, np.flatnonzero(answered).tolist()
    figures = [figure for figure in further_figures(fitted, change, versus) if figure.cause not in named]
    contrast = _Contrast(new, old, level, fitted.debiasing.degrees_of_freedom)
    rows, intervals = list[dict[str, Any]](), dict[str, tuple[str, str]]()
    for g in shown:
        row: dict[str, Any] = {"people": answered[g], "people_changed": changed[g]}
        row |= zip((CHANGE.mean_column, "low", "high"), contrast.with_interval(contrast.of(g)), strict=True)
        row |= {figure.mean_column: contrast.of(g, figure).value for figure in figures}
        for name, values in (contrast.risks(g) | (contrast.from_first(g, shown[0]) if by else {})).items():
            intervals[name] = f"{name}_low", f"{name}_high"
            row |= zip((name, *intervals[name]), values, strict=True)
        rows.append(row)

    # From a row for each group, of values for each outcome, to a row for each outcome and group.
    outcomes, assumed = fitted.codebook.outcomes, ruled_out(fitted, both)
    columns = {
        name: np.array([np.broadcast_to(row[name], len(outcomes)) for row in rows]).T.ravel() for name in rows[0]
    }
    outcome, place = np.divmod(np.arange(len(outcomes) * len(shown)), len(shown))
    labels = labels.gather(np.array(shown)[place])
    notes = Notes.of_rows([*remarks, RULED_OUT] if assumed[k] else remarks for k in outcome)
    table = pl.DataFrame(columns, nan_to_null=True).select(
        pl.Series("outcome", [each.name for each in outcomes]).gather(outcome),
        labels,
        *([pl.Series("answer", map(by.words.get, labels), pl.String)] if by and by.words else []),
        pl.all(),
        downstream(fitted, change.propagate),
        notes.series(),
    )
    return Result(table, notes, Asked.of(fitted, change, versus), moved_columns(fitted, figures), intervals)


@dataclass(frozen=True)
class _Arm:
    """One of the two changes that are compared, with its totals in each group."""

    change: Change
    member: Ints  # [person]: their group
    totals: list[Totals]
    case: Case | None
    thinning: int  # Of so many people, one has scores kept.
    needs_draws: bool
    kept_scores: list[tuple[Ints, Floats]] = field(default_factory=list)  # of the case's outcome, with whose they are
    #: For each group, the weighted sum of how far each draw of the parameters moves its changes: [outcome, scenario].
    draw_sums: dict[int, Floats] = field(default_factory=dict)

    def add(self, people: Counterfactuals) -> None:
        group, action = people.group, act(people, self.change)
        member, means = self.member[group.places], dict(action.means)
        if self.case:
            scores = (people.scores + action.changes)[:, :, [self.case.outcome]]
            others = np.arange(action.changes.shape[2]) != self.case.outcome
            means[IS_CASE] = np.where(others, np.nan, group.mean(self.case.holds(scores)))
            kept = slice(None, None, self.thinning)
            self.kept_scores.append((group.places[kept], scores[kept, 0, 0, KEPT_SCENARIOS].copy()))
        if self.needs_draws and self.change.steps:
            (low, high), scores = group.fitted.codebook.ends[..., None], people.scores + action.changes
            means[_OFF_THE_BOUNDS] = group.mean((scores > low) & (scores < high))
            weights = group.weights * group.coded.design.weights[group.people, None]
            drawn = people.with_parameter_draws().under(self.change)
            deviations = np.einsum("pi,piks->pks", weights, drawn - action.changes)
            for g in np.unique(member):
                self.draw_sums[g] = self.draw_sums.get(g, 0) + deviations[member == g].sum(0)
        for g in np.unique(member):
            self.totals[g].add(group, member == g, action.after, means)

    def estimate(self, g: int, figure: Figure) -> Estimate:
        return self.totals[g].mean(figure) + self._correction(g, figure)

    def prevalence(self, g: int, case: Case) -> Estimate:
        """The mean score's correction carries over by the delta method."""
        people, scores = (np.concatenate(part) for part in zip(*self.kept_scores, strict=True))
        own, totals = self.member[people] == g, self.totals[g]
        weights = np.repeat(totals.design.weights[people[own]], scores.shape[1])
        return totals.mean(IS_CASE) + self._correction(g, CHANGE) * case.per_point(scores[own].ravel(), weights)

    @cached_property
    def _weights(self) -> Floats:
        return np.array([totals.weight for totals in self.totals])

    @cached_property
    def _shares_off_the_bounds(self) -> Floats:
        """Of each group's scores, those that lie at neither end of the scale: [group, outcome]."""
        return np.array([totals.mean(_OFF_THE_BOUNDS).value for totals in self.totals])

    def _correction(self, g: int, figure: Figure) -> Estimate:
        """The debiasing correction, and the parameters' uncertainty in how this group differs from everyone."""
        correction = self.totals[g].correction(figure)
        if not self.draw_sums or figure.cause is not None:
            return correction
        # A group that sits at an end of the scale can take less of the correction than others.
        weights, shares = self._weights, self._shares_off_the_bounds
        usual = weights @ np.nan_to_num(shares) / weights.sum()
        correction *= np.divide(shares[g], usual, out=np.ones(len(usual)), where=usual > 0)
        from_everyone = self.draw_sums[g] / (weights[g] or np.nan) - sum(self.draw_sums.values()) / weights.sum()
        return correction + Estimate(np.zeros(1), {"parameters": from_everyone.T / np.sqrt(from_everyone.shape[1])})


@dataclass(frozen=True)
class _Contrast:
    """One arm less the other, in a group. A figure with its interval is [value, low, high; outcome]."""

    new: _Arm
    old: _Arm
    level: float
    degrees_of_freedom: float

    def of(self, g: int, figure: Figure = CHANGE) -> Estimate:
        return self.new.estimate(g, figure) - self.old.estimate(g, figure)

    def with_interval(self, estimate: Estimate) -> Floats:
        return estimate.with_interval(self.level, self.degrees_of_freedom)

    def risks(self, g: int) -> dict[str, Floats]:
        if not (case := self.new.case):
            return {}
        return risks(self.old.prevalence(g, case), self.new.prevalence(g, case), self.level, self.degrees_of_freedom)

    def from_first(self, g: int, first: int) -> dict[str, Floats]:
        """The differences between two groups. The first group has none."""
        differences = {"difference": self.of(g) - self.of(first)}
        if case := self.new.case:
            own, firsts = (self.new.prevalence(each, case) - self.old.prevalence(each, case) for each in (g, first))
            differences["difference_in_risk_difference"] = own - firsts
        found = {name: self.with_interval(difference) for name, difference in differences.items()}
        return {name: np.full_like(values, np.nan) for name, values in found.items()} if g == first else found
